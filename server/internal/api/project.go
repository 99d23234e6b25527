package api

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	projectPollInterval = 250 * time.Millisecond
	// reloadRetryDelay is for a reload whose failure was not the files' fault, as on a full disk.
	reloadRetryDelay = 2 * time.Second
)

// loadedProject is what the server holds on behalf of the current Project.
type loadedProject struct {
	mutex    sync.Mutex // Serializes opening, reloading and closing.
	stamp    string     // Of the files as they were last read, whether or not they were good.
	failed   time.Time  // When they were last read, if that failed.
	settings string     // The Project's TableSettings.

	releaseTables func() error
	stopLoops     func()
	loops         atomic.Pointer[[]project.Loop] // Those that are running, or nil.

	// swap is held for reading by requests that use a table, and so makes them wait out a reload.
	swap sync.RWMutex
}

// Project returns the project as it was last loaded without error. Take it once for each piece of work.
func (s *Server) Project() *project.Project { return s.current.Load() }

func (s *Server) openProject(ctx context.Context) error {
	s.project.mutex.Lock()
	defer s.project.mutex.Unlock()
	p := s.Project()
	settings, err := p.TableSettings()
	if err != nil {
		return err
	}
	releaseTables, err := p.Tables.HoldAll(ctx, p.Tables.Names())
	if err != nil {
		return err
	}
	// The stamp stays empty, since the file may have changed after it was read.
	s.adopt(ctx, p, settings, releaseTables)
	return nil
}

func (s *Server) closeProject() error {
	s.project.mutex.Lock()
	defer s.project.mutex.Unlock()
	s.project.stopLoops()
	s.packages.closeAll()
	return s.project.releaseTables()
}

// adopt makes a, whose tables are held, the current Project, and starts its loops.
func (s *Server) adopt(ctx context.Context, p *project.Project, settings string, releaseTables func() error) {
	s.current.Store(p)
	var loops []project.Loop
	for _, list := range s.listLoops {
		loops = append(loops, list(p)...)
	}
	stop := s.background.Start(ctx, loops)
	s.project.loops.Store(&loops)
	s.project.settings = settings
	s.project.releaseTables = releaseTables
	s.project.stopLoops = func() {
		s.project.loops.Store(nil)
		stop()
	}
}

// Reload reads the project again now, rather than within a quarter of a second. If it has a
// mistake, the last good one stays in use.
func (s *Server) Reload(ctx context.Context) error {
	s.project.mutex.Lock()
	defer s.project.mutex.Unlock()
	if s.stopping.Err() != nil {
		return nil
	}
	s.project.stamp = s.Project().FileStamp()
	s.project.failed = time.Time{}
	if err := s.reload(ctx); err != nil {
		s.project.failed = time.Now()
		s.background.SetProblem(config.FileName, fmt.Errorf("the last good project stays in use: %w", err))
		return err
	}
	s.background.SetProblem(config.FileName, nil)
	return nil
}

func (s *Server) reload(ctx context.Context) error {
	current := s.Project()
	next, err := current.Reopen()
	if err != nil {
		return err
	}
	settings, err := next.TableSettings()
	if err = errors.Join(err, next.Config.CheckServe()); err != nil {
		return err
	}
	if settings == s.project.settings {
		next.ShareTables(current)
		s.current.Store(next)
		return nil
	}
	// The new project takes the stores before the old one lets go, so no command that is using one notices.
	releaseNext, err := next.Tables.HoldAll(ctx, next.Tables.Names())
	if err != nil {
		return err
	}
	releaseCurrent := s.project.releaseTables
	s.project.swap.Lock()
	s.project.stopLoops()
	s.adopt(ctx, next, settings, releaseNext)
	s.project.swap.Unlock()
	if err := releaseCurrent(); err != nil {
		s.report.Notice("A table that the project no longer has was not closed cleanly: %v", err)
	}
	return nil
}

func (s *Server) watchProject(ctx context.Context) error {
	for retry.Sleep(ctx, projectPollInterval) == nil {
		s.project.mutex.Lock()
		changed := s.project.stamp != s.Project().FileStamp()
		again := !s.project.failed.IsZero() && time.Since(s.project.failed) > reloadRetryDelay
		s.project.mutex.Unlock()
		if changed || again {
			_ = s.Reload(ctx) // It reports its failure.
		}
	}
	return nil
}
