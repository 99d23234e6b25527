package index

import (
	"cmp"
	"io"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A Revision works out how the next manifest lists a package's shards, once some rows have changed.
type Revision struct {
	p *Package
	// leaving has the places of the changed rows' documents, by id.
	leaving    map[string]Place
	amendments [][]shard.Amendment // By shard.
	comparer   shard.Comparer
}

// Revise starts a revision in which the documents with these ids are deleted, unless they are amended.
func (p *Package) Revise(ids []schema.ID) (*Revision, error) {
	r := &Revision{p: p, leaving: make(map[string]Place, len(ids)), amendments: make([][]shard.Amendment, len(p.shards))}
	for _, id := range ids {
		place, found, err := p.Locate(id)
		if err != nil {
			return nil, err
		}
		if found {
			r.leaving[string(id)] = place
		}
	}
	return r, nil
}

// Within returns, in no order, the ids whose documents are in some shards, which are given by name. Call it before Amend.
func (r *Revision) Within(names []string) (ids []schema.ID) {
	named := make([]bool, len(r.p.shards))
	for i, s := range r.p.shards {
		named[i] = slices.Contains(names, s.listed.Name)
	}
	for id, place := range r.leaving {
		if named[place.Shard] {
			ids = append(ids, schema.ID(id))
		}
	}
	return ids
}

// Amend keeps a changed row's document where it is, with new numbers, if it differs from document in nothing else.
// Call it at most once for an id.
func (r *Revision) Amend(document *shard.Document) (amended bool, err error) {
	place, found := r.leaving[string(document.ID)]
	if !found {
		return false, nil
	}
	s := r.p.shards[place.Shard]
	defer s.Recover(&err)
	amendments, possible := r.comparer.Amendments(s.Reader, place.Doc, document)
	if possible {
		delete(r.leaving, string(document.ID))
		r.amendments[place.Shard] = append(r.amendments[place.Shard], amendments...)
	}
	return possible, nil
}

// Shards lists the shards that still have a live document.
func (r *Revision) Shards() (shards []*pb.ShardFile, err error) {
	deletions := make([][]uint32, len(r.p.shards))
	for _, place := range r.leaving {
		deletions[place.Shard] = append(deletions[place.Shard], place.Doc)
	}
	for i, s := range r.p.shards {
		if int64(len(deletions[i])) == r.p.LiveCount(i) {
			continue
		}
		listed := relist(s.listed)
		listed.Amendments = withAmendments(listed.Amendments, r.amendments[i])
		if len(deletions[i]) > 0 {
			if listed.Deleted, err = roaring.Or(s.deleted, roaring.BitmapOf(deletions[i]...)).ToBytes(); err != nil {
				return nil, err
			}
		}
		shards = append(shards, listed)
	}
	return shards, nil
}

// relist returns a copy that shares the deletions and the amendments.
func relist(s *pb.ShardFile) *pb.ShardFile {
	return &pb.ShardFile{
		Name: s.Name, Size: s.Size, Checksum: s.Checksum, Documents: s.Documents, Deleted: s.Deleted,
		Delta: s.Delta, RowBytes: s.RowBytes, Columns: s.Columns, Amendments: s.Amendments,
	}
}

// withAmendments leaves earlier as it is.
func withAmendments(earlier []*pb.Amendments, later []shard.Amendment) []*pb.Amendments {
	slices.SortFunc(later, func(a, b shard.Amendment) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Place, b.Place))
	})
	all := slices.Clone(earlier)
	for len(later) > 0 {
		field := later[0].Field
		for len(all) <= field {
			all = append(all, &pb.Amendments{})
		}
		places, values := all[field].Places, all[field].Values
		merged := &pb.Amendments{Places: make([]uint32, 0, len(places)+len(later)), Values: make([]uint64, 0, len(places)+len(later))}
		for ; len(later) > 0 && later[0].Field == field; later = later[1:] {
			before, replaces := slices.BinarySearch(places, later[0].Place)
			merged.Places = append(append(merged.Places, places[:before]...), later[0].Place)
			merged.Values = append(append(merged.Values, values[:before]...), uint64(later[0].Value))
			if replaces {
				before++
			}
			places, values = places[before:], values[before:]
		}
		merged.Places, merged.Values = append(merged.Places, places...), append(merged.Values, values...)
		all[field] = merged
	}
	return all
}

// NeedsColumns reports whether a shard's amendments should move to a columns file: because every delta would write many of
// them in its manifest, or because they would cost searches too much.
func (p *Package) NeedsColumns(shard int) (bool, error) {
	const minAmendments, documentsPerAmendment = 256, 64
	s := p.shards[shard]
	most := int(s.Documents()) / documentsPerAmendment
	if slices.ContainsFunc(s.listed.Amendments, func(field *pb.Amendments) bool { return len(field.Places) > max(most, minAmendments) }) {
		return true, nil
	}
	if most < minAmendments {
		return false, nil
	}
	return s.Outgrown()
}

// WriteColumns writes a shard's amended columns whole, and returns how to list the shard once they are stored under name.
func (p *Package) WriteColumns(shard int, name string, out io.Writer) (*pb.ShardFile, error) {
	columns, err := p.shards[shard].WriteColumns(out)
	if err != nil {
		return nil, err
	}
	listed := relist(p.shards[shard].listed)
	columns.Name, listed.Columns, listed.Amendments = name, columns, nil
	return listed, nil
}
