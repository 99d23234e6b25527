package sstio

import (
	"context"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema"
)

// A Pair is a live key and its value, uninterpreted. The bytes are reused for the next pair.
type Pair struct {
	ColumnFamily string
	Key, Value   []byte
}

// A Selection narrows Snapshot.Pairs. The zero value selects everything.
type Selection struct {
	ColumnFamily string
	Prefix       string
}

// Pairs calls visit for the selected pairs, one column family after another and
// each in key order. It returns visit's first error as it is.
func (s *Snapshot) Pairs(ctx context.Context, selection Selection, visit func(Pair) error) error {
	spaces, err := s.keyspaces(ctx)
	if err != nil {
		return err
	}
	if selection.ColumnFamily != "" {
		picked, err := s.pickKeyspace(spaces, selection.ColumnFamily)
		if err != nil {
			return err
		}
		spaces = []keyspace{picked}
	}
	for _, space := range spaces {
		err := space.scan(ctx, prefixSpan(selection.Prefix), func(pair *scanner) error {
			return visit(Pair{space.columnFamily, pair.key, pair.value})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ColumnFamily sums up the live pairs of one of RocksDB's own column families.
type ColumnFamily struct {
	Name                        string
	Pairs, KeyBytes, ValueBytes int64
	FirstKey, LastKey           []byte
}

// ColumnFamilies reads the whole snapshot and counts its pairs.
func (s *Snapshot) ColumnFamilies(ctx context.Context) ([]ColumnFamily, error) {
	spaces, err := s.keyspaces(ctx)
	if err != nil {
		return nil, err
	}
	counts := make([]ColumnFamily, len(spaces))
	for i, space := range spaces {
		count := &counts[i]
		count.Name = space.columnFamily
		err := space.scan(ctx, prefixSpan(""), func(pair *scanner) error {
			if count.Pairs++; count.Pairs == 1 {
				count.FirstKey = append(count.FirstKey, pair.key...)
			}
			count.LastKey = append(count.LastKey[:0], pair.key...)
			count.KeyBytes += int64(len(pair.key))
			count.ValueBytes += int64(len(pair.value))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// Schema returns an export's table as it was then, and nil for any other snapshot.
func (s *Snapshot) Schema() (*schema.Table, error) {
	if s.Kind != Export {
		return nil, nil
	}
	table, err := schema.FromSpec(s.manifest.Table)
	if err != nil {
		return nil, &CorruptError{File: blob.Join(s.URL, ManifestName), Err: err}
	}
	return table, nil
}

// Verify compares each file of an export with the checksum in the manifest. A
// foreign snapshot has only the checksums of its blocks, which every read checks.
func (s *Snapshot) Verify(ctx context.Context) error {
	for _, file := range s.manifest.GetFiles() {
		path, release, err := fetch(ctx, s.folder, file)
		if err != nil {
			return err
		}
		_, checksum, err := checksumFile(path)
		release()
		if err != nil {
			return err
		}
		if checksum != file.Crc32C {
			return corruptf(blob.Join(s.URL, file.Name), "the file does not match its checksum in the manifest")
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
