package browsertest

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	pollInterval = 40 * time.Millisecond
	maxTabStops  = 80
	width        = 1280
	height       = 800
)

//go:embed testdata/probes.js
var probes string

//go:embed testdata/watch.js
var watch string

// tab is a browser tab that acts as a user does, and fails the test at the first thing that it cannot do.
type tab struct {
	*project
	ctx       context.Context
	downloads string
	// crashed is set once the page has thrown, after which nothing is worth waiting for.
	crashed atomic.Bool
}

// newTab starts the project's server if need be. Any uncaught exception or breach of the page's policy fails the test.
func (p *project) newTab() *tab {
	p.t.Helper()
	if p.url == "" {
		p.serve()
	}
	shared, err := chromium()
	must(p.t, err)
	ctx, closeTab := chromedp.NewContext(shared, chromedp.WithNewBrowserContext())
	b := &tab{project: p, ctx: ctx, downloads: p.t.TempDir()}
	b.do(chromedp.EmulateViewport(width, height))
	saving := browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads, BrowserContextID: chromedp.FromContext(ctx).BrowserContextID}
	_, err = chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, saving)
	// Another test's tab must not take the focus.
	_, focusErr := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	script := watch
	if *jitter > 0 {
		script += fmt.Sprintf("jitter(%d);", jitter.Milliseconds())
	}
	_, watchErr := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: "(() => {" + script + "})()"})
	must(p.t, err, focusErr, watchErr)

	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message := range messages {
			if message.IsException() || message.Source == "security" {
				b.crashed.Store(true)
				p.t.Errorf("the page reported %s at %s:%d", message, message.URL, message.Line+1)
			}
		}
	}()
	p.t.Cleanup(func() {
		closeTab()
		<-heard
	})
	return b
}

func (p *project) signIn(scope string) *tab {
	p.t.Helper()
	b := p.newTab()
	b.do(chromedp.Navigate(p.url))
	b.enter("[name=token]", p.token(scope))
	b.press(kb.Enter)
	b.see("nav", "Audiences")
	b.settle()
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, actions...))
}

// probe calls a function of probes.js.
func probe[T any](b *tab, name string, args ...any) (T, error) {
	encoded, _ := json.Marshal(append([]any{}, args...)) // They are strings.
	return chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf("(() => {%s\nreturn %s(...%s)})()", probes, name, encoded)))
}

// until waits for a condition, whose errors may only mean that a page is loading. It waits in a test that has
// failed too: giving up then would report a page that is still loading as a second fault.
func (b *tab) until(what string, condition func() (bool, error)) {
	b.t.Helper()
	for deadline := time.Now().Add(*patience); ; time.Sleep(pollInterval) {
		met, err := condition()
		if met {
			return
		}
		if time.Now().After(deadline) || b.crashed.Load() {
			b.capture("failure-" + strings.ReplaceAll(b.t.Name(), "/", "-"))
			b.t.Fatalf("gave up waiting for %s (%v). The page says:\n%.2500s", what, err, b.text("body"))
		}
	}
}

func (b *tab) await(name string, args ...any) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s%q", name, args), func() (bool, error) { return probe[bool](b, name, args...) })
}

// see waits for an element that shows a text, in which a number is never part of a longer one.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.await("shows", selector, text)
}

func (b *tab) settle() {
	b.t.Helper()
	b.await("settled")
}

func (b *tab) text(selector string) string {
	text, _ := probe[string](b, "textOf", selector) // It is empty if there is no such element.
	return text
}

func (b *tab) open(address string) {
	b.t.Helper()
	b.await("visit", "#/"+address)
	b.settle()
}

func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.settle()
	b.clickNow(selector, text)
}

// clickNow does not wait for the page to finish loading.
func (b *tab) clickNow(selector, text string) {
	b.t.Helper()
	var point []float64
	b.until(fmt.Sprintf("a clickable %s with %q", selector, text), func() (_ bool, err error) {
		point, err = probe[[]float64](b, "aim", selector, text)
		return len(point) == 2, err
	})
	b.do(chromedp.MouseClickXY(point[0], point[1]))
}

// enter replaces a field's text.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.await("selectAll", selector)
	b.insert(text)
}

func (b *tab) erase(selector string) {
	b.t.Helper()
	b.await("selectAll", selector)
	b.press(kb.Backspace)
}

func (b *tab) insert(text string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	must(b.t, err)
}

// choose sets a drop-down, a date or a time, whose pop-ups are not a part of the page.
func (b *tab) choose(selector, value string) {
	b.t.Helper()
	b.await("choose", selector, value)
}

// saveAffecting saves an edit that affects other definitions, one of which is named.
func (b *tab) saveAffecting(name string) {
	b.t.Helper()
	b.click("header button", "Save")
	b.see("dialog td", name)
	b.click("dialog button", "Save")
	b.await("absent", "dialog", "")
}

// pick chooses a tag or an audience in a combobox.
func (b *tab) pick(selector, name string) {
	b.t.Helper()
	b.enter(selector, name)
	b.clickNow("[role=option]", name)
}

func (b *tab) press(keys string, modifiers ...chromedp.Modifier) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// tabTo presses Tab until the focus is on a control with a name.
func (b *tab) tabTo(name string) {
	b.t.Helper()
	for range maxTabStops {
		b.settle() // A poll may start a redraw at any time.
		if focused, _ := probe[string](b, "focusedName"); focused == name {
			b.await("focusIsVisible")
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab never reaches %q", name)
}

// downloaded waits for a file, and removes it.
func (b *tab) downloaded(name string) string {
	b.t.Helper()
	path := filepath.Join(b.downloads, name)
	var content []byte
	b.until("the download of "+name, func() (_ bool, err error) {
		content, err = os.ReadFile(path)
		return len(content) > 0, err
	})
	must(b.t, os.Remove(path))
	return string(content)
}

// look checks what every page owes its user, and saves a picture of it if that was asked for.
func (b *tab) look(name string) {
	b.t.Helper()
	b.settle()
	faults, err := probe[[]string](b, "faults")
	must(b.t, err)
	if len(faults) > 0 {
		b.t.Errorf("%s: %q", name, faults)
	}
	b.capture(filepath.Base(b.dir) + "-" + name)
}

func (b *tab) capture(name string) {
	b.t.Helper()
	if *screenshots != "" {
		b.await("tidy")
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err, os.MkdirAll(*screenshots, 0o755), os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}

// lookOnPhone is look on a narrow screen with the dark theme.
func (b *tab) lookOnPhone(name string) {
	b.t.Helper()
	b.onPhone(func() { b.look(name + "-phone") })
}

func (b *tab) onPhone(act func()) {
	b.t.Helper()
	emulate := func(width int64, scheme string) {
		b.do(chromedp.EmulateViewport(width, height))
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		must(b.t, err)
	}
	emulate(390, "dark")
	act()
	emulate(width, "light")
}
