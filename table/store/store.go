// Package store defines what a table needs from the database under it. A store keeps opaque
// cells grouped into rows, a change log and a few named values. What the cells mean (merging,
// precedence, tombstones) is the business of package table.
package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// ErrClosed is returned by a store, view or ingest that has been closed.
var ErrClosed = errors.New("the table is closed")

// Cell is one family of one row. In a write, an empty Value removes the cell.
type Cell struct {
	Family string // never contains ':'
	Value  []byte
}

// Row is every stored cell of one id, in family order.
type Row struct {
	// Key is the encoded id. No key is a prefix of another, and none starts with 0xFF.
	Key   []byte
	Cells []Cell
	// Stamp identifies the state that Store.Read saw. Only the store can interpret it.
	Stamp uint64
}

// Update sets some cells of a row and leaves its others alone.
type Update struct {
	Key   []byte
	Cells []Cell // in family order
	// Stamp is the Row.Stamp that the update was computed from.
	Stamp uint64
	// Changed lists the families of the row's change message. If it is empty there is no message.
	Changed []string
}

// Batch is the argument of Store.Write. It holds at most one update for a key.
type Batch struct {
	Updates []Update
	// Marks are named values, such as a source's position. An empty value removes the mark.
	Marks map[string][]byte
}

// Change is a change message: some families of a row are no longer what they were.
type Change struct {
	Key      []byte
	Families []string  // shared between changes; do not modify
	Time     time.Time // when the write was committed
}

// Store is safe for concurrent use. It keeps no argument, and what it returns belongs to the caller.
type Store interface {
	// Read returns one row for each key, in the same order. An unknown key has no cells.
	Read(ctx context.Context, keys [][]byte) ([]Row, error)

	// Write commits each update together with its change message, provided that the row has not
	// been written since its stamp was read. It returns the indexes of the other updates in
	// ascending order; a store may now and then refuse an update needlessly. The marks are
	// committed only if no update was refused, and never before the updates. Whatever was
	// committed is durable when Write returns.
	Write(ctx context.Context, batch Batch) (refused []int, err error)

	// Marks returns the marks whose names start with prefix.
	Marks(ctx context.Context, prefix string) (map[string][]byte, error)

	// View opens the rows for an ordered scan.
	View(ctx context.Context) (View, error)

	Log

	Close() error
}

// Log is a store's change log. A position that it cannot serve gives a *PositionError.
type Log interface {
	// Bounds returns the oldest position that can be read, and the one after the newest change.
	Bounds(ctx context.Context) (first, end Position, err error)

	// Changes returns up to limit changes after from, and the position after them. It returns
	// none only at the end of the log. The changes of one row come in commit order.
	Changes(ctx context.Context, from Position, limit int) ([]Change, Position, error)

	// Wait returns once there is a change after from, or with the context's error.
	Wait(ctx context.Context, from Position) error

	// Trim discards the changes before upTo, but stops at the earliest pin: see TrimLimit.
	Trim(ctx context.Context, upTo Position) error
}

// View shows whole rows, with every change before its Position. The embedded store shows exactly
// that moment. Another may also show later writes, which replaying the log makes up for.
type View interface {
	Position() Position

	// Read is like Store.Read, but the stamps cannot be used in a write.
	Read(ctx context.Context, keys [][]byte) ([]Row, error)

	// Scan returns the first rows with from <= key < to in key order, at most limit of them and
	// none only if there are none. An empty bound is open. Continue from After(last key).
	Scan(ctx context.Context, from, to []byte, limit int) ([]Row, error)

	Close() error
}

// Ingester is a store that can commit a bulk load of any size at once. Other stores are loaded
// through Write, row by row.
type Ingester interface {
	// Ingest starts a bulk load, after any other has been closed.
	Ingest(ctx context.Context) (Ingest, error)
}

// Ingest collects updates out of sight, in rounds. Stamps are ignored: instead, each round is
// told which rows others wrote during the one before, and stages those again.
type Ingest interface {
	// Stage adds updates, sorted by key. Calls may be concurrent, and those of one round cover
	// disjoint key ranges. A cell staged in a later round replaces one staged earlier.
	Stage(ctx context.Context, updates []Update) error

	// NextRound returns the sorted keys of the rows written since the last round began. If last
	// is set, all other writes then wait until the ingest is committed or closed.
	NextRound(ctx context.Context, last bool) (written [][]byte, err error)

	// Commit makes all staged cells, their change messages and the marks visible and durable
	// at once. It must be called in the last round.
	Commit(ctx context.Context, marks map[string][]byte) error

	// Close discards whatever was not committed.
	Close() error
}

// After returns a scan bound that lies between key and the next possible key.
func After(key []byte) []byte {
	return append(slices.Clip(key), 0xFF)
}
