package relevance

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	// A sample takes sampledDocuments from up to sampledShards, so that a build seldom has to fetch much from a bucket.
	sampledDocuments, sampledShards = 48, 3
	// A query has up to queryWords, and takes no more once it has queryBytes. It is cut at mostBytes.
	queryWords, queryBytes, mostBytes = 5, 30, 200
	// manyBlanks are too many texts to have been cleared one by one.
	manyBlanks = 10
)

// FieldSample is what became of the queries that were taken from one text field.
type FieldSample struct {
	Field string `json:"field"`
	// Asked counts the queries that find their document in the first package, and Lost those that do not in the second.
	Asked int `json:"asked"`
	Lost  int `json:"lost"`
	// Retyped reports that the field is no longer text, and that no text field has taken its place. That loses them all.
	Retyped bool `json:"retyped,omitempty"`
	// Queries are those that were asked, the lost ones first.
	Queries []Query `json:"-"`

	blanks []Query
}

// Fails reports whether most of the queries are lost.
func (s FieldSample) Fails() bool { return 2*s.Lost > s.Asked }

// Sample takes the first words of some texts of one package, and looks whether they still find their documents in the next, at any
// rank. It passes over documents that are gone and texts that were edited. It searches only a few shards of each package.
func Sample(ctx context.Context, storage index.Storage, first *pb.IndexManifest, next *index.Package) (samples []FieldSample, err error) {
	part, err := index.OpenManifest(storage, someShards(first))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, part.Close()) }()
	pairs, err := samplePairs(part, next)
	if err != nil {
		return nil, err
	}
	near, err := shardsHolding(next, pairs)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, near.Close()) }()
	alike := proto.Equal(first.Config, next.Manifest.Config) && first.Synonyms == next.Manifest.Synonyms
	for _, field := range first.Config.Fields {
		if field.Type != pb.IndexField_TEXT {
			continue
		}
		sample := FieldSample{Field: field.Name, Retyped: isRetyped(field, next.Manifest.Config)}
		answers := make([]answer, len(pairs))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, pair := range pairs {
			group.Go(func() error { return answers[i].ask(ctx, [2]*index.Package{part, near}, field, pair, alike) })
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for _, a := range answers {
			sample.count(a)
		}
		if len(sample.blanks) >= manyBlanks {
			sample.Asked, sample.Lost = sample.Asked+len(sample.blanks), sample.Lost+len(sample.blanks)
			sample.Queries = append(sample.blanks, sample.Queries...)
		}
		if sample.Asked > 0 {
			samples = append(samples, sample)
		}
	}
	return samples, nil
}

// someShards leaves out the small shards of deltas if it can.
func someShards(manifest *pb.IndexManifest) *pb.IndexManifest {
	var largest int64
	for _, listed := range manifest.Shards {
		largest = max(largest, listed.Documents)
	}
	large := slices.DeleteFunc(slices.Clone(manifest.Shards), func(listed *pb.ShardFile) bool { return 4*listed.Documents < largest })
	part, count := &pb.IndexManifest{Config: manifest.Config}, min(len(large), sampledShards)
	for i := range count {
		part.Shards = append(part.Shards, large[(2*i+1)*len(large)/(2*count)])
	}
	return part
}

// samplePairs returns documents that are evenly spread over part, each as the two packages have it.
func samplePairs(part, next *index.Package) (pairs [][2]*index.Document, err error) {
	for shard, listed := range part.Manifest.Shards {
		live, chosen := roaring.Flip(part.Deleted(shard), 0, uint64(listed.Documents)), roaring.New()
		count := uint64(sampledDocuments / len(part.Manifest.Shards))
		for i := range count {
			if doc, err := live.Select(uint32(i * live.GetCardinality() / count)); err == nil {
				chosen.Add(doc)
			}
		}
		ids, err := part.IDs(shard, chosen)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			text := part.FormatID(id)
			if !next.Has(text) {
				continue
			}
			before, beforeErr := part.Get(text)
			after, afterErr := next.Get(text)
			if err := cmp.Or(beforeErr, afterErr); err != nil {
				return nil, err
			}
			pairs = append(pairs, [2]*index.Document{before, after})
		}
	}
	return pairs, nil
}

// shardsHolding opens the part of a package that has the pairs' second documents. Whether one matches does not depend on the rest.
func shardsHolding(next *index.Package, pairs [][2]*index.Document) (*index.Package, error) {
	table, err := schema.FromSpec(next.Manifest.Config.Table)
	if err != nil {
		return nil, err
	}
	part := &pb.IndexManifest{Config: next.Manifest.Config, Synonyms: next.Manifest.Synonyms}
	for _, pair := range pairs {
		id, err := table.IDKind.Parse(pair[1].ID)
		if err != nil {
			return nil, err
		}
		place, _, err := next.Locate(id)
		if err != nil {
			return nil, err
		}
		if listed := next.Manifest.Shards[place.Shard]; !slices.Contains(part.Shards, listed) {
			part.Shards = append(part.Shards, listed)
		}
	}
	return next.With(part)
}

func isRetyped(field *pb.IndexField, next *pb.IndexConfig) bool {
	hasName := func(other *pb.IndexField) bool { return other.Name == field.Name && other.Type != pb.IndexField_TEXT }
	takesItsPlace := func(other *pb.IndexField) bool {
		return other.Type == pb.IndexField_TEXT && strings.Contains(other.From, field.From)
	}
	return slices.ContainsFunc(next.Fields, hasName) && !slices.ContainsFunc(next.Fields, takesItsPlace)
}

// An answer says which of the two packages find a document by its first words.
type answer struct {
	query Query
	found [2]bool
	blank bool // The second package has no such text.
}

// ask spares the first package a query that the second answers from the same text, if the two are set up alike.
func (a *answer) ask(ctx context.Context, sides [2]*index.Package, field *pb.IndexField, pair [2]*index.Document, alike bool) error {
	before, storedBefore := storedText(sides[0], field, pair[0])
	after, storedAfter := storedText(sides[1], field, pair[1])
	if !storedBefore {
		before = after
	}
	a.query, a.blank = Query{Text: firstWords(before), Plain: true, Grades: map[string]float64{pair[0].ID: 1}}, storedAfter && after == ""
	if a.query.Text == "" || storedAfter && after != "" && after != before {
		return nil
	}
	for i, side := range slices.Backward(sides[:]) {
		if a.found[i] = a.found[1] && alike && after == before; a.found[i] {
			break
		}
		result, err := side.Search(ctx, index.Request{Query: a.query.Text, Plain: true, Match: index.MatchAll, FilterTree: index.IDs{pair[0].ID}, IDsOnly: true})
		if err != nil {
			return err
		}
		a.found[i] = result.Total > 0
	}
	return nil
}

func (s *FieldSample) count(a answer) {
	switch {
	case !a.found[0]:
	case a.found[1] && !s.Retyped:
		s.Asked, s.Queries = s.Asked+1, append(s.Queries, a.query)
	case a.blank:
		s.blanks = append(s.blanks, a.query)
	default:
		s.Asked, s.Lost, s.Queries = s.Asked+1, s.Lost+1, slices.Insert(s.Queries, 0, a.query)
	}
}

// storedText returns a document's first text from the same source as a field, and whether the package stores that source.
func storedText(p *index.Package, field *pb.IndexField, document *index.Document) (text string, stored bool) {
	for _, other := range p.Manifest.Config.Fields {
		isText := other.Type == pb.IndexField_TEXT || other.Type == pb.IndexField_KEYWORD
		if isText && other.Stored && (other.From == field.From || strings.HasPrefix(other.From, field.From+".split(")) {
			return firstText(document.Fields[other.Name]), true
		}
	}
	return "", false
}

func firstWords(text string) string {
	separates := func(r rune) bool { return unicode.IsSpace(r) || r >= '、' && unicode.IsPunct(r) }
	var query string
	words := 0
	for word := range strings.FieldsFuncSeq(text, separates) {
		if words++; words > queryWords || len(query) > queryBytes {
			break
		}
		query += " " + word
	}
	end := min(len(query), mostBytes)
	for end < len(query) && !utf8.RuneStart(query[end]) {
		end--
	}
	return strings.TrimSpace(query[:end])
}
