package cli

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/internal/testenv"
)

// smallDiskVariable names a folder on a file system of about 16 MB, which a test may fill.
const smallDiskVariable = "WINNOW_SMALL_DISK"

// outcome is how a command ended.
type outcome struct {
	code           int
	stdout, stderr string
}

// runAfter runs Winnow in dir, from a shell that first runs setup.
func runAfter(t *testing.T, dir, setup string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", setup + "\n" + `exec winnow "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{code: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func mustRun(t *testing.T, dir string, args ...string) string {
	t.Helper()
	got := runAfter(t, dir, "", args...)
	if got.code != 0 {
		t.Fatalf("%.40q: exit %d\n%s", args, got.code, got.stderr)
	}
	return got.stdout
}

func (o outcome) wantFailure(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if o.code != exitFailure || !strings.Contains(strings.ToLower(o.stderr), strings.ToLower(part)) {
			t.Fatalf("want exit 1 and an error that says %q, got exit %d and\n%.2000s", part, o.code, o.stderr)
		}
	}
}

// write is a command that changes something, and one that prints what it changes.
type write struct {
	name       string
	args, read []string
	// publishes is set if failure must mean that readers see no change.
	publishes bool
}

// newWrites makes a project in dir with a first state of everything, whose outputs are under root.
// It returns commands that each change that state when they are run in order.
func newWrites(t *testing.T, dir, root string) []write {
	random := rand.New(rand.NewPCG(8, 8))
	words := func(n int) string {
		var text strings.Builder
		for range n {
			fmt.Fprintf(&text, "w%x ", random.Uint64())
		}
		return text.String()
	}
	files := map[string]string{
		"row.proto":          `syntax = "proto3"; message Row { int64 id = 1; string text = 2; }`,
		"templates/seen.sql": "SELECT id AS xxid, text AS p FROM visits WHERE day = ${stat_date}",
		"winnow.yaml": fmt.Sprintf(`tables: {row: {proto: row.proto, message: Row, id: id, range_rows: 600}}
indexes: {rows: {table: row, out: "%[1]s/packages", fields: {text: {type: text}}}}
sources: {visits: {path: "day*.csv"}}
runs: {path: "%[1]s/runs", partitions: 2}
tags: {seen: {template: seen}}`, root),
	}
	for _, day := range []string{"1", "2"} {
		rows := []string{"id,day,text"}
		for id := range 1000 {
			rows = append(rows, fmt.Sprintf("%d,2024-01-0%s,%s", id+1, day, words(3)))
		}
		files["day"+day+".csv"] = strings.Join(rows, "\n")
	}
	if err := os.CopyFS(dir, os.DirFS(testenv.WriteFiles(t, files))); err != nil {
		t.Fatal(err)
	}
	scan, dump := []string{"table", "scan", "row"}, []string{"index", "dump", "rows"}
	members := []string{"audience", "export", "seen", "--with", "seen"}
	export := []string{"table", "export", "row", "--to", root + "/snapshot"}
	build := []string{"index", "build", "rows"}
	exportMembers := slices.Concat(members, []string{"--to", root + "/seen.csv"})
	for _, args := range [][]string{{"table", "load", "row", "day1.csv"}, export, build, {"audience", "run", "--date", "2024-01-01"}, exportMembers} {
		mustRun(t, dir, args...)
	}
	return []write{
		{"table load", []string{"table", "load", "row", "day2.csv"}, scan, false},
		{"index update", []string{"index", "update", "rows"}, dump, true},
		{"table put", []string{"table", "put", "row", `{"id": 5, "text": "` + words(4000) + `"}`}, scan, false},
		{"table export", export, []string{"snapshot", "dump", root + "/snapshot"}, true},
		{"index build", build, dump, true},
		{"audience run", []string{"audience", "run", "--date", "2024-01-02"}, members, true},
		{"audience export", exportMembers, nil, true},
	}
}

// survive runs a write under a fault that each attempt eases, until it succeeds. Every failure must
// say the wanted things, and leave the old state or the whole new one.
func (w write) survive(t *testing.T, dir, root string, attempt func(number int) outcome, wanted ...string) {
	state := func() string {
		if w.read != nil {
			return mustRun(t, dir, w.read...)
		}
		folder, err := blob.Open(t.Context(), root)
		if err != nil {
			t.Fatal(err)
		}
		data, err := folder.ReadFile(t.Context(), "seen.csv")
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	states := []string{state()}
	for got := attempt(0); got.code != 0; got = attempt(len(states) - 1) {
		t.Log(got.stderr)
		got.wantFailure(t, wanted...)
		if states = append(states, state()); len(states) > 40 {
			t.Fatal("it never succeeds")
		}
	}
	before, after := states[0], state()
	if len(states) == 1 || before == after {
		t.Fatalf("%d attempts failed, and the state changed: %t", len(states)-1, before != after)
	}
	for i, left := range states[1:] {
		if left != before && left != after {
			t.Errorf("attempt %d left neither the old state nor the new", i)
		} else if left == after && w.publishes {
			t.Errorf("attempt %d failed, and yet it published", i)
		}
	}
}

func TestALimitOnFileSizeLosesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, w := range newWrites(t, dir, dir) {
		t.Run(w.name, func(t *testing.T) {
			w.survive(t, dir, dir, func(number int) outcome {
				blocks := []string{"0", "32", "unlimited"}[min(number, 2)]
				return runAfter(t, dir, "ulimit -f "+blocks, w.args...)
			}, dir, "file too large", "run the command again")
		})
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	disk := os.Getenv(smallDiskVariable)
	if disk == "" {
		t.Skip(smallDiskVariable + " is not set")
	}
	dir, err := os.MkdirTemp(disk, "project")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	const maxDiskBytes = 64 << 20
	ballast, zeros := filepath.Join(dir, "ballast"), make([]byte, maxDiskBytes)
	for _, w := range newWrites(t, dir, dir) {
		t.Run(w.name, func(t *testing.T) {
			w.survive(t, dir, dir, func(number int) outcome {
				defer os.Remove(ballast)
				if os.WriteFile(ballast, zeros, 0o644) == nil {
					t.Fatalf("%s has room for over %d bytes", disk, maxDiskBytes)
				}
				info, err := os.Stat(ballast)
				if err == nil {
					err = os.Truncate(ballast, max(0, info.Size()-int64(number*number)<<13))
				}
				if err != nil {
					t.Fatal(err)
				}
				return runAfter(t, dir, "", w.args...)
			}, dir, "no space left", "free some space")
		})
	}
}

func TestAnObjectStoreThatFailsMidwayLosesNothing(t *testing.T) {
	root := blobtest.GCS(t)
	target, err := url.Parse(os.Getenv(blobtest.GCSVariable))
	if err != nil {
		t.Fatal(err)
	}
	// A refusal is not retried, which keeps the test quick. The store is down from one upload on.
	const never = 1 << 30
	var uploadsLeft atomic.Int64
	uploadsLeft.Store(never)
	store := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			uploadsLeft.Add(-1)
		}
		if uploadsLeft.Load() < 0 {
			http.Error(w, "the account is suspended", http.StatusForbidden)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	blobtest.UseServer(t, blobtest.GCSVariable, proxy.URL)

	dir := t.TempDir()
	for _, w := range newWrites(t, dir, root) {
		t.Run(w.name, func(t *testing.T) {
			if w.name == "table load" || w.name == "table put" { // Tables are local.
				mustRun(t, dir, w.args...)
				return
			}
			w.survive(t, dir, root, func(number int) outcome {
				uploadsLeft.Store(int64(number))
				defer uploadsLeft.Store(never)
				return runAfter(t, dir, "", w.args...)
			}, root, "HTTP 403", "check the bucket's permissions")
		})
	}
}

func TestPackagesAndRunsDoNotShareAFolder(t *testing.T) {
	dir := t.TempDir()
	newWrites(t, dir, dir)
	for _, command := range []string{"index build rows --out runs", "index prune rows --from runs"} {
		runAfter(t, dir, "", strings.Fields(command)...).wantFailure(t, "cannot share a folder")
	}
	mustRun(t, dir, "audience", "count", "seen")
	for _, command := range []string{"audience run --date 2024-01-01 --force", "audience prune"} {
		runAfter(t, dir, "test -L runs || { rm -r runs && ln -s packages runs; }", strings.Fields(command)...).wantFailure(t, "cannot share a folder")
	}
	mustRun(t, dir, "index", "verify", "rows")
}

func TestAnOutputThatCannotBeWrittenFailsTheCommand(t *testing.T) {
	dir := t.TempDir()
	newWrites(t, dir, dir)
	for _, command := range []string{"table export row --to", "index build rows --out", "audience export seen --to"} {
		t.Run(command, func(t *testing.T) {
			runAfter(t, dir, "", append(strings.Fields(command), "day1.csv/out")...).wantFailure(t, "day1.csv", "use another path")
		})
	}
	if runtime.GOOS != "linux" {
		return
	}
	for _, command := range []string{
		"--help", "--version", "check", "table get row 1", "table scan row", "table log row", "snapshot dump snapshot",
		"index dump rows", "index search rows text", "index versions rows --json", "audience count seen", "audience export seen --format parquet",
	} {
		t.Run(command, func(t *testing.T) {
			runAfter(t, dir, "exec >/dev/full", strings.Fields(command)...).wantFailure(t, "/dev/stdout", "no space left")
		})
	}
}
