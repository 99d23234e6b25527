package pipelines

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/apache/beam/sdks/v2/go/container/tools"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"

	"github.com/winnow-project/winnow/transforms"
)

// Worker is a process that a runner started to work on one job. A runner that starts Winnow itself gives
// ProvisionEndpoint. Beam's boot program, in a container, gives the other endpoints and sets variables.
type Worker struct {
	ID                string
	ProvisionEndpoint string
	LoggingEndpoint   string
	ControlEndpoint   string
}

// Serve runs the job's DoFns until the runner hangs up.
func (w Worker) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(grpcx.WriteWorkerID(ctx, w.ID))
	defer stop()
	provide := w.fromBoot
	if w.ProvisionEndpoint != "" {
		provide = w.fromRunner
	}
	var settings harness.Options
	encoded, err := provide(ctx, &settings)
	if err != nil {
		return err
	}
	var options runtime.RawOptionsWrapper
	if err := json.Unmarshal(encoded, &options); err != nil {
		return fmt.Errorf("read the job's options: %w", err)
	}
	runtime.GlobalOptions.Import(options.Options)
	if url := options.Options.Options[ticketOption]; url != "" {
		// A worker that just exited would be reported as a lost connection; failing its tasks tells the user why.
		if ticket, err := openTicket(ctx, url); err != nil {
			transforms.Halt(err)
		} else {
			go func() { transforms.Halt(awaitRevocation(ctx, ticket)) }()
		}
	}
	initBeam()
	return harness.MainWithOptions(ctx, w.LoggingEndpoint, w.ControlEndpoint, settings)
}

func (w *Worker) fromRunner(ctx context.Context, settings *harness.Options) (options []byte, err error) {
	info, err := tools.ProvisionInfo(ctx, w.ProvisionEndpoint)
	if err != nil {
		return nil, err
	}
	w.LoggingEndpoint = cmp.Or(info.GetLoggingEndpoint().GetUrl(), w.LoggingEndpoint)
	w.ControlEndpoint = cmp.Or(info.GetControlEndpoint().GetUrl(), w.ControlEndpoint)
	settings.StatusEndpoint, settings.RunnerCapabilities = info.GetStatusEndpoint().GetUrl(), info.GetRunnerCapabilities()
	return info.GetPipelineOptions().MarshalJSON()
}

func (w *Worker) fromBoot(_ context.Context, settings *harness.Options) (options []byte, err error) {
	settings.StatusEndpoint, settings.RunnerCapabilities = os.Getenv("STATUS_ENDPOINT"), strings.Fields(os.Getenv("RUNNER_CAPABILITIES"))
	path := os.Getenv("PIPELINE_OPTIONS_FILE")
	if path == "" {
		return nil, fmt.Errorf("worker %q has neither --provision_endpoint nor PIPELINE_OPTIONS_FILE: only a Beam runner starts workers", w.ID)
	}
	return os.ReadFile(path)
}
