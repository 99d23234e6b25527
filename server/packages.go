package server

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema/config"
)

// packages holds the open package of each index.
type packages struct {
	byName sync.Map // Of *packageSlot.
}

// packageSlot swaps one index's versions. A version stays open until its last query ends.
type packageSlot struct {
	opening sync.Mutex // Keeps an older version from replacing a newer one.
	out     string     // Where current came from, guarded by opening.

	mutex   sync.Mutex
	current *sharedPackage
}

type sharedPackage struct {
	*index.Package
	users    atomic.Int32
	replaced chan struct{} // Closed when it stops being the current one.
}

func (p *sharedPackage) release() {
	if p != nil && p.users.Add(-1) == 0 {
		_ = p.Close() // It was only read.
	}
}

func (p *packages) slot(name string) *packageSlot {
	entry, found := p.byName.Load(name)
	if !found {
		entry, _ = p.byName.LoadOrStore(name, &packageSlot{})
	}
	slot, _ := entry.(*packageSlot)
	return slot
}

func (p *packages) closeAll() {
	for _, entry := range p.byName.Range {
		slot, _ := entry.(*packageSlot)
		slot.replace(nil)
	}
}

// acquire returns nil if no version is open.
func (s *packageSlot) acquire() *sharedPackage {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.current != nil {
		s.current.users.Add(1)
	}
	return s.current
}

func (s *packageSlot) replace(next *sharedPackage) {
	s.mutex.Lock()
	old := s.current
	s.current = next
	s.mutex.Unlock()
	if old != nil {
		close(old.replaced)
	}
	old.release()
}

// refresh opens the version that is published now. If that fails, the open one stays.
func (s *packageSlot) refresh(ctx context.Context, p *project.Project, name string) (err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	open := s.acquire()
	defer open.release()
	next, out := &sharedPackage{replaced: make(chan struct{})}, p.Config.Indexes[name].Out
	if open != nil && out == s.out {
		next.Package, err = open.Reopen()
	} else {
		next.Package, err = p.Indexes.Open(ctx, name, "")
	}
	if err != nil {
		return err
	}
	next.users.Store(1)
	s.out = out
	s.replace(next)
	return nil
}

// WithPackage calls use with the newest package of an index, which stays open until it returns.
func (s *Server) WithPackage(ctx context.Context, name string, use func(*index.Package) error) error {
	open, err := s.acquirePackage(ctx, name)
	if err != nil {
		return err
	}
	defer open.release()
	return use(open.Package)
}

func (s *Server) acquirePackage(ctx context.Context, name string) (*sharedPackage, error) {
	p := s.Project()
	if _, err := config.Lookup("index", p.Config.Indexes, name); err != nil {
		return nil, WithStatus(http.StatusNotFound, err)
	}
	slot := s.packages.slot(name)
	for {
		if open := slot.acquire(); open != nil {
			return open, nil
		}
		if err := slot.refresh(ctx, p, name); err != nil {
			return nil, err
		}
	}
}
