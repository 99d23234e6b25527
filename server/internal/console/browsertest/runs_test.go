package browsertest

import (
	"testing"
)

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
