package browsertest

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const repository = "../../../.."

var (
	screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")
	patience    = flag.Duration("patience", 3*time.Minute, "how long anything may take, on a machine that is busy with other tests")
	jitter      = flag.Duration("jitter", 0, "delay each answer by up to this long and poll about as often, to bring out races")
)

// What the tests share is made by the first that needs it, and removed by TestMain.
var (
	scratch  string
	chromium = sync.OnceValues(startChromium)
	binary   = sync.OnceValues(buildBinary)
	stop     = func() {}
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "winnow-browser-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
	stop()
}

func findChromium() (string, error) {
	if chosen := os.Getenv("WINNOW_CHROMIUM"); chosen != "" {
		return chosen, nil
	}
	return exec.LookPath("chromium")
}

func needChromium(t *testing.T) {
	t.Helper()
	if _, err := findChromium(); err != nil && os.Getenv("WINNOW_REQUIRE_BROWSER") != "" {
		t.Fatal(err)
	} else if err != nil || testing.Short() {
		t.Skip("this needs Chromium, on PATH or in WINNOW_CHROMIUM, and no -short")
	}
}

func startChromium() (context.Context, error) {
	program, err := findChromium()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(*patience), chromedp.UserDataDir(filepath.Join(scratch, "profile")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to start as root with its sandbox.
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, kill := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	stop = func() {
		_ = chromedp.Cancel(ctx) // If it does not close, it is killed.
		kill()
	}
	return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
}

func buildBinary() (string, error) {
	// The go command caches a test's result until a folder that it read changes, and knows nothing of what is built here.
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != repository && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
	if given := os.Getenv("WINNOW_BINARY"); given != "" || err != nil {
		return given, err
	}
	path := filepath.Join(scratch, "winnow")
	if output, err := exec.Command("go", "build", "-o", path, repository+"/cmd/winnow").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}
