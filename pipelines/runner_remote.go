package pipelines

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/transforms"
)

// requestLimit bounds the requests that must go through even after Ctrl-C: submitting a job, whose id is
// needed to cancel it, and cancelling it.
const requestLimit = time.Minute

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), requestLimit)
}

func newJobName() string { return "winnow-" + publish.NewID() }

// firstUnshared returns the first of urls that is a local path outside all shared folders.
func firstUnshared(urls, shared []string) (string, bool) {
	for _, url := range urls {
		inside := func(folder string) bool {
			relative, err := filepath.Rel(folder, strings.TrimPrefix(url, "file://"))
			return err == nil && filepath.IsLocal(relative)
		}
		if !blob.IsRemote(url) && !slices.ContainsFunc(shared, inside) {
			return url, true
		}
	}
	return "", false
}

// workerBinary returns the executable to send with a job: the configured one, or else this one.
// processor is the workers', and advice says how to change that.
func workerBinary(section config.Path, configured, processor, advice string) (path string, err error) {
	if path = configured; path == "" {
		if path, err = os.Executable(); err != nil {
			return "", err
		}
	}
	binary, err := elf.Open(path)
	if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
		return "", section.Key("worker_binary").Errorf("%v", err)
	} else if err != nil {
		return "", section.Key("worker_binary").Errorf("%s is not a Linux executable: name a Linux build of this release of Winnow", path)
	}
	if err := binary.Close(); err != nil {
		return "", err
	}
	if binary.Machine != processors[processor] {
		return "", section.Errorf("%s is built for the processor %s, and the workers have %s: set worker_binary to a build of this release for %[3]s, or %s",
			path, processorName(binary.Machine), processor, advice)
	}
	return path, nil
}

// processors holds those that workers can have, by Go's names for them.
var processors = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

func processorName(machine elf.Machine) string {
	for name, known := range processors {
		if known == machine {
			return name
		}
	}
	return strings.TrimPrefix(machine.String(), "EM_")
}

// portableModel returns the graph in the form that every remote runner takes, with its workers' environment.
func portableModel(ctx context.Context, pipeline *beam.Pipeline, urn string, payload proto.Message) (*pipepb.Pipeline, error) {
	edges, _, err := pipeline.Build()
	if err != nil {
		return nil, err
	}
	environment, err := graphx.CreateEnvironment(ctx, graphx.URNEnvDocker, func(context.Context) string { return "" })
	if err != nil {
		return nil, err
	}
	environment.Urn = urn
	if environment.Payload, err = proto.Marshal(payload); err != nil {
		return nil, err
	}
	return graphx.Marshal(edges, &graphx.Options{Environment: environment})
}

// javaExceptions matches the class names that a JVM puts before its messages.
var javaExceptions = regexp.MustCompile(`\b[\w$]+\.[\w.$]+Exception: `)

// jobFailure makes one line of a failed job's messages: a DoFn's own error, or else the runner's last word.
func jobFailure(runner, job string, messages []string) error {
	last := "the runner gave no reason"
	for _, message := range messages {
		buried := errors.New(message)
		if cause := transforms.Cause(buried); !errors.Is(cause, buried) {
			return cause
		}
		last, _, _ = strings.Cut(strings.TrimSpace(message), "\n")
		last = javaExceptions.ReplaceAllString(last, "")
	}
	return fmt.Errorf("%s job %s failed: %s; a worker may have been killed or may not have started: see the cluster's logs, then run the command again", runner, job, last)
}

func cancelledElsewhere(runner, job string) error {
	return fmt.Errorf("%s job %s was stopped by someone else", runner, job)
}

func (r Runner) reportCancellation(job string, err error) {
	if err != nil {
		r.Report.Notice("%s: could not cancel job %s: %v", r.Name, job, err)
	} else {
		r.Report.Notice("%s: cancelled job %s", r.Name, job)
	}
}

// reportCounters tells the user a finished job's row counts, and how its stages spread over the workers.
func (r Runner) reportCounters(job string, model *pipepb.Pipeline, results *metrics.Results) {
	counts, tasks, processes := map[string]int64{}, map[string]int64{}, map[string]int{}
	for _, counter := range results.AllMetrics().Counters() {
		if counter.Namespace() == transforms.TaskCounters {
			step := cmp.Or(model.GetComponents().GetTransforms()[counter.Transform()].GetUniqueName(), counter.Transform())
			stage, _, _ := strings.Cut(step, "/")
			tasks[stage] += counter.Result()
			processes[stage]++
		} else if strings.HasPrefix(counter.Namespace(), "winnow") {
			counts[counter.Name()] += counter.Result()
		}
	}
	r.Report.Notice("%s: job %s finished", r.Name, job)
	for _, stage := range slices.Sorted(maps.Keys(tasks)) {
		r.Report.Notice("  %s: tasks %s, worker processes %d", stage, humanize.Comma(tasks[stage]), processes[stage])
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		r.Report.Notice("  %s: %s", name, humanize.Comma(counts[name]))
	}
}
