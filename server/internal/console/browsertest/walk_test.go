package browsertest

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	orderedSQL = "-- Customers with enough order lines in some countries.\nSELECT CustomerID AS xxid, count(*) AS p\nFROM orders\n" +
		"WHERE Country IN (${countries})\nGROUP BY CustomerID\nHAVING count(*) >= ${lines}\n"

	rootPicker  = ".builder > .group > ul > li > .adding [role=combobox]"
	innerPicker = ".group .group [role=combobox]"
)

func TestWalkOnGeneratedShop(t *testing.T) { walk(generated(t)) }

func TestWalkOnExampleShop(t *testing.T) {
	b := walk(shop(t))

	b.open("funnel?name=second_order")
	b.see(".stage", "4,339")
	b.see(".stage", "957")
	b.pick("[aria-label='Break down by']", "country")
	b.see("tr", "United Kingdom")
	b.look("funnel")
	b.lookOnPhone("funnel")
	b.open("cohorts?name=monthly")
	b.see("h2", "4,339 ids in 13 cohorts")
	b.look("retention")

	b.winnow("audience", "run", "--date", "2011-09-30")
	b.winnow("audience", "run", "--date", "2011-11-10")
	b.open("audience?name=winback")
	b.see(".size", b.winnow("audience", "count", "winback"))
	b.look("winback")
	b.click("[role=tab]", "Overlap")
	b.pick("[aria-label='Compare with…']", "big_spender")
	b.pick("[aria-label='Compare with…']", "nordic")
	b.see(".matrix td", b.winnow("audience", "count", "big_spender & nordic"))
	b.look("overlap")
	b.click("[role=tab]", "Entered and left")
	b.see(".stat", "Entered since 2011-11-10")
	b.look("changes")
	b.lookOnPhone("changes")
	b.click(".ids a", "")
	b.see("[role=status]", "is in winback")
	b.look("lookup")
	for _, page := range []string{"", "templates", "tags", "audiences", "tag?name=nordic", "funnels", "edit-funnel?name=second_order", "edit-cohorts?name=monthly", "runs"} {
		b.open(page)
		b.look("page-" + strings.Split(page, "?")[0])
		b.lookOnPhone("page-" + strings.Split(page, "?")[0])
	}
}

// walk goes from a question to a downloaded list, and compares each number with one counted from the files.
func walk(p *project) *tab {
	all, before := p.customers(), p.read("winnow.yaml")
	continental := func(c *customer) bool { return c.lines["France"]+c.lines["Germany"] > 0 }
	regular := func(c *customer) bool { return c.lines["Germany"] >= 5 }
	spanish := func(c *customer) bool { return c.lines["Spain"] > 0 }
	want := all.where(func(c *customer) bool { return (spanish(c) || continental(c)) && !regular(c) })

	b := p.signIn("write")
	writeTemplate(b, size(all.where(continental)))
	makeTag(b, "continental", "France\nGermany", "1", size(all.where(continental)))
	makeTag(b, "regular", "Germany", "5", size(all.where(regular)))

	b.click("nav a", "Audiences")
	b.click("a", "New audience")
	b.enter("[name=name]", "spring")
	b.click("button", "Add a group")
	b.pick(innerPicker, "country[Spain]")
	b.pick(innerPicker, "continental")
	b.pick(rootPicker, "regular")
	b.click("[aria-label='Not regular']", "")
	b.see("[name=expression]", "(country[Spain] | continental) & !regular")
	b.see(".size", size(want))
	b.see(".node", "country[Spain] "+size(all.where(spanish)))
	b.see(".group.or > .node", size(all.where(func(c *customer) bool { return spanish(c) || continental(c) })))
	b.see(".node", "regular "+size(all.where(func(c *customer) bool { return !regular(c) })))
	b.see(".badge", "Draft for "+lastDay)
	b.look("builder")
	b.click("button", "Save")
	b.see("h1", "spring")

	b.click("header button", "Download")
	b.click("button", "Run now")
	b.see(".badge", "Run of "+lastDay)
	b.click("button", "Download the list")
	expectIDs(p.t, "the list", idsIn(p.t, b.downloaded("spring-"+lastDay+".csv")), want)
	holdOut(b, want)

	p.expectInFile("regular: {template: ordered, params: {countries: [Germany], lines: 5}}", "spring: ")
	p.expectInFile(strings.Split(before, "\n")...)
	p.winnow("check")
	return b
}

func writeTemplate(b *tab, ids string) {
	b.click("nav a", "Templates")
	b.click("a", "New template")
	b.enter("[name=name]", "ordered")
	b.see(".words button", "InvoiceDate")
	b.enter("[name=sql]", strings.Replace(orderedSQL, "Country", "Contry", 1))
	b.see(".line .keyword", "HAVING")
	b.enter("[name=param-countries]", "France\nGermany")
	b.enter("[name=param-lines]", "1")
	b.click("button", "Preview")
	b.see(".line.fault", "WHERE Contry")
	b.see("[role=alert]", "Line 4")
	b.look("template-error")

	b.enter("[name=sql]", orderedSQL)
	b.press(kb.Enter, chromedp.ModifierCtrl)
	b.see(".figure", ids+" ids")
	b.look("template")
	b.click("button", "Save")
	b.see("h1", "ordered")
	if saved := b.read("templates/ordered.sql"); saved != orderedSQL {
		b.t.Errorf("the template's file holds %q", saved)
	}
}

func makeTag(b *tab, name, countries, lines, ids string) {
	b.open("template?name=ordered")
	b.click("a", "Make a tag")
	b.see("h1", "New tag")
	b.enter("[name=name]", name)
	b.enter("[name=param-countries]", countries)
	b.enter("[name=param-lines]", lines)
	b.click("button", "Save")
	b.see("h1", name)
	b.see(".size", ids)
}

// holdOut checks that the two sides of a holdout make up the list, and are those of the command line.
func holdOut(b *tab, everyone []string) {
	b.enter("[name=holdout]", "20")
	b.click("button", "Download the list")
	treated := idsIn(b.t, b.downloaded("spring-treatment-"+lastDay+".csv"))
	b.see("form .hint", size(treated)+" rows")
	b.look("download")
	b.choose("[name=arm]", "holdout")
	b.click("button", "Download the list")
	held := idsIn(b.t, b.downloaded("spring-holdout-"+lastDay+".csv"))
	expectIDs(b.t, "both sides", slices.Sorted(slices.Values(slices.Concat(treated, held))), everyone)
	expectIDs(b.t, "the held out", held, idsIn(b.t, b.winnow("audience", "export", "spring", "--holdout", "20", "--salt", "spring", "--arm", "holdout")))
}
