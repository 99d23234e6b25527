package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/winnow-project/winnow/pipelines"
)

// addRunnerFlags gives a pipeline command the flags that fill runner.
func addRunnerFlags(command *cobra.Command, runner *pipelines.Runner) {
	command.Flags().StringVar(&runner.Name, "runner", pipelines.RunnerNames[0], "where the pipeline runs: "+strings.Join(pipelines.RunnerNames, ", "))
	command.Flags().IntVar(&runner.Workers, "workers", 0, "how many pieces to work on at once (default: one per core); on Dataflow, how many machines")
	_ = command.RegisterFlagCompletionFunc("runner", cobra.FixedCompletions(pipelines.RunnerNames, cobra.ShellCompDirectiveNoFileComp))
}

// startedByRunner recognizes the command lines with which Beam's boot program, and Flink or Spark, start a worker,
// and that of a worker pool.
func startedByRunner(args []string) bool {
	return len(args) > 0 && (args[0] == "--worker=true" || strings.HasPrefix(args[0], "--id=") || strings.HasPrefix(args[0], "--worker_pool"))
}

func runWorker(ctx context.Context, args []string) int {
	var worker pipelines.Worker
	flags := pflag.NewFlagSet("worker", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVar(&worker.ID, "id", "", "")
	flags.StringVar(&worker.ProvisionEndpoint, "provision_endpoint", "", "")
	flags.StringVar(&worker.LoggingEndpoint, "logging_endpoint", "", "")
	flags.StringVar(&worker.ControlEndpoint, "control_endpoint", "", "")
	isPool, address := flags.Bool("worker_pool", false, ""), flags.String("listen", "localhost:50000", "")
	err := flags.Parse(args)
	if err == nil && *isPool {
		err = servePool(ctx, *address)
	} else if err == nil {
		err = worker.Serve(ctx)
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "winnow worker:", err)
		return exitFailure
	}
	return 0
}

func servePool(ctx context.Context, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "The worker pool listens on", listener.Addr())
	return pipelines.ServePool(ctx, listener, os.Stderr)
}
