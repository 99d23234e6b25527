package main

import (
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/pipelines"
)

// addRunnerFlags gives a pipeline command the flags that fill runner.
func addRunnerFlags(command *cobra.Command, runner *pipelines.Runner) {
	command.Flags().StringVar(&runner.Name, "runner", "direct", "where the pipeline runs: direct or prism")
	command.Flags().IntVar(&runner.Workers, "workers", 0, "how many pieces to work on at once (default: one per core)")
}
