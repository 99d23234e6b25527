package clustertest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/internal/testenv"
)

// patience bounds a wait that takes a few seconds on an idle machine.
const patience = 5 * time.Minute

// engine is a running Flink or Spark.
type engine struct {
	name string
	port int
}

func startEngine(t *testing.T, name string) engine {
	e := engine{name, testenv.FreePorts(t, 1)[0]}
	script := func(action string) {
		command := exec.Command("../../scripts/cluster", name, action)
		command.Env = append(os.Environ(), "PORT="+strconv.Itoa(e.port), "SLOTS=2")
		said, err := command.CombinedOutput()
		if t.Logf("%s", said); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { script("stop") })
	script("start")
	return e
}

var socketOwner = regexp.MustCompile(`\("([^"]+)",pid=(\d+)`)

// wantLoopbackOnly checks every port that this test and all that it started listen on at this moment.
// The named programs must be among the listeners.
func wantLoopbackOnly(t *testing.T, programs ...string) {
	listing, err := exec.Command("ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp", "--processes").Output()
	succeed(t, err)
	ports := map[string]int{}
	for socket := range strings.Lines(string(listing)) {
		owner := socketOwner.FindStringSubmatch(socket)
		if owner == nil {
			continue
		}
		if inherited, _ := os.ReadFile("/proc/" + owner[2] + "/environ"); !bytes.Contains(inherited, []byte(binaryVariable+"=")) {
			continue
		}
		ports[owner[1]]++
		if address, err := netip.ParseAddrPort(strings.Fields(socket)[4]); err != nil || !address.Addr().IsLoopback() {
			t.Errorf("listening beyond loopback: %s", socket)
		}
	}
	t.Log("ports by program:", ports)
	for _, program := range programs {
		if ports[program] == 0 {
			t.Errorf("%s is not among the listeners", program)
		}
	}
}

// workers is a command that starts worker processes and records their ids.
type workers struct{ dir string }

// newWorkers returns workers that run a line of shell, in another folder than the launcher's.
func newWorkers(t *testing.T, line string) workers {
	w := workers{t.TempDir()}
	script := fmt.Sprintf("#!/bin/sh\necho $$ >>'%s/pids'\ncd /\n%s\n", w.dir, line)
	succeed(t, os.WriteFile(filepath.Join(w.dir, "worker"), []byte(script), 0o755))
	return w
}

func winnowWorkers(t *testing.T) workers {
	return newWorkers(t, fmt.Sprintf(`exec '%s' "$@"`, os.Getenv(binaryVariable)))
}

// removeBootCopies removes, when the test ends, the copies of the binary that Beam's boot program made during it.
// The program puts them in /tmp whatever it is told, and leaves them to go with its container.
func removeBootCopies(t *testing.T) {
	const pattern = "/tmp/bin[0-9]*/worker"
	binary, err := os.Stat(os.Getenv(binaryVariable))
	succeed(t, err)
	earlier, _ := filepath.Glob(pattern)
	t.Cleanup(func() {
		copies, _ := filepath.Glob(pattern)
		for _, path := range copies {
			if copied, err := os.Stat(path); err == nil && copied.Size() == binary.Size() && !slices.Contains(earlier, path) {
				succeed(t, errors.Join(os.Remove(path), os.Remove(filepath.Dir(path))))
			}
		}
	})
}

// alive returns the ids of the worker processes that are running.
func (w workers) alive() (pids []int) {
	recorded, _ := os.ReadFile(filepath.Join(w.dir, "pids"))
	for pid := range strings.FieldsSeq(string(recorded)) {
		if commandLine, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.Contains(string(commandLine), "--provision_endpoint") {
			number, _ := strconv.Atoi(pid)
			pids = append(pids, number)
		}
	}
	return pids
}

// settings returns the runners section of a project whose work is done by w, with more keys for the engine.
func (e engine) settings(t *testing.T, w workers, more ...string) string {
	variables := []string{fmt.Sprintf("%s: %q", blob.CacheDirVariable, t.TempDir())}
	for name := range testenv.Loopback {
		variables = append(variables, fmt.Sprintf("%s: %q", name, os.Getenv(name)))
	}
	for _, name := range []string{blobtest.GCSVariable, blobtest.S3Variable} {
		variables = append(variables, fmt.Sprintf("%s: %q", name, os.Getenv(name)))
	}
	return e.loopbackSettings(append(more, fmt.Sprintf("command: %q", filepath.Join(w.dir, "worker")), "env: {"+strings.Join(variables, ", ")+"}")...)
}

func (e engine) loopbackSettings(more ...string) string {
	return fmt.Sprintf("runners:\n  %s:\n    %s\n", e.name, strings.Join(append(more, fmt.Sprintf("endpoint: localhost:%d", e.port)), "\n    "))
}

// gate stands in front of an object store, and can hold a job in the middle of writing its results.
type gate struct {
	passed  atomic.Bool
	holding atomic.Int64
	opened  chan struct{}
	open    func()
}

// newGate holds the uploads whose names contain marker, except for the first.
func newGate(t *testing.T, variable, marker string) *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	target, err := url.Parse(os.Getenv(variable))
	succeed(t, err)
	store := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upload := r.Method == http.MethodPut || r.Method == http.MethodPost
		if upload && strings.Contains(r.URL.Path+r.URL.Query().Get("name"), marker) && g.passed.Swap(true) {
			body, _ := io.ReadAll(r.Body) // Only then does the server notice a client that goes away.
			r.Body = io.NopCloser(bytes.NewReader(body))
			g.holding.Add(1)
			defer g.holding.Add(-1)
			select {
			case <-g.opened:
			case <-r.Context().Done():
				return
			}
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(g.open)
	t.Setenv(variable, server.URL)
	return g
}

func (g *gate) await(t *testing.T) {
	eventually(t, "a worker is uploading", func() bool { return g.holding.Load() > 0 })
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// emptyStore returns the URL of a server that has no objects.
func emptyStore(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) }))
	t.Cleanup(server.Close)
	return server.URL
}
