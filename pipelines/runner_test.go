package pipelines

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema/config"
)

func tinyGraph(s beam.Scope) { beam.Create(s, "element") }

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func TestRunnerCheck(t *testing.T) {
	flink := func(settings config.JobServer) Runner {
		return Runner{Name: "flink", Settings: config.Runners{Flink: settings}}
	}
	mounted := flink(config.JobServer{Command: "winnow", Shared: []string{"/mnt/data"}})
	for name, c := range map[string]struct {
		runner Runner
		urls   []string
		want   []string
	}{
		"local runner":           {Runner{}, []string{"/anywhere"}, nil},
		"work in this process":   {flink(config.JobServer{}), []string{"/anywhere"}, nil},
		"shared and remote":      {mounted, []string{"/mnt/data", "file:///mnt/data/a/b", "gs://bucket/x", "s3://bucket"}, nil},
		"unshared":               {mounted, []string{"gs://bucket", "/home/x"}, []string{"/home/x is a local path", "runners.flink.shared"}},
		"similar name":           {mounted, []string{"/mnt/database"}, []string{"/mnt/database is a local path"}},
		"climbs out":             {mounted, []string{"/mnt/data/../other"}, []string{"is a local path"}},
		"misspelt":               {Runner{Name: "flnk"}, nil, []string{"flnk", "flink"}},
		"negative workers":       {Runner{Workers: -1}, nil, []string{"-1"}},
		"endpoint is a URL":      {flink(config.JobServer{Endpoint: "http://host:8099"}), nil, []string{"HOST:PORT"}},
		"far server, no workers": {flink(config.JobServer{Endpoint: "jobs.example:8099"}), nil, []string{"command, image or pool"}},
		"two kinds of worker":    {flink(config.JobServer{Command: "winnow", Image: "winnow"}), nil, []string{"only one"}},
		"not a binary":           {flink(config.JobServer{Image: "winnow", WorkerBinary: "runner.go"}), nil, []string{"not a Linux executable"}},
		"dataflow, nothing set": {Runner{Name: "dataflow"}, []string{"/home/x"},
			[]string{"project is missing", "region is missing", "staging is missing", "image is missing", "/home/x is a local path"}},
		"dataflow, wrong places": {Runner{Name: "dataflow", Settings: config.Runners{Dataflow: config.Dataflow{Staging: "s3://b", WorkerBinary: "/absent"}}}, nil,
			[]string{"s3://b is not a gs:// folder", "worker_binary", "/absent"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.runner.Check(c.urls...)
			if c.want == nil && err != nil {
				t.Error(err)
			}
			wantMessage(t, err, c.want...)
		})
	}
}

func TestNoJobServer(t *testing.T) {
	out := t.TempDir()
	endpoint := "127.0.0.1:" + strconv.Itoa(testenv.FreePorts(t, 1)[0])
	runner := Runner{Name: "spark", Settings: config.Runners{Spark: config.JobServer{Endpoint: endpoint, Command: "winnow", Shared: []string{out}}}}
	wantMessage(t, Run(t.Context(), runner, tinyGraph, out), "no spark job server answers at "+endpoint, "scripts/cluster spark")
	if left, err := os.ReadDir(filepath.Join(out, ticketDir)); err != nil || len(left) > 0 {
		t.Errorf("the job left tickets %v (%v)", left, err)
	}
}

func TestLocalRunnersLeaveNoTemporaryFile(t *testing.T) {
	if testing.Short() {
		t.Skip("under the race detector, this would test Prism's own goroutines")
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for _, name := range []string{"direct", "prism"} {
		err := Run(t.Context(), Runner{Name: name}, tinyGraph)
		if left, _ := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Errorf("%s left %v (%v)", name, left, err)
		}
	}
}

func TestTicket(t *testing.T) {
	options, revoke, err := issueTicket(t.Context(), "job", []string{t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	url := options[ticketOption]
	ticket, err := openTicket(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	waiting, stop := context.WithTimeout(t.Context(), ticketPoll*3/2)
	defer stop()
	if err := awaitRevocation(waiting, ticket); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a valid ticket stopped its worker: %v", err)
	}

	if err := os.WriteFile(url, []byte("99.0.0"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = openTicket(t.Context(), url)
	wantMessage(t, err, version.Release, "99.0.0")

	revoke()
	wantMessage(t, awaitRevocation(t.Context(), ticket), "cancelled")
	_, err = openTicket(t.Context(), url)
	wantMessage(t, err, "does not see "+url)
}

// A process starts Beam once, so this needs one of its own.
func TestRunningAPipelineLeavesTheProgramsLoggersAlone(t *testing.T) {
	if os.Getenv("WINNOW_TEST_CHILD") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "WINNOW_TEST_CHILD=1")
		if said, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, said)
		}
		return
	}
	var logged strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	err := Run(t.Context(), Runner{}, tinyGraph)
	slog.Info("structured")
	log.Print("plain")
	if err != nil || !strings.Contains(logged.String(), "msg=structured") || !strings.Contains(logged.String(), "msg=plain") {
		t.Errorf("the program's logger got %q (%v)", logged.String(), err)
	}
}
