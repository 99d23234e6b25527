package browsertest

import (
	"fmt"
	"strings"
	"testing"
)

func TestEmptyProject(t *testing.T) {
	p := newProject(t, "empty")
	p.write("winnow.yaml", "timezone: UTC\n")
	b := p.signIn("write")
	for _, page := range []string{"", "templates", "template", "tags", "tag", "audiences", "audience", "lookup", "funnels", "edit-funnel", "retention", "indexes", "runs", "nowhere"} {
		b.open(page)
		b.look("page-" + page)
		b.await("absent", "[role=alert]", "")
	}
	for _, page := range []string{"template", "tag", "audience", "funnel", "cohorts", "index"} {
		b.open(page + "?name=missing")
		b.see("[role=alert]", "missing")
	}
	b.look("missing")
	if settled, err := probe[bool](b, "settledJustAfterClicking", "nav a", "Tags"); settled || err != nil {
		t.Errorf("a page that is being left counts as settled, so other tests would act on it (%v)", err)
	}
}

func TestEditsThatWouldLoseWorkAreRefused(t *testing.T) {
	b := generated(t).signIn("write")
	b.open("tag?name=recent")
	b.click("header button", "Delete")
	b.click("dialog button", "Delete")
	b.see("dialog [role=alert]", "in use by audiences.lapsed")
	b.look("in-use")
	b.click("dialog button", "Cancel")

	b.edit("stat_date - 30d", "stat_date - 45d")
	b.enter("[name=param-start]", "stat_date - 7d")
	b.click("button", "Save")
	b.see("[role=alert]", "changed")
	b.see(".theirs", "stat_date - 45d")
	b.look("conflict")
	b.expectInFile("stat_date - 45d")
	b.see("header .badge", "Not saved yet")
	b.click("button", "Drop my changes and reload")
	b.see("[name=param-start]", "stat_date - 45d")

	b.open("audience?name=lapsed")
	for _, mistake := range [][2]string{{"country & (", "character 12"}, {"country & recnt", "recent"}, {"country[Frnce]", "France"}} {
		b.enter("[name=expression]", mistake[0])
		b.see("[role=alert]", mistake[1])
	}
	b.look("audience-error")
	b.enter("[name=expression]", "country - recent")

	b.edit("audiences:", "audiences: [")
	b.open("tags")
	b.see("#problems", "the last good project stays in use")
	b.see("td", "recent")
	b.look("broken-file")
}

func TestTenThousandTags(t *testing.T) {
	p := generated(t)
	p.write("templates/one.sql", "SELECT CustomerID AS xxid FROM orders WHERE CustomerID::INT = ${id}\n")
	var tags strings.Builder
	for i := range 9998 {
		fmt.Fprintf(&tags, "  t%04d: {template: one, params: {id: %d}}\n", i, i)
	}
	p.edit("tags:\n", "tags:\n"+tags.String())
	p.winnow("audience", "run", "--date", lastDay)
	b := p.signIn("write")
	b.open("tags")
	b.see("[role=status]", "1 to 50 of 10,000")
	b.click("button", "Next")
	b.see("td", "t0097")
	b.look("many-tags")
	b.enter("[type=search]", "t9997")
	b.click("td a", "t9997")
	b.enter("[name=param-id]", "150")
	b.click("button", "Save")
	b.see("#toasts", "Saved t9997")
	b.see(".size", "1 user")
	b.expectInFile("t9997: {template: one, params: {id: 150}}")

	b.open("audience")
	b.enter("[name=name]", "pair")
	b.enter(rootPicker, "t")
	b.see("[role=listbox]", "more: keep typing")
	b.look("many-choices")
	b.pick(rootPicker, "t0101")
	b.pick(rootPicker, "t0102")
	b.choose(".builder select", "or")
	b.see(".size", "2 user")
	b.click("button", "Save")
	b.see("h1", "pair")
	b.see(".badge", "Run of") // Its tags are in the run, so it needs no draft.
	b.open("template?name=one")
	b.see(".used-by", "and 9,986 more")
	b.open("lookup?id=101")
	b.see("td", "t0101")
}

func TestExcludingFromAnEmptyGroupIsNoAudience(t *testing.T) {
	b := generated(t).signIn("write")
	b.open("audience")
	b.choose(".builder select", "except")
	b.click("button", "Add a group")
	b.pick(rootPicker, "recent")
	b.see(".node", "recent")
	b.await("absent", "[name=expression]", "recent")
	b.pick(innerPicker, "country[Spain]")
	b.see("[name=expression]", "country[Spain] - recent")
}
