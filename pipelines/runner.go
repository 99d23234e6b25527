// Package pipelines holds Winnow's whole Beam graphs, and runs them on a chosen runner.
package pipelines

import (
	"cmp"
	"context"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamlog "github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // The only local runner that opens no port.
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/transforms"
)

// Runner says where a pipeline runs. The zero value is the direct runner with a worker per core.
type Runner struct {
	Name    string
	Workers int

	// Settings is the project's runners section.
	Settings config.Runners
	// Report hears of a remote job's progress. It may be nil.
	Report progress.Reporter
}

// Check fails if the runner is not ready for a job that reads or writes urls.
func (r Runner) Check(urls ...string) error {
	_, err := config.Lookup("runner", runners, cmp.Or(r.Name, "direct"))
	return err
}

var runners = map[string]bool{"direct": true, "prism": true}

type silentLogger struct{}

func (silentLogger) Log(context.Context, beamlog.Severity, int, string) {}

var initBeam = sync.OnceFunc(func() {
	beamlog.SetLogger(silentLogger{})
	beam.Init()
})

// Run builds a pipeline and runs it to its end. A runner reports a cancelled job as a success,
// so callers trust only what the pipeline published. urls are the folders and files that its DoFns read or write.
func Run(ctx context.Context, runner Runner, build func(beam.Scope), urls ...string) error {
	name := cmp.Or(runner.Name, "direct")
	if err := runner.Check(urls...); err != nil {
		return err
	}
	initBeam()
	if runner.Workers > 0 {
		transforms.SetWorkers(runner.Workers)
	}
	pipeline, scope := beam.NewPipelineWithRoot()
	build(scope)
	_, err := beam.Run(ctx, name, pipeline)
	return cmp.Or(ctx.Err(), transforms.Cause(err))
}
