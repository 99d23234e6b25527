package profiling

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/sections"
	"github.com/winnow-project/winnow/profiling/runs"
)

// Segments limits a job to an audience of a published run, and divides it by a grouped tag. Either may be "".
type Segments struct {
	Run, Entity  string
	Audience, By string
}

// segmenter looks entities up in the run, and reads only the partitions that it is asked about.
type segmenter struct {
	*Segments
	folder     blob.Folder
	run        *runs.Run
	audience   *expr.Node
	partitions []*segment
	members    []string
}

// segment is what one partition of the run says about its ids.
type segment struct {
	dictionary *ids.Dictionary
	audience   *roaring.Bitmap // nil for everyone
	// Each id's members are a chain through links that starts at its head. Link 0 ends a chain.
	heads []uint32
	links []link
}

type link struct {
	member string
	next   uint32
}

func (s *Segments) open(ctx context.Context, storeURL string) (*segmenter, error) {
	store, err := runs.OpenStore(ctx, storeURL)
	if err != nil {
		return nil, err
	}
	opened := &segmenter{Segments: s}
	if opened.folder, err = blob.Open(ctx, storeURL); err != nil {
		return nil, err
	}
	if opened.run, err = store.Open(ctx, s.Run); err != nil {
		return nil, err
	}
	opened.partitions = make([]*segment, len(opened.run.Entities[s.Entity].Dictionary))
	if s.Audience != "" {
		opened.audience, err = expr.Parse(s.Audience)
	}
	return opened, err
}

// find reports whether an id is in the audience, and lists its members of the grouped
// tag, or just "" if it is in none. The list is valid until the next call.
func (s *segmenter) find(ctx context.Context, id ids.ID) (members []string, included bool, err error) {
	if s == nil {
		return nil, true, nil
	}
	partition := id.Partition(len(s.partitions))
	if s.partitions[partition] == nil {
		if s.partitions[partition], err = s.load(ctx, partition); err != nil {
			return nil, false, err
		}
	}
	part := s.partitions[partition]
	number, known := part.dictionary.Find(id)
	switch s.members = s.members[:0]; {
	case s.By == "":
	case !known || part.heads[number] == 0:
		s.members = append(s.members, "")
	default:
		for at := part.heads[number]; at != 0; at = part.links[at].next {
			s.members = append(s.members, part.links[at].member)
		}
	}
	return s.members, part.audience == nil || known && part.audience.Contains(number), nil
}

func (s *segmenter) load(ctx context.Context, index int) (part *segment, err error) {
	partition := s.run.Partition(s.Entity, index)
	part = &segment{links: make([]link, 1)}
	if part.dictionary, err = sections.ReadDictionary(ctx, s.folder, s.run.Entities[s.Entity].Dictionary[index]); err != nil {
		return nil, err
	}
	if s.audience != nil {
		if part.audience, err = partition.Share(ctx, s.audience); err != nil {
			return nil, err
		}
	}
	if s.By == "" {
		return part, nil
	}
	bitmaps, err := partition.Bitmaps(ctx, s.By)
	part.heads = make([]uint32, part.dictionary.Len())
	for member, bitmap := range bitmaps {
		if member == runs.Whole {
			continue
		}
		for number := range roaring.Values(bitmap) {
			part.links = append(part.links, link{member, part.heads[number]})
			part.heads[number] = uint32(len(part.links) - 1)
		}
	}
	return part, err
}
