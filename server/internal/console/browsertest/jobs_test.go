package browsertest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// internals matches a flag, a command, a run's id and DuckDB's way of speaking.
var internals = regexp.MustCompile(`--[a-z]|winnow [a-z]|\d{8}-\d{6}|[a-z] Error|VARCHAR`)

func (b *tab) expectPlainWords() {
	b.t.Helper()
	if text := b.text("main .notice"); text == "" || internals.MatchString(text) {
		b.t.Errorf("the page says %q", text)
	}
}

func (b *tab) reload() {
	b.t.Helper()
	b.settle()
	b.do(chromedp.Reload())
	b.settle()
}

func (b *tab) startRun(day string) {
	b.t.Helper()
	b.see("[name=day]", "-") // The newest day has been filled in.
	b.choose("[name=day]", day)
	b.click("button.primary", "Run")
}

func (p *project) lapsedAfter(day string) []string {
	return p.customers().where(func(c *customer) bool { return !c.orderedBetween(day, lastDay) })
}

func TestAFlaggedDeliveryIsReviewedAndSent(t *testing.T) {
	p := generated(t)
	p.edit("stat_date - 30d", "stat_date - 120d")
	p.winnow("audience", "run", "--date", lastDay)
	p.edit("stat_date - 120d", "stat_date - 30d")
	lapsed := p.lapsedAfter("2011-11-09")
	b := p.signIn("write")
	b.open("runs")
	b.startRun(lastDay)
	b.see(".history li", "published Audience run for "+lastDay)
	b.see(".history .notice", "mailer was held back")
	b.see(".history .notice", "doubled")
	b.expectPlainWords()
	b.look("held-back")

	b.click(".history button", "Review and send")
	b.see("dialog", size(lapsed)+" ids")
	b.see("dialog .notice", "doubled")
	b.look("review")
	b.winnow("audience", "run", "--date", lastDay, "--no-deliver", "--force")
	b.click("dialog button", "Send anyway")
	b.see("dialog [role=alert]", "nother run has been published")
	b.click("dialog button", "Cancel")

	b.click("button", "Send now")
	b.click("dialog button", "Send anyway")
	b.see(".history li", "Sent mailer its list of "+size(lapsed)+" ids")
	b.see("#toasts", size(lapsed)+" ids")
	b.lookOnPhone("sent")
	b.click("button", "Send now")
	b.see("#toasts", "nothing was sent")
}

func TestARunStaysPublishedWhenItsDeliveryIsCancelled(t *testing.T) {
	p := generated(t)
	asked, ended := make(chan struct{}, 1), make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-ended
	}))
	defer hook.Close()
	defer close(ended)
	p.edit("folder: outbox", fmt.Sprintf("webhook: {url: %q}", hook.URL))
	b := p.signIn("write")
	b.open("runs")
	b.startRun(lastDay)
	b.until("the webhook is called", func() (bool, error) { return len(asked) > 0, nil })
	b.click(".job button", "Cancel")
	b.see(".history li", "published Audience run for "+lastDay)
	b.see(".history .notice", "mailer was not sent. Sending was stopped")
	b.await("absent", ".history .badge", "cancelled")
}

func TestABackfillIsListedAtOnce(t *testing.T) {
	p := generated(t)
	p.winnow("audience", "run", "--date", lastDay)
	b := p.signIn("write")
	b.open("runs")
	b.startRun("2011-12-01")
	b.see("td:first-child", "2011-12-01")
	b.winnow("audience", "run", "--date", "2011-11-30")
	b.see("td:first-child", "2011-11-30")
}

func TestAFailedRunOffersAButton(t *testing.T) {
	b := generated(t).signIn("write")
	b.open("runs")
	b.startRun("2012-01-01")
	b.see(".history [role=alert]", "does not reach")
	b.expectPlainWords()
	b.click(".history button", "Run for "+lastDay)
	b.see(".history li", "succeeded Audience run for "+lastDay)

	b.write("templates/since.sql", "SELECT CustomerID AS xxid FROM orders\nWHERE Country + 1 > 1 AND ${start} IS NOT NULL")
	b.click("button", "Send now")
	b.see("main [role=alert]", "changed after the run")
	b.click("[role=alert] button", "Run "+lastDay+" again")
	b.see(".history li:first-child [role=alert]", "tag recent")
	b.expectPlainWords()
	b.look("failed-run")
	b.click(".history a", "Open the template")
	b.see("h1", "since")
}

func TestOverviewShowsScheduledJobsThatFailed(t *testing.T) {
	p := generated(t)
	// The server was last up just before a time that has passed, and that will not come again during the test.
	due := time.Now().UTC().Add(-time.Hour)
	clock := due.Format("15:04")
	p.edit("timezone: Europe/London", fmt.Sprintf("timezone: UTC\nschedule: {audiences: %q, indexes: {products: %[1]q}}", clock))
	slot := fmt.Sprintf(`{"clock": "%s UTC", "since": %q}`, clock, due.Add(-time.Hour).Format(time.RFC3339))
	must(t, os.MkdirAll(p.path(".winnow/serve"), 0o700))
	p.write(".winnow/serve/jobs.json", `{"format": 1, "slots": {"audiences": `+slot+`, "index products": `+slot+`}}`)
	p.winnow("table", "load", "product", p.path("products.jsonl"))
	p.winnow("index", "build", "products")
	p.edit("    table: product\n", "    table: product\n    where: stock < 10\n")

	b := p.signIn("write")
	b.see("h2", "Audience run for "+due.AddDate(0, 0, -1).Format(time.DateOnly)+" failed")
	b.see("h2", "Build of products failed")
	b.expectPlainWords()
	b.look("failed-jobs")
	b.do(chromedp.Navigate(b.url + "/v1/status"))
	b.see("body", `"schedule of audiences":"Audience run for`)
	b.do(chromedp.Navigate(b.url))
	p.edit("stock < 10", "stock < 50")
	b.click("section:nth-child(2) button", "Try again now")
	b.await("absent", "h2", "Build of products failed")
	b.see("h2", "Audience run for")
}
