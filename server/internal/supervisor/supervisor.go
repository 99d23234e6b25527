// Package supervisor runs background work, starts again what fails, and knows what is failing now.
package supervisor

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

// recoveryTime is how long a restarted loop must last before its failure counts as over.
const recoveryTime = 3 * time.Second

var restartBackoff = retry.Backoff{First: 250 * time.Millisecond, Longest: 20 * time.Second}

// Supervisor is safe for concurrent use.
type Supervisor struct {
	report progress.Reporter
	failed func(name string)

	mutex    sync.Mutex
	problems map[string]string
}

// New returns a supervisor that reports each new problem, and calls failed at every failure.
func New(report progress.Reporter, failed func(name string)) *Supervisor {
	return &Supervisor{report: report, failed: failed, problems: map[string]string{}}
}

// Start runs loops until stop is called, which waits for them. The end of ctx does not stop them.
func (s *Supervisor) Start(ctx context.Context, loops []project.Loop) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { s.keepRunning(ctx, loop) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *Supervisor) keepRunning(ctx context.Context, loop project.Loop) {
	defer s.SetProblem(loop.Name, nil)
	for failures := 1; ; failures++ {
		started := time.Now()
		recovered := time.AfterFunc(recoveryTime, func() { s.SetProblem(loop.Name, nil) })
		err := loop.Run(ctx)
		recovered.Stop()
		if err == nil || ctx.Err() != nil {
			return
		}
		s.Fail(loop.Name, err)
		if time.Since(started) > restartBackoff.Longest {
			failures = 1
		}
		if retry.Sleep(ctx, restartBackoff.After(failures)) != nil {
			return
		}
	}
}

// Fail counts a failure of some work, and makes it that work's problem.
func (s *Supervisor) Fail(name string, err error) {
	s.failed(name)
	s.SetProblem(name, err)
}

// SetProblem records a problem and reports it if it is news, or given nil clears one.
func (s *Supervisor) SetProblem(name string, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err == nil {
		delete(s.problems, name)
	} else if s.problems[name] != err.Error() {
		s.problems[name] = err.Error()
		s.report.Notice("%s: %v", name, err)
	}
}

// Problems returns what is going wrong now, by name.
func (s *Supervisor) Problems() map[string]string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return maps.Clone(s.problems)
}
