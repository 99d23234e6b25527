package browsertest

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestASaveNamesAllThatItAffects(t *testing.T) {
	p := generated(t)
	p.write("templates/bought.sql", `SELECT CustomerID AS xxid, InvoiceDate AS "time" FROM orders WHERE Country LIKE ${place}`)
	p.edit("funnels:\n", "funnels:\n  unnamed:\n    window: 365d\n    steps:\n"+
		"      - {template: bought, params: {place: Spain}}\n      - {template: purchases}\n      - {template: purchases}\n")
	p.edit("tags:\n", "tags:\n  started: {funnel: unnamed, reached: step 1}\n  twice: {funnel: unnamed, reached: step 3}\n"+
		"  june: {retention: monthly, cohort: 2011-06-01}\n")
	p.edit("audiences:\n", "audiences:\n  direct: started\n  indirect: direct & recent\n")
	all, before := p.customers(), p.read("winnow.yaml")
	b := p.signIn("write")

	b.open("edit-funnel?name=unnamed")
	b.click("[aria-label='Remove: step 1']", "")
	b.click("header button", "Save")
	b.see("dialog tr", "started tag "+size(all.where(livesIn("Spain")))+" "+size(all.where(func(*customer) bool { return true })))
	b.see("dialog tr", "indirect audience")
	b.look("affected")
	b.lookOnPhone("affected")
	b.click("dialog button", "Cancel")
	if p.read("winnow.yaml") != before {
		t.Error("the funnel was saved without a yes")
	}
	b.saveAffecting("started")
	b.see(".stage", "step 2")
	b.expectInFile("twice: {funnel: unnamed, reached: step 2}")

	b.open("edit-cohorts?name=monthly")
	b.choose("[name=period]", "week")
	b.saveAffecting("june")
	b.see(".lead", "by the week")
}

func TestATagIsMadeWithNoSQL(t *testing.T) {
	p := generated(t)
	p.write("templates/regulars.sql", "-- @description Customers in ${places} with at least ${orders} orders since ${start}\n"+
		"-- @describe places Where the parcels go\n"+
		"SELECT CustomerID AS xxid FROM orders WHERE Country IN (${places}) AND InvoiceDate::DATE >= ${start} GROUP BY 1 HAVING count(*) >= ${orders}")
	all, b := p.customers(), p.signIn("write")
	b.open("tag?template=regulars")
	b.enter("[name=name]", "regular")
	b.enter("[name=param-places]", "Norway")
	b.enter("[name=param-start]", "90 days")
	b.enter("[name=param-orders]", "1,000")
	b.click("header button", "Save")
	b.see("main > div > [role=alert]", "is not a")
	b.see(".field", "Where the parcels go")
	b.see(".mistake", "“1,000” is not a number")
	b.look("typed-fields")
	b.click("button", "Use stat_date - 90d")
	b.enter("[name=param-orders]", "1")
	b.enter("[aria-label='Add to places']", "fra")
	b.clickNow("[role=option]", "France")
	b.see(".sentence", "Customers in Norway or France with at least 1 orders since 90 days before the run's day.")
	b.see(".size", size(all.where(func(c *customer) bool { return (livesIn("Norway")(c) || livesIn("France")(c)) && recent(90)(c) })))
	b.look("sentence")
	b.lookOnPhone("sentence")
	b.click("header button", "Save")
	b.see("h1", "regular")
	b.winnow("check")

	b.open("audience")
	b.enter(rootPicker, "spain")
	b.press(kb.Enter)
	b.see("[name=expression]", "country[Spain]")
}

func TestRenaming(t *testing.T) {
	b := generated(t).signIn("write")
	for _, c := range [][3]string{{"tag?name=recent", "active", "lapsed: country - active"}, {"template?name=since", "ordered_since", "template: ordered_since"}} {
		b.open(c[0])
		b.click("header button", "Rename")
		b.enter("dialog [name=name]", c[1])
		b.look("rename")
		b.click("dialog button", "Rename")
		b.see("h1", c[1])
		b.expectInFile(c[2])
	}
	b.enter("[name=sql]", "SELECT CustomerID AS xxid FROM orders WHERE InvoiceDate::DATE BETWEEN ${first_day} AND ${stat_date}")
	b.click(".words button", "@description")
	b.insert("Ordered since ${first_day}")
	b.see(".field", "start is now called")
	b.look("placeholder-renamed")
	b.click("header button", "Save")
	b.see("#toasts", "Saved ordered_since")
	b.expectInFile("params: {first_day: stat_date - 30d}")
	b.winnow("check")
	b.open("tags")
	b.see("td", "Ordered since 30 days before the run's day.")
}

func TestAConflictLosesNobodysWork(t *testing.T) {
	b := generated(t).signIn("write")
	collide := func(theirs, mine string) {
		t.Helper()
		b.open("audience?name=lapsed")
		b.enter("[name=expression]", mine)
		b.edit("lapsed: ", "lapsed: "+theirs+" | ")
		b.click("header button", "Save")
		b.see(".theirs", theirs)
	}
	collide("country[Spain]", "recent")
	b.lookOnPhone("conflict")
	b.click("button", "Save mine as a copy")
	b.click("dialog button", "Save the copy")
	b.see("h1", "lapsed_copy")
	b.expectInFile("lapsed_copy: recent", "lapsed: country[Spain] | country - recent")

	collide("country[Norway]", "country")
	b.click("button", "Save mine instead")
	b.see("dialog td", "mailer")
	b.click("dialog button", "Save")
	b.see("#toasts", "Saved lapsed.")
	b.expectInFile("lapsed: country\n")
}
