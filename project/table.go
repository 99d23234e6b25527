package project

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/refs"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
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

// sharedStores are what this process has open of a project's stores. They outlive a reload, so that the
// commands that use an offer are not cut off.
type sharedStores struct {
	open   refs.Pool[storeKey, store.Store]
	offers refs.Pool[string, offer]
}

type storeKey struct {
	table   string
	kvrocks *config.Kvrocks
}

// offer lets the commands that are connected finish before it closes.
type offer struct{ server *socket.Server }

func (o offer) Close() error { return o.server.CloseAfter(commandGrace) }

// sharedTable is a table for as long as something in this process uses it.
type sharedTable struct {
	table        *table.Table
	store        store.Store
	releaseStore func() error
}

func (t *sharedTable) Close() error { return t.releaseStore() }

// WithTable is how commands reach a table. It shares the one that this process has open, or else
// goes through the socket that the store's owner offers, or else waits to become the owner.
func (a *App) WithTable(ctx context.Context, name string, use func(*table.Table) error) (err error) {
	defer func() { err = a.nameSilentOwner(name, err) }()
	shared, release, err := a.acquireTable(ctx, name, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	return use(shared.table)
}

// HoldTable is for a process that keeps running. Until release is called, it owns the table's
// store, offers that to other commands, and trims the change log.
func (a *App) HoldTable(ctx context.Context, name string) (_ *table.Table, release func() error, err error) {
	shared, releaseTable, err := a.acquireTable(ctx, name, true)
	if err != nil {
		return nil, nil, err
	}
	withdraw, err := a.offerStore(ctx, name, shared.store)
	if err != nil {
		return nil, nil, errors.Join(err, releaseTable())
	}
	held, stop := context.WithCancel(context.WithoutCancel(ctx))
	var trimming sync.WaitGroup
	trimming.Go(func() { a.keepTrimming(held, shared.table) })
	return shared.table, sync.OnceValue(func() error {
		stop()
		trimming.Wait()
		return errors.Join(withdraw(), releaseTable())
	}), nil
}

// TableFault returns why a table cannot be written now, or nil.
func (a *App) TableFault(ctx context.Context, name string) error {
	shared, release, err := a.acquireTable(ctx, name, false)
	if err != nil {
		return err
	}
	if owned, embedded := shared.store.(*rocksdb.Store); embedded {
		err = owned.Fault()
	} else {
		_, _, err = shared.store.Bounds(ctx)
	}
	return errors.Join(err, release())
}

func (a *App) tableDir(name string) string  { return a.Project.StatePath("tables", name) }
func (a *App) socketDir(name string) string { return filepath.Join(a.tableDir(name), "owner") }

func (a *App) offerStore(ctx context.Context, name string, opened store.Store) (withdraw func() error, err error) {
	switch opened := opened.(type) {
	case *socket.Client:
		return nil, fmt.Errorf("table %s is held by another process", name)
	case *rocksdb.Store:
		_, withdraw, err = a.stores.offers.Hold(ctx, name, func() (offer, error) {
			server, err := socket.Offer(a.socketDir(name), opened)
			return offer{server}, err
		})
		return withdraw, err
	}
	return func() error { return nil }, nil // Commands reach a networked store by themselves.
}

func (a *App) acquireTable(ctx context.Context, name string, own bool) (_ *sharedTable, release func() error, err error) {
	declared, err := config.Lookup("table", a.Project.Tables, name)
	if err != nil {
		return nil, nil, err
	}
	return a.tables.Hold(ctx, name, func() (*sharedTable, error) {
		described, err := a.Schema(ctx, name)
		if err != nil {
			return nil, err
		}
		opened, releaseStore, err := a.stores.open.Hold(ctx, storeKey{name, declared.Kvrocks}, func() (store.Store, error) {
			return a.openStore(ctx, name, own)
		})
		if err != nil {
			return nil, err
		}
		t, err := a.openTable(ctx, name, opened, described)
		if err != nil {
			return nil, errors.Join(err, releaseStore())
		}
		return &sharedTable{t, opened, releaseStore}, nil
	})
}

func (a *App) openTable(ctx context.Context, name string, opened store.Store, described *schema.Table) (*table.Table, error) {
	t, err := table.Open(ctx, opened, described, patch.Options{Location: a.Project.Location})
	if _, changed := errors.AsType[*table.SchemaError](err); changed {
		remedy := "remove " + a.tableDir(name)
		if a.Project.Tables[name].Kvrocks != nil {
			remedy = "choose a new kvrocks.name"
		}
		err = fmt.Errorf("%w\nUndo that change. To keep it, run `winnow table backup %[2]s > FILE` under the old schema; "+
			"then %[3]s, and run `winnow table restore %[2]s FILE` under the new one", err, name, remedy)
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
