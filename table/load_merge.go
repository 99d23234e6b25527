package table

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/hugepage"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/table/internal/extsort"
	"github.com/winnow-project/winnow/table/store"
)

const (
	// maxBytesPerID bounds the memory that one id's repeats take.
	maxBytesPerID = 128 << 20
	maxChunkRows  = 128 << 10
)

// inputRow is all that the input says about one id: its sorted values, joined. A row that only the
// table has has none.
type inputRow struct {
	key, values []byte
	count       int
}

// chunk is the input for the keys from one bound up to another.
type chunk struct {
	from, to []byte
	rows     []inputRow
	// The keys lie together, since several passes read nothing else.
	keys, values []byte
}

// takeRow consumes the values of the reader's key, and copies them to the end of a chunk.
func (l *load) takeRow(reader *extsort.Reader, c *chunk) error {
	keyStart, start, count := len(c.keys), len(c.values), 0
	c.keys = append(c.keys, reader.Key()...)
	key := slices.Clip(c.keys[keyStart:])
	for ; reader.Valid() && bytes.Equal(reader.Key(), key); reader.Next() {
		if count++; len(c.values)-start > maxBytesPerID {
			return fmt.Errorf("the input has over %d MiB of rows with id %s; check that field %s really is the id",
				maxBytesPerID>>20, l.table.Schema.IDKind.Format(l.table.id(key)), l.table.Schema.IDField.Name())
		}
		c.values = append(c.values, reader.Value()...)
	}
	c.rows = append(c.rows, inputRow{key: key, values: c.values[start:], count: count})
	return nil
}

// merge joins the sorted input with a view of the table, one sink to a worker.
func (l *load) merge(ctx context.Context, newSink func() rowSink) (total LoadResult, err error) {
	task := l.Report.Start("Writing", l.read.Rows, progress.Rows)
	defer task.Done()
	err = l.table.withView(ctx, func(view store.View) error {
		mergers := l.workers + 2 // The cores stay busy while some wait for their files to be synced.
		filled, free := make(chan *chunk), make(chan *chunk, mergers+1)
		for range cap(free) {
			free <- &chunk{}
		}
		group, running := errgroup.WithContext(ctx)
		group.Go(func() error {
			defer close(filled)
			return l.cut(running, free, filled)
		})
		var totals sync.Mutex
		for range mergers {
			group.Go(func() error {
				sink := newSink()
				for c := range filled {
					if err := l.mergeChunk(running, view, c, sink); err != nil {
						return err
					}
					rows := 0
					for _, row := range c.rows {
						rows += row.count
					}
					task.Add(int64(rows))
					free <- c
				}
				totals.Lock()
				defer totals.Unlock()
				total.add(sink.counts())
				return nil
			})
		}
		return group.Wait()
	})
	return total, err
}

// cut divides the sorted input into chunks that together cover every possible key.
func (l *load) cut(ctx context.Context, free <-chan *chunk, filled chan<- *chunk) error {
	// Small chunks keep every worker busy and take little memory, but each becomes a file.
	const fewFiles, modestBytes = 128, 8 << 20
	largest := min(max(l.sorted.Size()/fewFiles, modestBytes), loadBufferBytes)
	size := int(min(max(l.sorted.Size()/int64(8*l.workers), 1<<20), largest))
	reader := l.sorted.NewReader()
	for from := []byte(nil); ; {
		var c *chunk
		select {
		case c = <-free:
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.values == nil {
			c.values = hugepage.Make[byte](size + size/8)
		}
		*c = chunk{from: from, rows: c.rows[:0], keys: c.keys[:0], values: c.values[:0]}
		for reader.Valid() && len(c.keys)+len(c.values) < size && len(c.rows) < maxChunkRows {
			if err := l.takeRow(reader, c); err != nil {
				return err
			}
		}
		if err := reader.Err(); err != nil {
			return err
		}
		if reader.Valid() {
			c.to = bytes.Clone(reader.Key())
		}
		from = c.to
		if err := send(ctx, filled, c); err != nil || from == nil {
			return err
		}
	}
}

func (l *load) mergeChunk(ctx context.Context, view store.View, c *chunk, sink rowSink) (err error) {
	switch _, readsAfresh := sink.(*rowWriter); {
	case l.Replace:
		err = joinByScan(ctx, view, c, sink)
	case readsAfresh:
		for i := 0; i < len(c.rows) && err == nil; i++ {
			err = sink.add(ctx, c.rows[i], store.Row{})
		}
	default:
		err = joinByKey(ctx, view.Read, c.rows, sink)
	}
	if err != nil {
		return err
	}
	return sink.flush(ctx)
}

// joinByKey gives sink each row of the input with its stored cells.
func joinByKey(ctx context.Context, read func(context.Context, [][]byte) ([]store.Row, error), rows []inputRow, sink rowSink) error {
	var keys [][]byte
	for page := range slices.Chunk(rows, pageRows) {
		keys = keys[:0]
		for _, row := range page {
			keys = append(keys, row.key)
		}
		stored, err := read(ctx, keys)
		for i := 0; i < len(page) && err == nil; i++ {
			err = sink.add(ctx, page[i], stored[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// joinByScan is joinByKey plus the stored rows that the input lacks.
func joinByScan(ctx context.Context, view store.View, c *chunk, sink rowSink) error {
	rows := c.rows
	addNew := func(before []byte) error {
		for ; len(rows) > 0 && (before == nil || bytes.Compare(rows[0].key, before) < 0); rows = rows[1:] {
			if err := sink.add(ctx, rows[0], store.Row{Key: rows[0].key}); err != nil {
				return err
			}
		}
		return nil
	}
	err := scanView(ctx, view, c.from, c.to, func(stored store.Row) error {
		if err := addNew(stored.Key); err != nil {
			return err
		}
		if len(rows) > 0 && bytes.Equal(rows[0].key, stored.Key) {
			row := rows[0]
			rows = rows[1:]
			stored.Key = row.key // the sink keeps keys, which must not keep whole pages alive
			return sink.add(ctx, row, stored)
		}
		stored.Key = bytes.Clone(stored.Key)
		return sink.add(ctx, inputRow{key: stored.Key}, stored)
	})
	if err != nil {
		return err
	}
	return addNew(nil)
}
