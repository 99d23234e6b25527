// Package live gives a shard's statistics without its deleted documents.
//
// Counting a term's deleted documents takes a pass over its postings, and a served package is replaced
// several times a second. So the views of one shard share a history of deletions and their last counts,
// and a view corrects a count by just the documents deleted between.
package live

import (
	"cmp"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index/shard"
)

const (
	// maxTallies bounds a history's memory.
	maxTallies = 1 << 16
	// A look-up of one document in postings costs about as much as reading this many of them.
	probeCost = 16
)

// Shard is a view of a shard with one set of deletions. It is safe for concurrent use.
type Shard struct {
	*shard.Reader
	// Derived keeps what searches work out from the file alone, for all its views.
	Derived *sync.Map

	deleted *roaring.Bitmap
	bits    []uint64 // The same, dense. Nil if there are none.
	history *history
	age     int // How much of history.deleted the view has.
}

type history struct {
	sync.Mutex
	deleted []uint32 // Since the first view, in order of deletion.
	tallies map[subject]tally
}

// subject is a term, or with wholeField all of a field's.
type subject struct{ field, ordinal uint32 }

const wholeField = 1<<32 - 1

// tally is about deleted documents at some age.
type tally struct {
	age               int
	documents, length int64
}

// New returns the first view of a shard. The bitmap must not change.
func New(reader *shard.Reader, deleted *roaring.Bitmap) *Shard {
	s := &Shard{Reader: reader, Derived: &sync.Map{}, deleted: deleted, history: &history{}}
	if !deleted.IsEmpty() {
		s.bits = make([]uint64, reader.Documents()/64+1)
		deleted.WriteDenseTo(s.bits)
	}
	return s
}

// With returns a view of the same file with other amendments and deletions. It continues the history if they include those of s.
func (s *Shard) With(reader *shard.Reader, deleted *roaring.Bitmap) *Shard {
	if deleted == s.deleted {
		next := *s
		next.Reader = reader
		return &next
	}
	next := New(reader, deleted)
	next.Derived = s.Derived
	added := roaring.AndNot(deleted, s.deleted).ToArray()
	h := s.history
	h.Lock()
	defer h.Unlock()
	if s.deleted.GetCardinality()+uint64(len(added)) != deleted.GetCardinality() {
		return next
	}
	// The same step may be taken twice: by the writer of a delta, and by a reader of it.
	if s.age == len(h.deleted) {
		h.deleted = append(h.deleted, added...)
	}
	if age := s.age + len(added); age <= len(h.deleted) && slices.Equal(h.deleted[s.age:age], added) {
		next.history, next.age = h, age
	}
	return next
}

// HasDeletions reports whether any document is deleted.
func (s *Shard) HasDeletions() bool { return s.bits != nil }

// Keep keeps the live ones of docs, in place.
func (s *Shard) Keep(docs []uint32) []uint32 {
	if s.bits == nil {
		return docs
	}
	kept := 0
	for _, doc := range docs {
		docs[kept] = doc
		kept += int(^s.bits[doc/64] >> (doc % 64) & 1)
	}
	return docs[:kept]
}

// Scratch is memory for one goroutine's counting.
type Scratch struct {
	postings shard.Postings
	hits     shard.Hits
}

// DocumentsWith returns how many live documents have a term.
func (s *Shard) DocumentsWith(field int, term shard.Term, scratch *Scratch) int64 {
	if s.bits == nil || term.Documents == 0 {
		return int64(term.Documents)
	}
	postings, hits := &scratch.postings, &scratch.hits
	ofAll := func() tally {
		s.Field(field).Postings(postings, term)
		hits.Docs = postings.AppendDocs(hits.Docs[:0], 0, shard.End)
		return tally{documents: int64(len(hits.Docs) - len(s.Keep(hits.Docs)))}
	}
	if term.Documents <= shard.BlockSize {
		return int64(term.Documents) - ofAll().documents
	}
	deleted := s.tally(subject{uint32(field), term.Ordinal}, int(term.Documents)/probeCost, ofAll, func(docs []uint32) tally {
		s.Field(field).Postings(postings, term)
		postings.Probe(hits, docs, false)
		return tally{documents: int64(len(hits.Docs))}
	})
	return int64(term.Documents) - deleted.documents
}

// Totals returns how many live documents have terms in a text field, and the sum of their lengths.
func (s *Shard) Totals(field int) (documents, length int64) {
	documents, length = s.Field(field).Totals()
	if s.bits == nil {
		return documents, length
	}
	lengths := s.Field(field).Lengths()
	of := func(docs []uint32) (sum tally) {
		for _, doc := range docs {
			length := int64(lengths.At(int(doc)))
			sum.documents += min(length, 1)
			sum.length += length
		}
		return sum
	}
	ofAll := func() tally { return of(s.deleted.ToArray()) }
	deleted := s.tally(subject{uint32(field), wholeField}, int(s.Documents()), ofAll, of)
	return documents - deleted.documents, length - deleted.length
}

// tally corrects the last tally of a subject if at most maxChanges documents differ, or else makes a new one.
func (s *Shard) tally(about subject, maxChanges int, ofAll func() tally, of func(docs []uint32) tally) tally {
	h := s.history
	h.Lock()
	last, known := h.tallies[about]
	changed := h.deleted[min(last.age, s.age):max(last.age, s.age)]
	h.Unlock()

	current := last
	switch {
	case !known || len(changed) > maxChanges:
		current = ofAll()
	case len(changed) == 0:
		return last
	default:
		changed = slices.Clone(changed)
		slices.Sort(changed)
		change, sign := of(changed), int64(cmp.Compare(s.age, last.age))
		current.documents += sign * change.documents
		current.length += sign * change.length
	}
	current.age = s.age

	h.Lock()
	defer h.Unlock()
	if h.tallies == nil || len(h.tallies) >= maxTallies {
		h.tallies = map[subject]tally{}
	}
	if h.tallies[about].age <= s.age {
		h.tallies[about] = current
	}
	return current
}
