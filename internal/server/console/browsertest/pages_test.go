package browsertest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/testenv"
)

func TestJourneysBecomeTags(t *testing.T) {
	b := generated(t).signIn("write")
	all := b.customers()

	// With a window as long as the data, those who drop out have one order.
	b.open("edit-funnel?name=again")
	b.enter("[name=window]", "soon")
	b.click("button", "Save")
	b.see("[role=alert]", `"soon" is not a window`)
	b.look("funnel-refused")
	b.enter("[name=window]", "365d")
	b.click("button", "Add a step")
	b.insert("third")
	b.choose("li:last-child [name=template]", "purchases")
	b.click("button", "Save")
	b.see(".stage", "3. third Tag these "+size(all.where(func(c *customer) bool { return len(c.times) >= 3 })))
	b.expectInFile("window: 365d", "# any order", "name: third")
	b.click("button", "Download CSV")
	if rows := parseCSV(t, b.downloaded("again.csv")); len(rows) != 4 || rows[1][2] != fmt.Sprint(len(all)) {
		t.Errorf("the funnel's CSV is %v", rows)
	}
	b.click("button", "Tag the drop-outs")
	b.enter("dialog [name=name]", "once")
	b.click("dialog button", "Save tag")
	b.click("#toasts a", "once")
	b.see(".size", size(all.where(func(c *customer) bool { return len(c.times) == 1 })))

	b.open("edit-cohorts")
	b.enter("[name=name]", "months")
	b.choose("[name=period]", "month")
	b.choose(".panel [name=template]", "purchases")
	b.choose(".panel:last-child [name=template]", "purchases")
	b.click("button", "Save")
	b.click("tbody tr:nth-child(2) td:nth-child(4) button", "%") // May's cohort in June.
	b.look("cell-dialog")
	b.enter("dialog [name=name]", "gone")
	b.click("dialog button", "Save tag")
	b.click("#toasts a", "gone")
	b.see(".size", size(all.where(func(c *customer) bool {
		return c.orderedBetween("2011-05-01", "2011-05-31") && !c.orderedBetween("2011-06-01", "2011-06-30")
	})))

	b.open("cohorts?name=months&by=country")
	b.see("[role=alert]", "run")
	b.look("retention-error")
	b.winnow("audience", "run", "--date", lastDay)
	b.open("cohorts?name=months&by=country")
	b.see("tr", "Spain "+size(all.where(func(c *customer) bool { return c.lines["Spain"] > 0 })))
	b.look("retention-by")
	b.open("funnel?name=again&from=2020-01-01")
	b.see(".empty", "Nobody starts this funnel")
	b.look("funnel-empty")
}

func TestRunsAndDeliveries(t *testing.T) {
	b := generated(t).signIn("write")
	all := b.customers()
	run := func(day, outcome string) {
		t.Helper()
		b.see("[name=day]", "-") // The newest day has been filled in.
		b.choose("[name=day]", day)
		b.click("button.primary", "Run")
		b.see(".history li", outcome+" Audience run for "+day)
	}
	b.open("runs")
	run("2012-01-01", "failed")
	b.see(".history [role=alert]", lastDay)
	run("2011-12-01", "succeeded")
	b.click("[name=deliver]", "")
	run(lastDay, "succeeded")
	b.see("tr", "ids for 2011-12-01")
	b.click("button", "Send now")
	b.click("dialog button", "Send")
	lapsedBefore := func(c *customer) bool {
		return c.orderedBetween("", "2011-12-01") && !c.orderedBetween("2011-11-01", "2011-12-01")
	}
	lapsed := func(c *customer) bool { return !c.orderedBetween("2011-11-09", lastDay) }
	b.see("tr", size(all.where(lapsed))+" ids for "+lastDay)

	b.choose("[name=audiences]", "06:30")
	b.click("button", "Save the schedule")
	b.see(".field", "Next: ")
	b.expectInFile("schedule:", "06:30")

	b.open("audience?name=lapsed")
	b.see("figcaption", size(all.where(lapsedBefore))+" on 2011-12-01")
	b.see("tr", "Spain "+size(all.where(func(c *customer) bool { return lapsed(c) && c.lines["Spain"] > 0 })))
	b.click("[role=tab]", "Entered and left")
	left := all.where(func(c *customer) bool { return lapsedBefore(c) && !lapsed(c) })
	b.see(".stat", "Left since 2011-12-01 "+size(left))
	b.click("[role=tab]", "Download")
	b.choose("[name=only]", "left")
	b.click("button", "Download the list")
	expectIDs(t, "those who left", idsIn(t, b.downloaded("lapsed-left-"+lastDay+".csv")), left)
	b.open("lookup?expression=lapsed&id=" + left[0])
	b.see("[role=status]", "is not in lapsed")
	b.see(".reasons li", "yes recent")

	b.write("templates/since.sql", runawaySQL+" AND ${start} IS NOT NULL")
	b.open("runs")
	b.see("[name=day]", lastDay)
	b.click("button.primary", "Run")
	b.see(".job progress", "")
	b.look("runs")
	b.click(".job button", "Cancel")
	b.see(".history li", "cancelled")
}

func TestIndexIsBuiltSearchedAndRolledBack(t *testing.T) {
	b := generated(t).signIn("write")
	build := func() {
		t.Helper()
		b.click("header button", "Build")
		b.click("dialog button", "Start the build")
	}
	b.open("index?name=products")
	b.see(".empty", "Not built yet")
	b.look("index-unbuilt")
	b.winnow("table", "load", "product", b.path("products.jsonl"))
	build()
	b.see(".stat", "Documents 60")
	b.enter("[type=search]", "blue")
	b.see("[role=status]", "30 matches")
	b.see(".hits mark", "Blue")
	b.click(".facet button", "Brown Betty 10")
	b.see("[role=status]", "10 matches")

	b.winnow("table", "put", "product", `{"id": 100, "title": "Green kettle", "stock": 9007199254740993}`)
	b.open("index?name=products&q=kettle")
	b.see(".stat", "Every change is searchable")
	b.open("index?name=products&q=kettle")
	b.see(".facts", "stock 9,007,199,254,740,993")
	build()
	b.see("#toasts", "Build of products is done")
	b.click("[role=tab]", "Versions")
	b.see("tr", "Indexed 61")
	b.click("button", "Roll back to this")
	b.click("dialog button", "Roll back")
	b.see("tbody tr:nth-child(2)", "current")
	b.see("tr", "Indexed 60")
	b.see(".stat", "Documents 61") // The later edit is kept.
}

func TestSearchOfExampleVideos(t *testing.T) {
	p := example(t, "videos")
	p.winnow("table", "load", "video", filepath.Join(testenv.Data(t), "bilibili-popular-daily", "videos.jsonl"))
	p.winnow("index", "build", "videos")
	b := p.signIn("write")
	b.look("home")
	b.click("nav a", "Indexes")
	b.look("indexes")
	b.click("td a", "videos")
	b.enter("[type=search]", "原神 views:>1000000")
	b.see(".hits h3 mark", "原神")
	b.see(".facet", "category")
	b.look("search")
	b.click("[role=tab]", "Versions")
	b.see("th", "Stage")
	b.look("versions")
}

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
	b.look("conflict")
	b.expectInFile("stat_date - 45d")
	b.enter("[name=param-start]", "stat_date - 30d") // Nothing is left unsaved.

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
	b.open("template?name=one")
	b.see(".used-by", "and 9,986 more")
	b.open("lookup?id=101")
	b.see("td", "t0101")
}
