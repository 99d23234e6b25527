package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/table"
)

const projectPollInterval = 250 * time.Millisecond

// project is what the server holds on behalf of the current App.
type project struct {
	mutex    sync.Mutex // Serializes opening, reloading and closing.
	stamp    string     // Of the files as they were last read, whether or not they were good.
	settings string     // The App's TableSettings, or "" while its tables are not held.
	release  func() error
	loops    atomic.Pointer[[]app.Loop] // Those that are running. Nil while the tables are not held.

	// swap is held for reading by requests that use a table, and so makes them wait out a reload.
	swap sync.RWMutex
}

// App returns the project as it was last loaded without error. Take it once for each piece of work.
func (s *Server) App() *app.App { return s.app.Load() }

func (s *Server) openProject(ctx context.Context) error {
	s.project.mutex.Lock()
	defer s.project.mutex.Unlock()
	a := s.App()
	settings, err := a.TableSettings()
	if err != nil {
		return err
	}
	// The stamp stays empty, since the file may have changed after it was read.
	return s.hold(ctx, a, settings)
}

func (s *Server) closeProject() error {
	s.project.mutex.Lock()
	defer s.project.mutex.Unlock()
	err := s.letGo()
	s.packages.closeAll()
	return err
}

// hold takes a's tables and starts the jobs that use them.
func (s *Server) hold(ctx context.Context, a *app.App, settings string) error {
	var releases []func() error
	releaseTables := func() (err error) {
		for _, release := range releases {
			err = errors.Join(err, release())
		}
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.Project.Tables)) {
		_, release, err := a.HoldTable(ctx, name)
		if err != nil {
			return errors.Join(err, releaseTables())
		}
		releases = append(releases, release)
	}
	s.app.Store(a)

	held, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	var loops []app.Loop
	for _, list := range s.listLoops {
		loops = append(loops, list(a)...)
	}
	for _, loop := range loops {
		running.Go(func() { s.keepRunning(held, job{loop.Name, loop.Run}) })
	}
	s.project.loops.Store(&loops)
	s.project.settings = settings
	s.project.release = func() error {
		stop()
		running.Wait()
		return releaseTables()
	}
	return nil
}

func (s *Server) letGo() error {
	release := s.project.release
	s.project.settings, s.project.release = "", nil
	s.project.loops.Store(nil)
	if release == nil {
		return nil
	}
	return release()
}

// Reload reads the project again now, rather than within a quarter of a second. If it has a
// mistake, the last good one stays in use.
func (s *Server) Reload(ctx context.Context) error {
	s.project.mutex.Lock()
	defer s.project.mutex.Unlock()
	select {
	case <-s.stopping:
		return nil
	default:
	}
	s.project.stamp = s.App().FileStamp()
	err := s.reload(ctx)
	if err != nil {
		s.setProblem(config.FileName, fmt.Errorf("the last good project stays in use: %w", err))
	} else {
		s.setProblem(config.FileName, nil)
	}
	if s.project.release == nil || ctx.Err() != nil {
		s.project.stamp = "" // Try again.
	}
	return err
}

func (s *Server) reload(ctx context.Context) error {
	current := s.App()
	next, err := current.Reopen()
	if err != nil {
		return err
	}
	settings, err := next.TableSettings()
	if err = errors.Join(err, next.Project.CheckServe()); err != nil {
		return err
	}
	if settings == s.project.settings {
		next.ShareTables(current)
		s.app.Store(next)
		return nil
	}
	// Opening a table as any other command would proves its schema while the old one is still held.
	for name := range next.Project.Tables {
		if err := next.WithTable(ctx, name, func(*table.Table) error { return nil }); err != nil {
			return err
		}
	}
	s.project.swap.Lock()
	defer s.project.swap.Unlock()
	return errors.Join(s.letGo(), s.hold(ctx, next, settings))
}

func (s *Server) watchProject(ctx context.Context) {
	for sleep(ctx, projectPollInterval) {
		s.project.mutex.Lock()
		changed := s.project.stamp != s.App().FileStamp()
		s.project.mutex.Unlock()
		if changed {
			_ = s.Reload(ctx) // It reports its failure.
		}
	}
}
