package transforms

import (
	"sync"

	"github.com/winnow-project/winnow/progress"
)

var watchers sync.Map // Job id to progress.Task.

// Watch sends task the progress that DoFns in this process make on a job, until stop is called.
func Watch(job string, task progress.Task) (stop func()) {
	watchers.Store(job, task)
	return func() {
		watchers.Delete(job)
		task.Done()
	}
}

// taskOf returns where a DoFn reports its progress on a job.
func taskOf(job string) progress.Task {
	if task, ok := watchers.Load(job); ok {
		return task.(progress.Task)
	}
	return progress.Discard{}
}
