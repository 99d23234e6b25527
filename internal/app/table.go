package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/patch"
	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/rocksdb"
	"github.com/winnow-project/winnow/table/store/socket"
)

const (
	ownerPollInterval = 20 * time.Millisecond
	// Most owners are short commands, which are not worth a notice.
	ownerNoticeDelay = 300 * time.Millisecond
)

// sharedTable is a table for as long as something in this process uses it.
type sharedTable struct {
	lock  chan struct{} // guards the rest; a waiter can give up on it
	users int
	store store.Store
	table *table.Table
}

// WithTable is how commands reach a table. It shares the one that this process has open, or else
// goes through the socket that the store's owner offers, or else waits to become the owner.
func (a *App) WithTable(ctx context.Context, name string, use func(*table.Table) error) (err error) {
	shared, err := a.acquireTable(ctx, name, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.release()) }()
	return use(shared.table)
}

// HoldTable is for a process that keeps running. Until release is called, it owns the table's
// store, offers that to other commands, and trims the change log. Hold a table only once at a time.
func (a *App) HoldTable(ctx context.Context, name string) (_ *table.Table, release func() error, err error) {
	shared, err := a.acquireTable(ctx, name, true)
	if err != nil {
		return nil, nil, err
	}
	withdraw := func() error { return nil }
	if owned, embedded := shared.store.(*rocksdb.Store); embedded {
		server, err := socket.Offer(a.socketDir(name), owned)
		if err != nil {
			return nil, nil, errors.Join(err, shared.release())
		}
		withdraw = server.Close
	}
	held, stop := context.WithCancel(context.WithoutCancel(ctx))
	var trimming sync.WaitGroup
	trimming.Go(func() { a.keepTrimming(held, shared.table) })
	return shared.table, sync.OnceValue(func() error {
		stop()
		trimming.Wait()
		return errors.Join(withdraw(), shared.release())
	}), nil
}

func (a *App) tableDir(name string) string  { return a.Project.StatePath("tables", name) }
func (a *App) socketDir(name string) string { return filepath.Join(a.tableDir(name), "owner") }

func (a *App) acquireTable(ctx context.Context, name string, own bool) (*sharedTable, error) {
	if _, declared := a.Project.Tables[name]; !declared {
		_, err := a.Schema(ctx, name) // which names the nearest table
		return nil, err
	}
	entry, _ := a.tables.LoadOrStore(name, &sharedTable{lock: make(chan struct{}, 1)})
	shared, _ := entry.(*sharedTable)
	select {
	case shared.lock <- struct{}{}:
		defer func() { <-shared.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if shared.users == 0 {
		if err := a.openTable(ctx, name, own, shared); err != nil {
			return nil, err
		}
	} else if _, remote := shared.store.(*socket.Client); remote && own {
		return nil, fmt.Errorf("table %s is held by another process", name)
	}
	shared.users++
	return shared, nil
}

func (s *sharedTable) release() error {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	if s.users--; s.users > 0 {
		return nil
	}
	return s.store.Close()
}

func (a *App) openTable(ctx context.Context, name string, own bool, shared *sharedTable) error {
	described, err := a.Schema(ctx, name)
	if err != nil {
		return err
	}
	if shared.store, err = a.openStore(ctx, name, own); err != nil {
		return err
	}
	shared.table, err = table.Open(ctx, shared.store, described, patch.Options{Location: a.Project.Location})
	if _, changed := errors.AsType[*table.SchemaError](err); changed {
		remedy := "remove " + a.tableDir(name)
		if a.Project.Tables[name].Kvrocks != nil {
			remedy = "choose a new kvrocks.name"
		}
		err = fmt.Errorf("%w\nUndo that change. To keep it, %s and load the table again; "+
			"under the old schema, `winnow table scan %s` prints its rows in a form that loads", err, remedy, name)
	}
	if err != nil {
		return errors.Join(err, shared.store.Close())
	}
	return nil
}

// openStore returns a networked store, or the embedded one or, unless this process must own that, its owner's offer.
func (a *App) openStore(ctx context.Context, name string, own bool) (store.Store, error) {
	if a.Project.Tables[name].Kvrocks != nil {
		return a.openKvrocks(ctx, name)
	}
	notice := time.After(ownerNoticeDelay)
	for {
		owned, err := rocksdb.Open(a.tableDir(name))
		if err == nil {
			return owned, nil
		}
		if !errors.Is(err, rocksdb.ErrLocked) {
			return nil, err
		}
		if !own {
			client, err := socket.Dial(ctx, a.socketDir(name))
			if err == nil {
				return client, nil
			}
			if !errors.Is(err, socket.ErrNotOffered) {
				return nil, fmt.Errorf("table %s: %w", name, err)
			}
		}
		select {
		case <-notice:
			a.Report.Notice("Waiting for another Winnow process to finish with table %s.", name)
		case <-time.After(ownerPollInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
