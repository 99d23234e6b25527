package transforms

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// TaskCounters is the namespace of the Beam counters of tasks, one for each worker process.
const TaskCounters = "winnow.tasks"

var halted, halt = context.WithCancelCause(context.Background())

// Halt cancels this process's running tasks, and fails all later ones with cause.
// It is for worker processes, which serve one job.
func Halt(cause error) { halt(cause) }

var taskCounter = sync.OnceValue(func() beam.Counter {
	host, _ := os.Hostname()
	return beam.NewCounter(TaskCounters, fmt.Sprintf("%s-%d", host, os.Getpid()))
})

func countTask(ctx context.Context) { taskCounter().Inc(ctx, 1) }
