package sstio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sort"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema/pb"
)

// A keyspace is one column family of a snapshot: a sorted set of pairs.
type keyspace struct {
	folder       blob.Folder
	kind         Kind
	columnFamily string
	files        []*pb.SnapshotFile // Sorted by first key, except in a checkpoint. Those of a capture are newest first.
}

// keyspaces returns every column family of the snapshot.
func (s *Snapshot) keyspaces(ctx context.Context) ([]keyspace, error) {
	var spaces []keyspace
	add := func(columnFamily string, files []*pb.SnapshotFile) {
		spaces = append(spaces, keyspace{s.folder, s.Kind, columnFamily, files})
	}
	switch s.Kind {
	case Export, Capture:
		add(rocks.DefaultColumnFamily, s.files)
	case Checkpoint:
		names, err := s.examineCheckpoint(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			add(name, s.files)
		}
	case Files:
		examined, err := s.examineFiles(ctx)
		if err != nil {
			return nil, err
		}
		for _, file := range examined {
			if name := file.columnFamily(); !slices.ContainsFunc(spaces, func(k keyspace) bool { return k.columnFamily == name }) {
				files, err := filesOf(name, examined)
				if err != nil {
					return nil, err
				}
				add(name, files)
			}
		}
	}
	return spaces, nil
}

// pickKeyspace finds a column family. Where there is only one, it serves as the default.
func (s *Snapshot) pickKeyspace(spaces []keyspace, columnFamily string) (keyspace, error) {
	var names []string
	for _, space := range spaces {
		if space.columnFamily == columnFamily || len(spaces) == 1 && columnFamily == rocks.DefaultColumnFamily {
			return space, nil
		}
		names = append(names, space.columnFamily)
	}
	return keyspace{}, fmt.Errorf("%s: %w", s.URL, suggest.Unknown("column family", columnFamily, names))
}

// within narrows the keyspace to the files that any of the spans touch.
func (k keyspace) within(spans ...rocks.Span) keyspace {
	if k.kind == Checkpoint {
		return k
	}
	all := k.files
	k.files = nil
	if k.kind == Export {
		// Its files do not overlap, and it is read in one span. Searching keeps a plan from taking ranges times files.
		span := spans[0]
		all = all[sort.Search(len(all), func(i int) bool { return bytes.Compare(all[i].LastKey, span.Lower) >= 0 }):]
		k.files = all[:sort.Search(len(all), func(i int) bool { return !startsBeforeEnd(all[i], span) })]
		return k
	}
	for _, file := range all {
		if slices.ContainsFunc(spans, func(span rocks.Span) bool {
			return bytes.Compare(file.LastKey, span.Lower) >= 0 && startsBeforeEnd(file, span)
		}) {
			k.files = append(k.files, file)
		}
	}
	return k
}

func startsBeforeEnd(file *pb.SnapshotFile, span rocks.Span) bool {
	return len(span.Upper) == 0 || bytes.Compare(file.FirstKey, span.Upper) < 0
}

// scan calls visit for each pair of span, and stops at its first error.
func (k keyspace) scan(ctx context.Context, span rocks.Span, visit func(*scanner) error) error {
	s := &scanner{ctx: ctx, span: span, layered: k.kind == Capture}
	defer s.close()
	if k.kind == Checkpoint {
		s.waiting = []run{{url: k.folder.URL(), open: func() (openSource, error) {
			return openDatabase(ctx, k.folder, k.files, k.columnFamily)
		}}}
	} else {
		for age, file := range k.within(span).files {
			s.waiting = append(s.waiting, run{url: blob.Join(k.folder.URL(), file.Name), first: file.FirstKey, age: age, open: func() (openSource, error) {
				return openSST(ctx, k.folder, file)
			}})
		}
		slices.SortStableFunc(s.waiting, func(a, b run) int { return bytes.Compare(a.first, b.first) })
		s.span.Versions = s.layered
	}
	for s.next() {
		if err := visit(s); err != nil {
			return err
		}
	}
	return s.err
}

// An openSource holds on to the local copies of its files.
type openSource struct {
	*rocks.Source
	release func()
}

func (s openSource) close() {
	s.Close()
	s.release()
}

func openSST(ctx context.Context, folder blob.Folder, file *pb.SnapshotFile) (openSource, error) {
	path, release, err := fetch(ctx, folder, file)
	if err != nil {
		return openSource{}, err
	}
	source, err := rocks.OpenFile(path)
	if err != nil {
		release()
		return openSource{}, fromRocksDB(blob.Join(folder.URL(), file.Name), file.FirstKey, err)
	}
	opened := openSource{source, release}
	if exportedName.MatchString(file.Name) && source.Properties().Stamped {
		opened.close()
		return openSource{}, corruptf(blob.Join(folder.URL(), file.Name), "the file's global sequence number has changed")
	}
	return opened, nil
}

// fetch returns a local copy of a file that still has the size that was recorded.
func fetch(ctx context.Context, folder blob.Folder, file *pb.SnapshotFile) (path string, release func(), err error) {
	path, release, err = folder.LocalPath(ctx, file.Name)
	if errors.Is(err, fs.ErrNotExist) {
		err = checkSize(folder, file, 0, false)
	}
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(path)
	if err == nil {
		err = checkSize(folder, file, info.Size(), true)
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return path, release, nil
}
