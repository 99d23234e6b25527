// Package pipelines holds Winnow's whole Beam graphs, and runs them on a chosen runner.
package pipelines

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"log/slog"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // The only local runner that opens no port.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/transforms"
)

// Runner says where a pipeline runs. The zero value is the direct runner with a worker per core.
type Runner struct {
	Name string
	// Workers is how many tasks run at once on a local runner, Flink's parallelism, or the number of machines on Dataflow.
	Workers int

	// Settings is the project's runners section.
	Settings config.Runners
	// Report hears of a remote job's progress. It may be nil.
	Report progress.Reporter
}

// RunnerNames lists the runners, the default first.
var RunnerNames = []string{"direct", "prism", "flink", "spark", "dataflow"}

// IsLocal reports whether the workers are in this process.
func (r Runner) IsLocal() bool { return r.Name == "" || r.Name == "direct" || r.Name == "prism" }

// engine is a kind of runner with its settings.
type engine interface {
	check(urls []string) error
	run(ctx context.Context, pipeline *beam.Pipeline, urls []string) error
}

func (r Runner) engine() (engine, error) {
	if r.Report == nil {
		r.Report = progress.Discard{}
	}
	switch name := cmp.Or(r.Name, RunnerNames[0]); name {
	case "direct":
		return directEngine{}, nil
	case "prism":
		return prismEngine{}, nil
	case "flink":
		return jobServer{r, r.Settings.Flink, "localhost:8099"}, nil
	case "spark":
		return jobServer{r, r.Settings.Spark, "localhost:8199"}, nil
	case "dataflow":
		return dataflowService{r, r.Settings.Dataflow}, nil
	default:
		return nil, suggest.Unknown("runner", name, RunnerNames)
	}
}

// Check fails if the runner's settings are incomplete, or its workers could not reach urls. It contacts nothing.
func (r Runner) Check(urls ...string) error {
	if r.Workers < 0 {
		return fmt.Errorf("the number of workers cannot be %d", r.Workers)
	}
	engine, err := r.engine()
	if err != nil {
		return err
	}
	return engine.check(urls)
}

// initBeam undoes what Beam's Init does to the program's loggers.
var initBeam = sync.OnceFunc(func() {
	if beam.Initialized() {
		return
	}
	structured, output, flags := slog.Default(), log.Writer(), log.Flags()
	beam.Init()
	slog.SetDefault(structured)
	log.SetOutput(output)
	log.SetFlags(flags)
})

// Run builds a pipeline and runs it to its end, or cancels it when ctx is done. urls are the folders and
// files that its DoFns use, starting with the folder that they write to.
func Run(ctx context.Context, runner Runner, build func(beam.Scope), urls ...string) error {
	engine, err := runner.engine()
	if err = cmp.Or(err, runner.Check(urls...)); err != nil {
		return err
	}
	initBeam()
	if runner.Workers > 0 {
		transforms.SetWorkers(runner.Workers)
	}
	pipeline, scope := beam.NewPipelineWithRoot()
	build(scope)
	err = engine.run(ctx, pipeline, urls)
	return cmp.Or(ctx.Err(), transforms.Cause(err))
}

// inProcess is embedded by the engines that work inside this process, and so can reach whatever it can.
type inProcess struct{}

func (inProcess) check([]string) error { return nil }

type directEngine struct{ inProcess }

func (directEngine) run(ctx context.Context, pipeline *beam.Pipeline, _ []string) error {
	_, err := beam.Run(ctx, "direct", pipeline)
	return err
}

// prismEngine uses Prism as a job server, since Beam's own client leaves a temporary file behind for each job.
type prismEngine struct{ inProcess }

// prismClient starts Prism, which cannot be stopped.
var prismClient = sync.OnceValues(func() (jobpb.JobServiceClient, error) {
	return prism.CreateJobServer(context.Background(), prism.Options{})
})

func (prismEngine) run(ctx context.Context, pipeline *beam.Pipeline, _ []string) error {
	client, err := prismClient()
	if err != nil {
		return err
	}
	return jobServer{Runner: Runner{Name: "prism", Report: progress.Discard{}}, defaultEndpoint: "localhost"}.runThrough(ctx, client, pipeline, nil)
}
