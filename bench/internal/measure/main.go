package measure

import (
	"context"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Main is a benchmark's main function. It exits with 2 if parse refuses the command line, and with 1 if run fails.
// A signal cancels the context, and a second one kills.
func Main[B any](parse func() (B, error), run func(B, context.Context) error) {
	log.SetFlags(0)
	benchmark, err := parse()
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if err := run(benchmark, ctx); err != nil {
		log.Fatal(err)
	}
}

// Winnow returns a command of the binary that scripts/bench names, on a project.
func Winnow(ctx context.Context, project string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, os.Getenv("WINNOW"), append([]string{"-C", project}, args...)...)
}
