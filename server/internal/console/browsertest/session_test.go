package browsertest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

func TestSigningOutEndsEverySessionOfTheBrowser(t *testing.T) {
	b := generated(t).signIn("write")
	first := b.cookies()
	if status, _ := b.post("overview", "", "{}", "Cookie", first); status != http.StatusOK {
		t.Fatalf("the first session got %d", status)
	}
	b.do(chromedp.Navigate(b.url + "/sign-in"))
	b.enter("[name=token]", b.token("read"))
	b.click("button", "Sign in")
	b.see(".badge", "Read-only")
	second := b.cookies()
	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	for _, cookie := range []string{first, second} {
		if status, _ := b.post("overview", "", "{}", "Cookie", cookie); status != http.StatusUnauthorized {
			t.Errorf("a session got %d after the sign-out", status)
		}
	}
}

func (b *tab) cookies() string {
	b.t.Helper()
	found, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	must(b.t, err)
	var pairs []string
	for _, cookie := range found.Cookies {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; ")
}
