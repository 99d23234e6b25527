package browsertest

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	markup     = "<blink><img src=x onerror=alert(1)>"
	runawaySQL = "SELECT a.range::VARCHAR AS xxid FROM range(100000000) a, range(100000000) b WHERE hash(a.range, b.range) = 1"
	newTag     = `{"kind": "tags", "name": "planted", "value": {"template": "country"}}`
)

// look fails if a page holds one of markup's elements.
func TestMarkupShowsAsText(t *testing.T) {
	p := generated(t)
	quoted, _ := json.Marshal(markup)
	p.write("orders.csv", p.read("orders.csv")+fmt.Sprintf("%s,%[1]s,%s 10:00:00\n", markup, lastDay))
	p.write("products.jsonl", fmt.Sprintf(`{"id": 1, "title": %s, "brand": %[1]s}`, quoted))
	p.edit("group: true", `group: true, description: "`+markup+`"`)
	p.edit("name: first", `name: "`+markup+`"`)
	p.winnow("table", "load", "product", p.path("products.jsonl"))
	p.winnow("index", "build", "products")
	p.winnow("audience", "run", "--date", lastDay)
	p.write("templates/"+markup+".sql", "SELECT '"+markup+"' AS xxid, 1 AS \""+markup+"\"")
	b, escaped := p.signIn("write"), url.QueryEscape(markup)
	for i, place := range [][2]string{
		{"templates", "td"},
		{"tags", "td"},
		{"tag?name=country", "td"},
		{"tag?name=" + escaped, "[role=alert]"},
		{"lookup?expression=country&id=" + escaped, ".reasons"},
		{"funnel?name=again&by=country", "td"},
		{"funnel?name=again", ".stage"},
		{"index?name=products&q=onerror", ".hits h3"},
		{"index?name=products", ".facet"},
		{"template?name=" + escaped, "h1"},
	} {
		b.open(place[0])
		b.see(place[1], markup)
		b.look(fmt.Sprint("markup-", i))
	}
	b.click("button", "Preview")
	b.see(".preview td", markup)
	b.see(".preview th", markup)
	b.look("markup-preview")

	response, err := chromedp.RunResponse(b.ctx, chromedp.Reload())
	must(t, err)
	if headers := fmt.Sprint(response.Headers); !strings.Contains(headers, "default-src 'none'") || !strings.Contains(headers, "trusted-types 'none'") {
		t.Errorf("the page's headers are %s", headers)
	}
}

func TestRequestsWithoutTheRightTokenAreRefused(t *testing.T) {
	b := generated(t).newTab()
	before := b.read("winnow.yaml")
	b.do(chromedp.Navigate(b.url + "/#/tags"))
	b.enter("[name=token]", "guess")
	b.press(kb.Enter)
	b.see("[role=alert]", "not one of this project's tokens")
	b.look("sign-in")
	b.enter("[name=token]", b.token("read"))
	b.press(kb.Enter)
	b.see("h1", "Tags")

	writing := strings.Fields("save impact rename save-part values preview run cancel again delivery-plan deliver build roll-back")
	reading := strings.Fields("overview templates sources data-day definition placeholders needs sets members parse sizes make-up sample explain overlap changes " +
		"tags-of download-size download journeys journey journey-csv indexes index-versions index-fields jobs failed-jobs runs schedule deliveries")
	expect := func(routes []string, token string, want int) {
		for _, route := range routes {
			if status, answer := b.post(route, token, newTag); status != want {
				t.Errorf("%s with the token %.11q: %d %s", route, token, status, answer)
			}
		}
	}
	expect(append(reading, writing...), "", http.StatusUnauthorized)
	expect(append(reading, writing...), "guess", http.StatusUnauthorized)
	expect(writing, b.token("read"), http.StatusForbidden)

	b.open("template?name=country")
	b.see(".badge", "Read-only")
	b.await("absent", "button", "Save")
	b.look("read-only")
	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	if b.read("winnow.yaml") != before {
		t.Error("winnow.yaml was changed")
	}
}

// The other page is on another port of the same host, which is the hard case: the browser sends it the session's cookie.
func TestAnotherSiteCannotUseTheSession(t *testing.T) {
	b := generated(t).signIn("write")
	// A plain-text form sends NAME=VALUE, which this makes valid JSON.
	name, value, _ := strings.Cut(strings.Replace(newTag, `"template"`, `"description": "=", "template"`, 1), "=")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><h1>Elsewhere</h1><form method="post" enctype="text/plain" action="%s/console/api/save">`+
			`<input type="hidden" name="%s" value="%s"><button>Go</button></form>`, b.url, html.EscapeString(name), html.EscapeString(value))
	}))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	b.click("button", "Go")
	b.see("body", "requests from other sites are refused")
	if status, answer := b.post("save", b.token("write"), newTag, "Origin", other.URL); status != http.StatusForbidden {
		t.Errorf("with a foreign origin: %d %s", status, answer)
	}
	if strings.Contains(b.read("winnow.yaml"), "planted") {
		t.Error("the other site saved a tag")
	}
	if status, answer := b.post("save", b.token("write"), name+"="+value); status != http.StatusOK {
		t.Errorf("the same body is refused even from its own origin: %d %s", status, answer)
	}
}

func TestRunawayPreviewIsStopped(t *testing.T) {
	p := generated(t)
	p.write("winnow.yaml", p.read("winnow.yaml")+"console: {preview_timeout: 1h}\n")
	b := p.signIn("write")
	b.open("template")
	b.enter("[name=sql]", runawaySQL)
	b.click("button", "Preview")
	b.see("button", "Stop")
	for _, call := range [][3]string{{"sets", `{"limit": 5}`, "lapsed"}, {"preview", `{"name": "x", "text": "SELECT 'a' AS xxid"}`, `"ids":1`}} {
		if _, answer := b.post(call[0], b.token("write"), call[1]); !strings.Contains(answer, call[2]) {
			t.Errorf("%s during the preview: %s", call[0], answer)
		}
	}
	b.clickNow("button", "Stop")
	b.see(".hint", "Press Preview")

	b.edit("1h", "1s")
	b.write("templates/purchases.sql", strings.Replace(runawaySQL, "xxid", `xxid, now() AS "time"`, 1))
	b.edit("lapsed: ", "reloaded: country\n  lapsed: ")
	b.until("the server to reload", func() (bool, error) {
		_, answer := b.post("sets", b.token("read"), `{"limit": 5}`)
		return strings.Contains(answer, "reloaded"), nil
	})
	b.click("button", "Preview")
	b.see("[role=alert]", "stopped at its time limit of 1s")
	b.look("runaway")
	if _, answer := b.post("journey", b.token("read"), b.opened("funnels", "again")); !strings.Contains(answer, "time limit of 1s") {
		t.Errorf("a runaway funnel: %s", answer)
	}
}
