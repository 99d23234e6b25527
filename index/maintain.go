package index

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// These methods serve whoever writes a package's next manifest. A shard is named by its place in the manifest.

// Deleted returns a copy of a shard's deleted documents.
func (p *Package) Deleted(shard int) *roaring.Bitmap { return p.shards[shard].deleted.Clone() }

// LiveCount returns how many of a shard's documents are not deleted.
func (p *Package) LiveCount(shard int) int64 {
	return int64(p.shards[shard].Documents()) - int64(p.shards[shard].deleted.GetCardinality())
}

// IDs returns, in order, the ids of some of a shard's documents.
func (p *Package) IDs(shard int, docs *roaring.Bitmap) (ids []schema.ID, err error) {
	s := p.shards[shard]
	defer s.Recover(&err)
	for doc := range roaring.Values(docs) {
		ids = append(ids, s.ID(doc))
	}
	return ids, nil
}

// Written yields the live documents in id order as their shards were given them, but for text that is not
// stored. Each is valid until the next.
func (p *Package) Written() iter.Seq2[*shard.Document, error] {
	return inIDOrder(p, func(fetcher *shard.Fetcher, place Place) (document *shard.Document, err error) {
		s := p.shards[place.Shard]
		defer s.Recover(&err)
		document = fetcher.Fetch(s.Reader, place.Doc)
		for i, field := range p.config.Fields {
			if !field.Stored && field.Type != pb.IndexField_TEXT {
				s.Field(i).AppendValues(&document.Fields[i], place.Doc)
			}
		}
		return document, nil
	})
}

// Dimensions returns, by field, the length of the package's vectors, or 0 where it has none.
func (p *Package) Dimensions() []int32 {
	dimensions := make([]int32, len(p.config.Fields))
	for _, s := range p.shards {
		for i := range dimensions {
			dimensions[i] = max(dimensions[i], int32(s.Field(i).Dimensions()))
		}
	}
	return dimensions
}

// ValueCount returns how many values a shard's live documents have in a field that is not text.
func (p *Package) ValueCount(shard, field int) (count int64, err error) {
	s := p.shards[shard]
	defer s.Recover(&err)
	column := s.Field(field).Column()
	for doc := range s.Documents() {
		if start, end := column.Span(doc); !s.deleted.Contains(doc) {
			count += int64(end - start)
		}
	}
	return count, nil
}
