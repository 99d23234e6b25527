package table

import (
	"context"
	"encoding/binary"

	"github.com/winnow-project/winnow/table/store"
)

// rowSink takes one worker's rows in key order. It may refer to the input rows until it is flushed.
type rowSink interface {
	add(ctx context.Context, row inputRow, stored store.Row) error
	flush(ctx context.Context) error
	counts() *LoadResult
}

// merger works out what a load makes of each row.
type merger struct {
	*editor
	load    *load
	author  author
	patches packedPatches
	total   LoadResult
}

func (l *load) newMerger() *merger {
	return &merger{editor: l.table.newEditor(), load: l, author: l.author}
}

func (m *merger) counts() *LoadResult { return &m.total }

// mergeRow returns a row's update (see editor.finish for whole), and adds to counts.
func (m *merger) mergeRow(row inputRow, stored store.Row, whole bool, counts *LoadResult) (store.Update, error) {
	if err := m.begin(stored); err != nil {
		return store.Update{}, err
	}
	existed, owned := m.exists(), false
	for i := range m.cells {
		owned = owned || (existed && (m.author.ownsRow || (m.author.owns[i] && m.cells[i].live())))
	}
	if owned {
		counts.existing++
	}
	if row.count == 0 {
		if owned {
			m.deleteMissing(counts)
		}
		return m.finish(whole), nil
	}
	if err := m.upsertAll(row.values); err != nil {
		return store.Update{}, err
	}
	update := m.finish(whole)
	counts.IDs++
	if m.skipped > 0 {
		counts.SkippedCells += int64(m.skipped)
		counts.SkippedRows++
		counts.skipped.add(string(row.key))
	}
	switch {
	case len(update.Changed) == 0:
		counts.Unchanged++
	case existed:
		counts.Updated++
	default:
		counts.Added++
	}
	return update, nil
}

// upsertAll applies each series of patches that are of the same time as one write.
func (m *merger) upsertAll(values []byte) error {
	for len(values) > 0 {
		m.author.meta.Time, _ = binary.Varint(values)
		m.patches = m.patches[:0]
		for len(values) > 0 {
			when, n := binary.Varint(values)
			if when != m.author.meta.Time {
				break
			}
			rest := packedPatches(values[n:])
			for range m.cells {
				_, _, rest = rest.next()
			}
			m.patches, values = append(m.patches, values[n:len(values)-len(rest)]...), rest
		}
		if err := m.upsert(&m.author, m.patches); err != nil {
			return err
		}
	}
	return nil
}

// deleteMissing deletes a row that the input lacks, unless a newer write vouches for it. Another
// source's counters, in a family that this input knows nothing about, do not.
func (m *merger) deleteMissing(counts *LoadResult) {
	a, l := &m.author, m.load
	a.meta.Time = l.newest
	vouches := func(family int, cell *cellState) bool {
		return l.carried[family] || (a.owns[family] && l.read.Rows == l.read.EmptyRows) || (a.ownsRow && cell.meta.Source == "")
	}
	if m.outranked(a, vouches) {
		counts.Kept++
		counts.kept.add(string(m.row.Key))
		return
	}
	m.delete(a)
	counts.Deleted++
}

// stager is the sink of an ingest. With no ingest, it only counts.
type stager struct {
	*merger
	ingest  store.Ingest
	whole   bool
	updates []store.Update
}

func (l *load) newStager(ingest store.Ingest, whole bool) *stager {
	return &stager{merger: l.newMerger(), ingest: ingest, whole: whole}
}

func (s *stager) add(ctx context.Context, row inputRow, stored store.Row) error {
	update, err := s.mergeRow(row, stored, s.whole, &s.total)
	if err != nil || len(update.Cells) == 0 {
		return err
	}
	// The margin keeps the metadata of a full chunk from spilling into a tiny second file.
	if s.updates = append(s.updates, update); s.size > loadBufferBytes*3/2 || len(s.updates) > maxChunkRows {
		return s.flush(ctx)
	}
	return nil
}

func (s *stager) flush(ctx context.Context) (err error) {
	if s.ingest != nil && len(s.updates) > 0 {
		err = s.ingest.Stage(ctx, s.updates)
	}
	s.updates = s.updates[:0]
	s.reset()
	return err
}

// rowWriter is the sink of a store that cannot ingest. It reads the rows afresh, to compare and swap.
type rowWriter struct {
	*merger
	rows []inputRow
	keys [][]byte
}

func (w *rowWriter) add(ctx context.Context, row inputRow, _ store.Row) error {
	w.rows = append(w.rows, row)
	w.keys = append(w.keys, row.key)
	if len(w.rows) == pageRows {
		return w.flush(ctx)
	}
	return nil
}

func (w *rowWriter) flush(ctx context.Context) error {
	counts := make([]LoadResult, len(w.rows))
	err := w.table.compareAndSwap(ctx, w.keys, nil, func(i int, stored store.Row) (store.Update, error) {
		counts[i] = LoadResult{}
		return w.mergeRow(w.rows[i], stored, false, &counts[i])
	})
	for i := range counts {
		w.total.add(&counts[i])
	}
	w.rows, w.keys = w.rows[:0], w.keys[:0]
	w.reset()
	return err
}
