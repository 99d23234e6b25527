package server

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/project"
)

// recoveryTime is how long a restarted job must last before its failure counts as over.
const recoveryTime = 3 * time.Second

var restartBackoff = retry.Backoff{First: 250 * time.Millisecond, Longest: 20 * time.Second}

type job struct {
	name string
	run  func(context.Context) error
}

// Go adds a job that runs until the server stops. One that fails is reported, shown by /v1/status,
// and started again after a growing delay. One that returns nil is finished.
func (s *Server) Go(name string, run func(ctx context.Context) error) {
	s.jobs = append(s.jobs, job{name, run})
}

// AddLoops adds to the project's own loops. All are cancelled, listed again and started anew when the
// project changes in anything but tags, audiences, funnels and retention.
func (s *Server) AddLoops(list func(*project.Project) []project.Loop) {
	s.listLoops = append(s.listLoops, list)
}

func (s *Server) keepRunning(ctx context.Context, j job) {
	defer s.setProblem(j.name, nil)
	for failures := 1; ; failures++ {
		started := time.Now()
		recovered := time.AfterFunc(recoveryTime, func() { s.setProblem(j.name, nil) })
		err := j.run(ctx)
		recovered.Stop()
		if err == nil || ctx.Err() != nil {
			return
		}
		s.metrics.jobFailures.WithLabelValues(j.name).Inc()
		s.setProblem(j.name, err)
		if time.Since(started) > restartBackoff.Longest {
			failures = 1
		}
		if retry.Sleep(ctx, restartBackoff.After(failures)) != nil {
			return
		}
	}
}

// problems holds what is going wrong in the background now, by the name of the work.
type problems struct {
	mutex  sync.Mutex
	byName map[string]string
}

// setProblem records a failure and reports it if it is news, or given nil clears one.
func (s *Server) setProblem(name string, err error) {
	p := &s.problems
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err == nil {
		delete(p.byName, name)
		return
	}
	if p.byName == nil {
		p.byName = map[string]string{}
	}
	if p.byName[name] != err.Error() {
		p.byName[name] = err.Error()
		s.report.Notice("%s: %v", name, err)
	}
}

// Problems returns the background work that is failing, with each cause. A project file that
// could not be loaded is under its name.
func (s *Server) Problems() map[string]string {
	s.problems.mutex.Lock()
	defer s.problems.mutex.Unlock()
	current := map[string]string{}
	maps.Copy(current, s.problems.byName)
	return current
}
