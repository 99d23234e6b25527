package index

import (
	"bytes"
	"container/heap"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/minheap"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Document is a row as an index stores it.
type Document struct {
	ID     string `json:"id"`
	Fields Fields `json:"fields"`
}

// Fields holds the stored fields that a document has, by name. A value is a string, int64, float64, bool,
// time.Time or []float32; for a repeated field it is a []any of those.
type Fields map[string]any

// Place is where a live document is: a shard's place in the manifest, and the document's number in it.
type Place struct {
	Shard int
	Doc   uint32
}

// Locate finds the live document with an id.
func (p *Package) Locate(id schema.ID) (place Place, found bool, err error) {
	for i, s := range p.shards {
		place.Shard = i
		if err := s.Read(func() { place.Doc, found = s.Find(id) }); err != nil {
			return Place{}, false, err
		}
		if found && !s.deleted.Contains(place.Doc) {
			found, err = p.admits(id)
			return place, found, err
		}
	}
	return Place{}, false, nil
}

// Get returns the document with an id, or nil if there is none.
func (p *Package) Get(id string) (*Document, error) {
	parsed, err := p.idKind.Parse(id)
	if err != nil {
		return nil, err
	}
	place, found, err := p.Locate(parsed)
	if !found {
		return nil, err
	}
	document, err := p.fetch(&shard.Fetcher{}, place)
	return &document, err
}

// Has reports whether a live document has an id. It is false if a shard cannot be read.
func (p *Package) Has(id string) bool {
	parsed, err := p.idKind.Parse(id)
	if err != nil {
		return false
	}
	_, found, _ := p.Locate(parsed)
	return found
}

// FormatID returns an id as hits have it.
func (p *Package) FormatID(id schema.ID) string { return p.idKind.Format(id) }

func (p *Package) fetch(fetcher *shard.Fetcher, place Place) (document Document, err error) {
	s := p.shards[place.Shard]
	defer s.Recover(&err)
	stored := fetcher.Fetch(s.Reader, place.Doc)
	document = Document{ID: p.idKind.Format(stored.ID), Fields: make(Fields, len(stored.Fields))}
	for i, field := range p.config.Fields {
		if value := p.fieldValue(field, &stored.Fields[i]); value != nil && !p.hides(i) {
			document.Fields[field.Name] = value
		}
	}
	return document, nil
}

func (s *setting) fieldValue(field *pb.IndexField, values *shard.Values) any {
	if len(values.Vector) > 0 {
		return slices.Clone(values.Vector)
	}
	if !field.Repeated && len(values.Texts) > 0 {
		return string(values.Texts[0])
	}
	if !field.Repeated && len(values.Numbers) > 0 {
		return numberValue(field.Type, values.Numbers[0], s.location)
	}
	var list []any
	for _, text := range values.Texts {
		list = append(list, string(text))
	}
	for _, number := range values.Numbers {
		list = append(list, numberValue(field.Type, number, s.location))
	}
	if len(list) == 0 {
		return nil
	}
	return list
}

func numberValue(kind pb.IndexField_Type, number shard.Number, zone *time.Location) any {
	switch kind {
	case pb.IndexField_FLOAT:
		return number.Float()
	case pb.IndexField_BOOL:
		return number.Int() != 0
	case pb.IndexField_TIME:
		return timeOf(number, zone)
	default:
		return number.Int()
	}
}

// lastZone is the zone in which the year 9999 ends last.
var lastZone = time.FixedZone("", -12*60*60)

// timeOf returns a time in a zone, or in the nearest one in which RFC 3339 can write it exactly.
func timeOf(number shard.Number, zone *time.Location) time.Time {
	t := time.UnixMicro(number.Int()).In(zone)
	if _, offset := t.Zone(); offset%60 != 0 {
		// Local mean times have seconds in their offsets. Rounding up keeps a midnight on its day.
		t = t.In(time.FixedZone("", 60*int(math.Ceil(float64(offset)/60))))
	}
	if year := t.Year(); year < 1 || year > 9999 {
		t = t.UTC()
		if t.Year() > 9999 {
			t = t.In(lastZone)
		}
	}
	return t
}

// Documents yields every live document in id order. It stops after an error.
func (p *Package) Documents() iter.Seq2[Document, error] { return inIDOrder(p, p.fetch) }

func inIDOrder[T any](p *Package, fetch func(*shard.Fetcher, Place) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		// A cursor with no id yet sorts first, and so is advanced before any document is yielded.
		cursors := make(minheap.Of[*cursor], len(p.shards))
		for i := range cursors {
			cursors[i] = &cursor{place: Place{Shard: i, Doc: shard.End}}
		}
		for len(cursors) > 0 {
			c := cursors[0]
			if c.id != nil {
				if document, err := fetch(&c.fetcher, c.place); !yield(document, err) || err != nil {
					return
				}
			}
			if err := c.advance(p.shards[c.place.Shard]); err != nil {
				var none T
				yield(none, err)
				return
			}
			if c.id == nil {
				heap.Pop(&cursors)
			} else {
				heap.Fix(&cursors, 0)
			}
		}
	}
}

// cursor walks one shard's live documents.
type cursor struct {
	place   Place
	id      schema.ID // Nil before the first document and after the last.
	fetcher shard.Fetcher
}

func (c *cursor) advance(s *liveShard) (err error) {
	defer s.Recover(&err)
	c.id = nil
	c.place.Doc++
	for s.deleted.Contains(c.place.Doc) {
		c.place.Doc++
	}
	if c.place.Doc < s.Documents() {
		c.id = s.ID(c.place.Doc)
	}
	return nil
}

func (c *cursor) Before(other *cursor) bool { return bytes.Compare(c.id, other.id) < 0 }
