package index

import (
	"testing"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema/pb"
)

// amendedManifest gives the released package a columns file of format 1, in which the first shard's first document
// has 7001 views, and amends the third's.
func amendedManifest(t testing.TB) *pb.IndexManifest {
	manifest, err := ParseManifest("m", releasedManifest(t))
	if err != nil {
		t.Fatal(err)
	}
	first := manifest.Shards[0]
	first.Columns = &pb.ShardFile{Name: "deltas/sample.columns", Size: 343, Checksum: 0x856a84d02b415465}
	for _, field := range manifest.Config.Fields {
		first.Amendments = append(first.Amendments, &pb.Amendments{})
		if field.Name == "views" {
			first.Amendments[len(first.Amendments)-1] = &pb.Amendments{Places: []uint32{2}, Values: []uint64{uint64(shard.FromInt(9000))}}
		}
	}
	return manifest
}

func TestAColumnsFileOfFormat1OpensWhole(t *testing.T) {
	p, err := OpenManifest(releasedPackage, amendedManifest(t))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for query, want := range map[string]int64{"views:7001": 1, "views:2": 0, "views:9000": 1, "views:>100": 41} {
		if result, err := p.Search(t.Context(), Request{Query: query}); err != nil || result.Total != want {
			t.Errorf("%s: got %+v, %v; want %d", query, result, err, want)
		}
	}
}

// FuzzAmendments checks that whatever opens answers a search or fails it, without a panic.
func FuzzAmendments(f *testing.F) {
	for field := range uint8(12) {
		f.Add(field, uint32(field)*20, uint64(1)<<(field*5), field%2 == 0)
	}
	f.Fuzz(func(t *testing.T, field uint8, place uint32, value uint64, withColumns bool) {
		manifest := amendedManifest(t)
		first := manifest.Shards[0]
		if first.Amendments = nil; !withColumns {
			first.Columns = nil
		}
		for range field {
			first.Amendments = append(first.Amendments, &pb.Amendments{})
		}
		first.Amendments = append(first.Amendments, &pb.Amendments{Places: []uint32{place}, Values: []uint64{value}})
		p, err := OpenManifest(releasedPackage, manifest)
		if err != nil {
			return
		}
		defer p.Close()
		request := Request{Query: "views:>1 OR score:>0 OR free:true", Sort: []string{"day"}, Facets: []Facet{{Field: "tags"}}}
		if result, err := p.Search(t.Context(), request); err == nil && result.Total > p.Count() {
			t.Errorf("%d matches among %d documents", result.Total, p.Count())
		}
	})
}
