package kvrocks

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/store"
)

const (
	stampSize = 8

	// fieldsPerSeek is about how many fields a node can pass on in the time that it takes to find one row.
	fieldsPerSeek    = 16
	minRangeRows     = 16
	firstRangeFields = 64
	rangeGrowth      = 8
	maxRangeFields   = 4096
)

// parseRows relies on the order of fields: no key is a prefix of another, so a row's stamp comes just before its cells.
func (s *Store) parseRows(fields []redis.KeyValue) (rows []store.Row, err error) {
	cellPrefix := ""
	for _, field := range fields {
		if family, isCell := strings.CutPrefix(field.Key, cellPrefix); isCell && len(rows) > 0 {
			row := &rows[len(rows)-1]
			row.Cells = append(row.Cells, store.Cell{Family: family, Value: []byte(field.Value)})
			continue
		}
		if len(field.Value) != stampSize {
			return nil, s.describe(fmt.Errorf("field %q is not part of a row: another program has changed the store", field.Key))
		}
		rows = append(rows, store.Row{Key: []byte(field.Key), Stamp: binary.BigEndian.Uint64([]byte(field.Value))})
		cellPrefix = field.Key + ":"
	}
	return rows, nil
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, keys [][]byte) ([]store.Row, error) {
	rows, wanted := make([]store.Row, len(keys)), make([][]*store.Row, s.Partitions)
	for i, key := range keys {
		partition := s.partitionOf(key)
		rows[i].Key, wanted[partition] = bytes.Clone(key), append(wanted[partition], &rows[i])
	}
	var reading errgroup.Group
	for partition, rows := range wanted {
		if len(rows) > 0 {
			reading.Go(func() error { return s.readPartition(ctx, s.partitionKey(partition, "rows"), rows) })
		}
	}
	return rows, reading.Wait()
}

// readPartition fills in rows. It reads them in ever longer ranges while they lie close together, as those of a load do, and the rest one by one.
func (s *Store) readPartition(ctx context.Context, hash string, rows []*store.Row) error {
	slices.SortFunc(rows, func(a, b *store.Row) int { return bytes.Compare(a.Key, b.Key) })
	for fields := firstRangeFields; len(rows) >= minRangeRows; fields = min(rangeGrowth*fields, maxRangeFields) {
		filled, err := s.readRange(ctx, hash, rows, fields)
		if err != nil {
			return err
		}
		if rows = rows[filled:]; filled*fieldsPerSeek < fields {
			break
		}
	}
	spans := make([]span, len(rows))
	for i, row := range rows {
		spans[i] = span{hash: hash, from: string(row.Key), to: string(store.After(row.Key))}
	}
	found, err := s.readSpans(ctx, spans)
	for i := 0; i < len(rows) && err == nil; i++ {
		var parsed []store.Row
		if parsed, err = s.parseRows(found[i]); len(parsed) > 0 {
			*rows[i] = parsed[0]
		}
	}
	return err
}

// readRange reads some fields from the first of rows on, and returns how many of the rows that fills in.
func (s *Store) readRange(ctx context.Context, hash string, rows []*store.Row, fields int) (filled int, err error) {
	stored, unread, err := s.readPage(ctx, span{hash: hash, from: string(rows[0].Key), to: string(store.After(rows[len(rows)-1].Key)), limit: fields})
	for ; err == nil && filled < len(rows) && (unread == nil || bytes.Compare(rows[filled].Key, unread) < 0); filled++ {
		row := rows[filled]
		if i, found := slices.BinarySearchFunc(stored, row.Key, func(r store.Row, key []byte) int { return bytes.Compare(r.Key, key) }); found {
			*row = stored[i]
		}
	}
	return filled, err
}

// readPage returns the rows of a span that has a limit. If more fields may follow, unread is the key of its last row.
func (s *Store) readPage(ctx context.Context, page span) (rows []store.Row, unread []byte, err error) {
	found, err := s.readSpans(ctx, []span{page})
	if err != nil {
		return nil, nil, err
	}
	if rows, err = s.parseRows(found[0]); err == nil && len(found[0]) == page.limit {
		unread = rows[len(rows)-1].Key
	}
	return rows, unread, err
}

// view reads the rows as they are now, which is at or after its position.
type view struct {
	*Store
	position store.Position
}

// View implements store.Store.
func (s *Store) View(ctx context.Context) (store.View, error) {
	_, end, err := s.Bounds(ctx)
	return view{Store: s, position: end}, err
}

func (v view) Position() store.Position { return v.position }
func (view) Close() error               { return nil }

func (v view) Scan(ctx context.Context, from, to []byte, limit int) ([]store.Row, error) {
	const usualFieldsPerRow = 4
	for fields := usualFieldsPerRow * (limit/v.Partitions + 2); ; fields *= 2 {
		rows, unread, err := v.scanPartitions(ctx, from, to, fields)
		if err != nil || len(rows) > 0 || unread == nil {
			return rows[:min(len(rows), limit)], err
		}
		from = unread
	}
}

// scanPartitions reads some fields of each partition, and returns the rows before unread: the least key of which
// more may follow. That is nil if every partition was read to the end.
func (v view) scanPartitions(ctx context.Context, from, to []byte, fields int) (rows []store.Row, unread []byte, err error) {
	pages, unreadOf := make([][]store.Row, v.Partitions), make([][]byte, v.Partitions)
	var reading errgroup.Group
	for partition := range pages {
		reading.Go(func() (err error) {
			page := span{hash: v.partitionKey(partition, "rows"), from: string(from), to: string(to), limit: fields}
			pages[partition], unreadOf[partition], err = v.readPage(ctx, page)
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, nil, err
	}
	for _, last := range unreadOf {
		if last != nil && (unread == nil || bytes.Compare(last, unread) < 0) {
			unread = last
		}
	}
	rows = slices.DeleteFunc(slices.Concat(pages...), func(row store.Row) bool {
		return len(row.Cells) == 0 || unread != nil && bytes.Compare(row.Key, unread) >= 0
	})
	slices.SortFunc(rows, func(a, b store.Row) int { return bytes.Compare(a.Key, b.Key) })
	return rows, unread, nil
}
