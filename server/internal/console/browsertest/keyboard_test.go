package browsertest

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestKeyboardAlone(t *testing.T) {
	p := generated(t)
	want := p.customers().where(func(c *customer) bool { return c.lines["Spain"] > 0 && !c.orderedBetween("2011-11-09", lastDay) })
	b := p.signIn("write")
	activate := func(names ...string) {
		t.Helper()
		for _, name := range names {
			b.tabTo(name)
			b.press(kb.Enter)
		}
	}
	activate("Templates", "New template")
	b.tabTo("Name")
	b.press("spanish" + kb.Tab)
	b.press("a", chromedp.ModifierCtrl)
	b.press("SELECT CustomerID AS xxid FROM orders WHERE Country = 'Spain'")
	b.press(kb.Enter, chromedp.ModifierCtrl)
	b.see(".figure", "ids")
	b.press("s", chromedp.ModifierCtrl)
	b.see("h1", "spanish")
	activate("Make a tag")
	b.see("h1", "New tag")
	b.press("spanish")
	activate("Save")
	b.see("h1", "spanish")

	activate("Use in an audience")
	b.see("h1", "New audience")
	b.press("quiet")
	b.tabTo("Add a tag or an audience")
	b.press("rec" + kb.Enter)
	b.see(`[aria-label="Not recent"]`, "")
	activate("Not recent")
	b.see(".size", size(want))
	b.press("s", chromedp.ModifierCtrl)
	b.see("h1", "quiet")
	b.tabTo("Make-up")
	b.press(kb.ArrowLeft)
	activate("Run now")
	b.see(".badge", "Run of")
	activate("Download the list")
	expectIDs(t, "the list", idsIn(t, b.downloaded("quiet-"+lastDay+".csv")), want)

	activate("Tags")
	b.see("td", "country")
	b.press("/span")
	b.await("absent", "td", "country")

	activate("Retention", "monthly", "100.0%")
	b.see("dialog", "cohort of 2011-05-01")
	b.press(kb.Escape)
	b.await("absent", "dialog", "")
	b.press(kb.ArrowDown + kb.ArrowRight + kb.Enter)
	b.see("dialog", "cohort of 2011-06-01")
	b.press(kb.Enter)
	b.see("#toasts", "Saved the tag")
	b.expectInFile("cohort: 2011-06-01, not_returned: 1")
}
