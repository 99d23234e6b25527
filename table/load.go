package table

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/internal/extsort"
	"github.com/winnow-project/winnow/table/store"
)

const (
	// loadBufferBytes sizes each worker's sort buffer, and the files that it stages.
	loadBufferBytes = 32 << 20
	// maxLoadWorkers is more than one reader of the input can keep busy.
	maxLoadWorkers = 16

	// Rows that others write during a load are redone, in rounds while those writers carry on, until
	// so few are left that the writers can be made to wait.
	lastRoundRows = 1000
	maxRounds     = 6
)

// LoadOptions adjusts a load. The zero value upserts every row, and stops at the first bad one.
type LoadOptions struct {
	Source Source
	// Mapping, unless nil, takes the place of the table's. See patch.Mapping.For.
	Mapping *patch.Mapping
	// AsOf is when the input was true. It overrides the dates of partitions.
	AsOf time.Time
	// Replace also deletes the rows that the input lacks; without AllowShrink, at most half of all rows.
	Replace, AllowShrink bool
	// MaxBadRows is how many bad rows are set aside before the load stops. SetAside gets them in
	// input order, before anything is written.
	MaxBadRows int64
	SetAside   func(BadRow) error
	// Checkpoint, unless nil, is stored for the source together with the rows.
	Checkpoint []byte
	// TempDir needs room for the input's rows in binary form. It defaults to the system's.
	TempDir string
	Report  progress.Reporter
}

// LoadResult counts what a load did. Rows that others wrote meanwhile are counted as they were at its start.
type LoadResult struct {
	// Rows is the good rows of the input, and IDs their distinct ids. The rest are Repeats.
	Rows    int64 `json:"rows"`
	IDs     int64 `json:"ids"`
	Repeats int64 `json:"repeats"`
	BadRows int64 `json:"bad_rows"`
	// EmptyRows had an id but no field to store.
	EmptyRows int64 `json:"empty_rows"`
	// Added, Updated and Unchanged add up to IDs.
	Added     int64 `json:"added"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	// Deleted is the rows that Replace deleted, and Kept those that it had to leave to a newer write.
	Deleted int64 `json:"deleted"`
	Kept    int64 `json:"kept"`
	// SkippedCells kept a different value, or stayed deleted, because that takes precedence.
	SkippedCells int64 `json:"skipped_cells"`
	// SkippedRows have those cells. SkippedIDs and KeptIDs name the first of such rows, up to MaxNamedRows.
	SkippedRows int64    `json:"skipped_rows"`
	SkippedIDs  []string `json:"skipped_ids,omitempty"`
	KeptIDs     []string `json:"kept_ids,omitempty"`
	// UnknownColumns counts the rows that have each column that the schema lacks.
	UnknownColumns map[string]int64 `json:"unknown_columns"`

	existing      int64 // rows that Replace could have deleted
	skipped, kept firstKeys
}

// MaxNamedRows is how many rows a LoadResult lists.
const MaxNamedRows = 1000

// firstKeys keeps the least MaxNamedRows keys, in order.
type firstKeys []string

func (f *firstKeys) add(keys ...string) {
	for _, key := range keys {
		if at, _ := slices.BinarySearch(*f, key); at < MaxNamedRows {
			*f = slices.Insert((*f)[:min(len(*f), MaxNamedRows-1)], at, key)
		}
	}
}

func (t *Table) formatKeys(keys firstKeys) (ids []string) {
	for _, key := range keys {
		ids = append(ids, t.Schema.IDKind.Format(t.id([]byte(key))))
	}
	return ids
}

func (r *LoadResult) add(other *LoadResult) {
	r.IDs += other.IDs
	r.Added += other.Added
	r.Updated += other.Updated
	r.Unchanged += other.Unchanged
	r.Deleted += other.Deleted
	r.Kept += other.Kept
	r.SkippedCells += other.SkippedCells
	r.SkippedRows += other.SkippedRows
	r.existing += other.existing
	r.skipped.add(other.skipped...)
	r.kept.add(other.kept...)
}

// load is one run of Table.Load.
type load struct {
	LoadOptions
	table   *Table
	author  author
	started time.Time
	workers int
	sorted  *extsort.Sorter

	// What reading the input found out.
	read    LoadResult
	carried []bool // by family: some row has it
	newest  int64  // the latest cell time of any row
}

// Load upserts the rows of input, of any size. It reads all of them before it writes any, and on a
// store.Ingester they appear all at once or not at all.
func (t *Table) Load(ctx context.Context, input Input, options LoadOptions) (_ *LoadResult, err error) {
	l := &load{LoadOptions: options, table: t, started: time.Now(), workers: min(runtime.GOMAXPROCS(0), maxLoadWorkers)}
	if l.Report == nil {
		l.Report = progress.Discard{}
	}
	if l.author, err = t.newAuthor(options.Source, false); err != nil {
		return nil, err
	}
	l.sorted = extsort.New(options.TempDir, loadBufferBytes)
	defer func() { err = errors.Join(err, l.sorted.Close()) }()
	if err := l.sortInput(ctx, input); err != nil {
		return nil, err
	}
	var merged LoadResult
	if ingester, ok := t.store.(store.Ingester); ok {
		merged, err = l.ingest(ctx, ingester)
	} else {
		merged, err = l.writeRowByRow(ctx)
	}
	if err != nil {
		return nil, err
	}
	result := l.read
	result.add(&merged)
	result.Repeats = result.Rows - result.IDs
	result.SkippedIDs, result.KeptIDs = t.formatKeys(result.skipped), t.formatKeys(result.kept)
	return &result, nil
}

func (l *load) checkShrink(merged LoadResult) error {
	if l.AllowShrink || 2*merged.Deleted <= merged.existing {
		return nil
	}
	return fmt.Errorf("--replace would delete %d of the %d rows of table %s, so nothing was written; "+
		"if the input is complete, add --allow-shrink", merged.Deleted, merged.existing, l.table.Schema.Name)
}

func (l *load) ingest(ctx context.Context, ingester store.Ingester) (merged LoadResult, err error) {
	ingest, err := ingester.Ingest(ctx)
	if err != nil {
		return merged, err
	}
	defer func() { err = errors.Join(err, ingest.Close()) }()
	if merged, err = l.merge(ctx, func() rowSink { return l.newStager(ingest, false) }); err != nil {
		return merged, err
	}
	if err := l.checkShrink(merged); err != nil {
		return merged, err
	}
	for round, last := 1, false; ; round++ {
		written, err := ingest.NextRound(ctx, last)
		if err == nil {
			err = l.redo(ctx, written, l.newStager(ingest, true))
		}
		if err != nil {
			return merged, err
		}
		if last {
			return merged, ingest.Commit(ctx, checkpointMarks(l.Source, l.Checkpoint))
		}
		last = len(written) <= lastRoundRows || round == maxRounds
	}
}

// redo merges some rows again, against their current state.
func (l *load) redo(ctx context.Context, keys [][]byte, sink rowSink) error {
	if len(keys) == 0 {
		return nil
	}
	var page chunk
	reader := l.sorted.NewReader()
	for i, key := range keys {
		if reader.SkipTo(key); reader.Valid() && string(reader.Key()) == string(key) {
			if err := l.takeRow(reader, &page); err != nil {
				return err
			}
		} else if l.Replace {
			page.rows = append(page.rows, inputRow{key: key})
		}
		if len(page.rows) == pageRows || i == len(keys)-1 {
			if err := errors.Join(reader.Err(), joinByKey(ctx, l.table.store.Read, page.rows, sink)); err != nil {
				return err
			}
			page = chunk{} // the sink still refers to the keys
		}
	}
	return sink.flush(ctx)
}

// writeRowByRow loads a store that cannot ingest. If it is interrupted, a rerun completes it.
func (l *load) writeRowByRow(ctx context.Context) (merged LoadResult, err error) {
	if l.Replace && !l.AllowShrink {
		if merged, err = l.merge(ctx, func() rowSink { return l.newStager(nil, false) }); err != nil {
			return merged, err
		}
		if err := l.checkShrink(merged); err != nil {
			return merged, err
		}
	}
	if merged, err = l.merge(ctx, func() rowSink { return &rowWriter{merger: l.newMerger()} }); err != nil {
		return merged, err
	}
	return merged, l.table.compareAndSwap(ctx, nil, checkpointMarks(l.Source, l.Checkpoint), nil)
}
