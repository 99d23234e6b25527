package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/refs"
	"github.com/winnow-project/winnow/internal/retry"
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

// Tables loads, reads, writes and exports a project's tables.
type Tables struct {
	setup
	streams *Streams // A load may act as one of a table's sources.
	shared  *refs.Pool[string, *sharedTable]
	stores  *sharedStores
}

// Names lists the tables in order.
func (s *Tables) Names() []string { return slices.Sorted(maps.Keys(s.config.Tables)) }

// Schema compiles a table's schema.
func (s *Tables) Schema(ctx context.Context, table string) (*schema.Table, error) {
	declared, err := config.Lookup("table", s.config.Tables, table)
	if err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(ctx, s.config.Dir, table, declared)
	if err == nil && compiled.Spec.Layout != nil {
		compiled.Spec.Layout.TimeZone = s.config.Timezone
	}
	return compiled, s.config.Locate(err)
}

func (s *Tables) check(ctx context.Context) error {
	var problems []error
	for _, name := range s.Names() {
		_, err := s.Schema(ctx, name)
		problems = append(problems, err, s.config.CheckStore(name))
	}
	return errors.Join(problems...)
}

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

// With is how commands reach a table. It shares the one that this process has open, or else
// goes through the socket that the store's owner offers, or else waits to become the owner.
func (s *Tables) With(ctx context.Context, name string, use func(*table.Table) error) (err error) {
	defer func() { err = s.nameSilentOwner(name, err) }()
	shared, release, err := s.acquire(ctx, name, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	return use(shared.table)
}

// Hold is for a process that keeps running. Until release is called, it owns the table's
// store, and offers that to other commands.
func (s *Tables) Hold(ctx context.Context, name string) (_ *table.Table, release func() error, err error) {
	shared, releaseTable, err := s.acquire(ctx, name, true)
	if err != nil {
		return nil, nil, err
	}
	withdraw, err := s.offerStore(ctx, name, shared.store)
	if err != nil {
		return nil, nil, errors.Join(err, releaseTable())
	}
	return shared.table, sync.OnceValue(func() error { return errors.Join(withdraw(), releaseTable()) }), nil
}

// HoldAll is Hold for several tables. It holds all or none.
func (s *Tables) HoldAll(ctx context.Context, names []string) (release func() error, err error) {
	var releases []func() error
	releaseAll := func() (err error) {
		for _, release := range releases {
			err = errors.Join(err, release())
		}
		return err
	}
	for _, name := range names {
		_, release, err := s.Hold(ctx, name)
		if err != nil {
			return nil, errors.Join(err, releaseAll())
		}
		releases = append(releases, release)
	}
	return releaseAll, nil
}

// Fault returns why a table cannot be written now, or nil.
func (s *Tables) Fault(ctx context.Context, name string) error {
	shared, release, err := s.acquire(ctx, name, false)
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

func (s *Tables) dir(name string) string       { return s.config.StatePath("tables", name) }
func (s *Tables) socketDir(name string) string { return filepath.Join(s.dir(name), "owner") }

func (s *Tables) offerStore(ctx context.Context, name string, opened store.Store) (withdraw func() error, err error) {
	switch opened := opened.(type) {
	case *socket.Client:
		return nil, fmt.Errorf("table %s is held by another process", name)
	case *rocksdb.Store:
		_, withdraw, err = s.stores.offers.Hold(ctx, name, func() (offer, error) {
			server, err := socket.Offer(s.socketDir(name), opened)
			return offer{server}, err
		})
		return withdraw, err
	}
	return func() error { return nil }, nil // Commands reach a networked store by themselves.
}

func (s *Tables) acquire(ctx context.Context, name string, own bool) (_ *sharedTable, release func() error, err error) {
	declared, err := config.Lookup("table", s.config.Tables, name)
	if err != nil {
		return nil, nil, err
	}
	return s.shared.Hold(ctx, name, func() (*sharedTable, error) {
		described, err := s.Schema(ctx, name)
		if err != nil {
			return nil, err
		}
		opened, releaseStore, err := s.stores.open.Hold(ctx, storeKey{name, declared.Kvrocks}, func() (store.Store, error) {
			return s.openStore(ctx, name, own)
		})
		if err != nil {
			return nil, err
		}
		t, err := s.open(ctx, name, opened, described)
		if err != nil {
			return nil, errors.Join(err, releaseStore())
		}
		return &sharedTable{t, opened, releaseStore}, nil
	})
}

func (s *Tables) open(ctx context.Context, name string, opened store.Store, described *schema.Table) (*table.Table, error) {
	t, err := table.Open(ctx, opened, described, patch.Options{Location: s.config.Location})
	if _, changed := errors.AsType[*table.SchemaError](err); changed {
		remedy := "remove " + s.dir(name)
		if s.config.Tables[name].Kvrocks != nil {
			remedy = "choose a new kvrocks.name"
		}
		err = fmt.Errorf("%w\nUndo that change. To keep it, run `winnow table backup %[2]s > FILE` under the old schema; "+
			"then %[3]s, and run `winnow table restore %[2]s FILE` under the new one", err, name, remedy)
	}
	return t, err
}

// openStore returns a networked store, or the embedded one or, unless this process must own that, its owner's offer.
func (s *Tables) openStore(ctx context.Context, name string, own bool) (store.Store, error) {
	if s.config.Tables[name].Kvrocks != nil {
		return s.openKvrocks(ctx, name)
	}
	noticeAt, told := time.Now().Add(ownerNoticeDelay), false
	for {
		owned, err := rocksdb.Open(s.dir(name))
		if err == nil {
			return owned, nil
		}
		if !errors.Is(err, rocksdb.ErrLocked) {
			return nil, err
		}
		if !own {
			client, err := socket.Dial(ctx, s.socketDir(name))
			if err == nil {
				return client, nil
			}
			if !errors.Is(err, socket.ErrNotOffered) {
				return nil, fmt.Errorf("table %s: %w", name, err)
			}
		}
		if !told && time.Now().After(noticeAt) {
			told = true
			s.report.Notice("Waiting for another Winnow process to finish with table %s (%s).", name, s.ownerOf(name))
		}
		if err := retry.Sleep(ctx, ownerPollInterval); err != nil {
			return nil, err
		}
	}
}

func (s *Tables) ownerOf(name string) string {
	if pid := rocksdb.Owner(s.dir(name)); pid > 0 {
		return fmt.Sprintf("process %d", pid)
	}
	return "a process whose id is unknown"
}

func (s *Tables) nameSilentOwner(name string, err error) error {
	if _, named := errors.AsType[silentOwnerError](err); named || !errors.Is(err, socket.ErrOwnerSilent) {
		return err
	}
	return silentOwnerError{name, s.ownerOf(name)}
}

// silentOwnerError stands for all the calls that one silent owner made fail.
type silentOwnerError struct{ table, owner string }

func (e silentOwnerError) Unwrap() error { return socket.ErrOwnerSilent }

func (e silentOwnerError) Error() string {
	return fmt.Sprintf("table %s is held by %s, which does not answer. It may be suspended, as by Ctrl-Z, or out of file descriptors: "+
		"resume it with `fg` or `kill -CONT`, or end it, and then run the command again", e.table, e.owner)
}
