package kvrocks

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/winnow-project/winnow/table/store"
)

const stampSize = 8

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
	spans := make([]span, len(keys))
	for i, key := range keys {
		spans[i] = span{hash: s.partitionKey(s.partitionOf(key), "rows"), from: string(key), to: string(store.After(key))}
	}
	found, err := s.readSpans(ctx, spans)
	if err != nil {
		return nil, err
	}
	rows := make([]store.Row, len(keys))
	for i, key := range keys {
		parsed, err := s.parseRows(found[i])
		if err != nil {
			return nil, err
		}
		rows[i].Key = bytes.Clone(key)
		if len(parsed) > 0 {
			rows[i] = parsed[0]
		}
	}
	return rows, nil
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
	spans := make([]span, v.Partitions)
	for partition := range spans {
		spans[partition] = span{hash: v.partitionKey(partition, "rows"), from: string(from), to: string(to), limit: fields}
	}
	found, err := v.readSpans(ctx, spans)
	if err != nil {
		return nil, nil, err
	}
	for _, page := range found {
		parsed, err := v.parseRows(page)
		if err != nil {
			return nil, nil, err
		}
		rows = append(rows, parsed...)
		if len(page) == fields {
			if last := parsed[len(parsed)-1].Key; unread == nil || bytes.Compare(last, unread) < 0 {
				unread = last
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(row store.Row) bool {
		return len(row.Cells) == 0 || unread != nil && bytes.Compare(row.Key, unread) >= 0
	})
	slices.SortFunc(rows, func(a, b store.Row) int { return bytes.Compare(a.Key, b.Key) })
	return rows, unread, nil
}
