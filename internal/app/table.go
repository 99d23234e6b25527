package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/winnow-project/winnow/schema"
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
	// commandGrace is how long a holder that is done waits for the commands that go through it.
	commandGrace = 15 * time.Second
)

// sharedTable is one App's way to a table.
type sharedTable struct {
	table shared[*table.Table]
	*sharedStore
}

// sharedStore outlives a reload of the project, so that the commands that use its offer are not cut off.
type sharedStore struct {
	store shared[store.Store]
	offer shared[*socket.Server]
}

// WithTable is how commands reach a table. It shares the one that this process has open, or else
// goes through the socket that the store's owner offers, or else waits to become the owner.
func (a *App) WithTable(ctx context.Context, name string, use func(*table.Table) error) (err error) {
	defer func() { err = a.nameSilentOwner(name, err) }()
	entry, err := a.sharedTable(ctx, name)
	if err != nil {
		return err
	}
	t, err := entry.table.acquire(ctx, a.tableOpener(name, entry, false))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, entry.table.release()) }()
	return use(t)
}

// HoldTable is for a process that keeps running. Until release is called, it owns the table's
// store, offers that to other commands, and trims the change log.
func (a *App) HoldTable(ctx context.Context, name string) (_ *table.Table, release func() error, err error) {
	entry, err := a.sharedTable(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	t, err := entry.table.acquire(ctx, a.tableOpener(name, entry, true))
	if err != nil {
		return nil, nil, err
	}
	if _, err := entry.offer.acquire(ctx, a.offerOpener(name, entry.store.value)); err != nil {
		return nil, nil, errors.Join(err, entry.table.release())
	}
	held, stop := context.WithCancel(context.WithoutCancel(ctx))
	var trimming sync.WaitGroup
	trimming.Go(func() { a.keepTrimming(held, t) })
	return t, sync.OnceValue(func() error {
		stop()
		trimming.Wait()
		return errors.Join(entry.offer.release(), entry.table.release())
	}), nil
}

// TableFault returns why a table cannot be written now, or nil.
func (a *App) TableFault(ctx context.Context, name string) error {
	entry, err := a.sharedTable(ctx, name)
	if err != nil {
		return err
	}
	return a.WithTable(ctx, name, func(t *table.Table) error {
		if owned, embedded := entry.store.value.(*rocksdb.Store); embedded {
			return owned.Fault()
		}
		_, _, err := t.LogBounds(ctx)
		return err
	})
}

func (a *App) tableDir(name string) string  { return a.Project.StatePath("tables", name) }
func (a *App) socketDir(name string) string { return filepath.Join(a.tableDir(name), "owner") }

func (a *App) sharedTable(ctx context.Context, name string) (*sharedTable, error) {
	if _, declared := a.Project.Tables[name]; !declared {
		_, err := a.Schema(ctx, name) // which names the nearest table
		return nil, err
	}
	found, known := a.tables.Load(name)
	if !known {
		found, _ = a.tables.LoadOrStore(name, &sharedTable{sharedStore: &sharedStore{}})
	}
	entry, _ := found.(*sharedTable)
	return entry, nil
}

func (a *App) offerOpener(name string, opened store.Store) opener[*socket.Server] {
	return func(context.Context) (*socket.Server, func() error, error) {
		switch opened := opened.(type) {
		case *socket.Client:
			return nil, nil, fmt.Errorf("table %s is held by another process", name)
		case *rocksdb.Store:
			server, err := socket.Offer(a.socketDir(name), opened)
			return server, func() error { return server.CloseAfter(commandGrace) }, err
		}
		return nil, func() error { return nil }, nil // Commands reach a networked store by themselves.
	}
}

func (a *App) tableOpener(name string, entry *sharedTable, own bool) opener[*table.Table] {
	return func(ctx context.Context) (*table.Table, func() error, error) {
		described, err := a.Schema(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		opened, err := entry.store.acquire(ctx, func(ctx context.Context) (store.Store, func() error, error) {
			opened, err := a.openStore(ctx, name, own)
			return opened, func() error { return opened.Close() }, err
		})
		if err != nil {
			return nil, nil, err
		}
		t, err := a.openTable(ctx, name, opened, described)
		if err != nil {
			return nil, nil, errors.Join(err, entry.store.release())
		}
		return t, entry.store.release, nil
	}
}

func (a *App) openTable(ctx context.Context, name string, opened store.Store, described *schema.Table) (*table.Table, error) {
	t, err := table.Open(ctx, opened, described, patch.Options{Location: a.Project.Location})
	if _, changed := errors.AsType[*table.SchemaError](err); changed {
		remedy := "remove " + a.tableDir(name)
		if a.Project.Tables[name].Kvrocks != nil {
			remedy = "choose a new kvrocks.name"
		}
		err = fmt.Errorf("%w\nUndo that change. To keep it, %s and load the table again; "+
			"under the old schema, `winnow table scan %s` prints its rows in a form that loads", err, remedy, name)
	}
	return t, err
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
			a.Report.Notice("Waiting for another Winnow process to finish with table %s (%s).", name, a.ownerOf(name))
		case <-time.After(ownerPollInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (a *App) ownerOf(name string) string {
	if pid := rocksdb.Owner(a.tableDir(name)); pid > 0 {
		return fmt.Sprintf("process %d", pid)
	}
	return "a process whose id is unknown"
}

func (a *App) nameSilentOwner(name string, err error) error {
	if _, named := errors.AsType[silentOwnerError](err); named || !errors.Is(err, socket.ErrOwnerSilent) {
		return err
	}
	return silentOwnerError{name, a.ownerOf(name)}
}

// silentOwnerError stands for all the calls that one silent owner made fail.
type silentOwnerError struct{ table, owner string }

func (e silentOwnerError) Unwrap() error { return socket.ErrOwnerSilent }

func (e silentOwnerError) Error() string {
	return fmt.Sprintf("table %s is held by %s, which does not answer. It may be suspended, as by Ctrl-Z, or out of file descriptors: "+
		"resume it with `fg` or `kill -CONT`, or end it, and then run the command again", e.table, e.owner)
}
