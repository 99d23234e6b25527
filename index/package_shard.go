package index

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index/internal/live"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/refs"
	"github.com/winnow-project/winnow/schema/pb"
)

// liveShard is a shard as one manifest lists it. Packages that list it alike share it, and all share its files.
type liveShard struct {
	*shard.Reader
	file *sharedFile[*shard.Reader]
	// columns is nil if the shard has no columns file.
	columns *sharedFile[*shard.Columns]
	listed  *pb.ShardFile
	deleted *roaring.Bitmap
	view    *live.Shard
}

// sharedFile is an open file and its reader.
type sharedFile[T any] struct {
	*refs.Counted[File]
	reader T
}

// holdFile returns a listed file with one more holder. That is known, unless known is nil.
func holdFile[T any](storage Storage, listed *pb.ShardFile, known *sharedFile[T], read func(place string, file File) (T, error)) (*sharedFile[T], error) {
	if known != nil {
		known.Hold()
		return known, nil
	}
	place := storage.Locate(listed.Name)
	file, err := storage.Open(listed.Name)
	if err != nil {
		return nil, &shard.CorruptError{File: place, Cause: err}
	}
	reader, err := read(place, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &sharedFile[T]{refs.New(file), reader}, nil
}

func sameFile(a, b *pb.ShardFile) bool {
	return a.GetName() == b.GetName() && a.GetChecksum() == b.GetChecksum()
}

// openShard takes what it can from the shards of another package.
func (p *Package) openShard(listed *pb.ShardFile, shared []*liveShard) (s *liveShard, err error) {
	known := &liveShard{}
	if i := slices.IndexFunc(shared, func(s *liveShard) bool { return sameFile(s.listed, listed) }); i >= 0 {
		known = shared[i]
	}
	if proto.Equal(known.listed, listed) {
		known.hold()
		return known, nil
	}
	s = &liveShard{listed: listed, deleted: known.deleted}
	if known.listed == nil || !bytes.Equal(known.listed.Deleted, listed.Deleted) {
		if s.deleted, err = parseDeleted(p.storage.Locate(listed.Name), listed); err != nil {
			return nil, err
		}
	}
	s.file, err = holdFile(p.storage, listed, known.file, func(place string, file File) (*shard.Reader, error) {
		return shard.Open(place, file, listed, p.config)
	})
	if err != nil {
		return nil, err
	}
	if err := s.amend(p.storage, known); err != nil {
		return nil, errors.Join(err, s.release())
	}
	if known.view != nil {
		s.view = known.view.With(s.Reader, s.deleted)
	} else {
		s.view = live.New(s.Reader, s.deleted)
	}
	return s, nil
}

func parseDeleted(place string, listed *pb.ShardFile) (*roaring.Bitmap, error) {
	deleted := roaring.New()
	if len(listed.Deleted) > 0 {
		err := deleted.UnmarshalBinary(listed.Deleted)
		if err == nil {
			err = deleted.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("the deletions of shard %s are damaged: %w", place, err)
		}
	}
	if !deleted.IsEmpty() && int64(deleted.Maximum()) >= listed.Documents {
		return nil, fmt.Errorf("the deletions of shard %s list a document that it lacks", place)
	}
	return deleted, nil
}

// amend sets the reader that has the shard's listed columns and amendments.
func (s *liveShard) amend(storage Storage, known *liveShard) (err error) {
	var columns *shard.Columns
	if listed := s.listed.Columns; listed != nil {
		var open *sharedFile[*shard.Columns]
		if sameFile(listed, known.listed.GetColumns()) {
			open = known.columns
		}
		s.columns, err = holdFile(storage, listed, open, func(place string, file File) (*shard.Columns, error) {
			return shard.OpenColumns(place, file, listed)
		})
		if err != nil {
			return err
		}
		columns = s.columns.reader
	}
	s.Reader, err = s.file.reader.Amended(columns, s.listed.Amendments)
	return err
}

func (s *liveShard) hold() {
	s.file.Hold()
	if s.columns != nil {
		s.columns.Hold()
	}
}

func (s *liveShard) release() error {
	if s.columns == nil {
		return s.file.Release()
	}
	return errors.Join(s.file.Release(), s.columns.Release())
}
