package indexer

import (
	"cmp"
	"slices"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/sstio"
)

// A shard's weight is its number of live documents, with a large row counting for several. A full range has maxWeight.
const (
	maxWeight      = sstio.DefaultRangeRows
	bytesPerWeight = sstio.MaxRangeBytes / maxWeight
)

// A tier is the shards of some weights. They are merged once there are width of them, so a document is
// rewritten about once for each tier.
type tier struct {
	from, below int64
	width       int
}

// The first tier is narrow because its merges cost next to nothing, while every shard costs every query.
// Any two shards of the last fit in a range, so every merge leaves fewer shards in the tiers.
var tiers = [...]tier{{0, 1 << 10, 3}, {1 << 10, 1 << 13, 6}, {1 << 13, maxWeight / 2, 6}}

func weightOf(p *index.Package, shard int) int64 {
	listed, live := p.Manifest.Shards[shard], p.LiveCount(shard)
	// A full build's shard does not tell its rows' size, which is usually under twice its own.
	rowBytes := cmp.Or(listed.RowBytes, 2*listed.Size)
	return max(live, rowBytes*live/max(listed.Documents, 1)/bytesPerWeight)
}

// choose returns the places of the shards to merge, or nil if the tier is not full. It leaves alone the
// sources of running merges, and a full build's shards until they have lost half of their documents.
func (t tier) choose(p *index.Package, running []*merge) []int {
	var members []int
	for i, listed := range p.Manifest.Shards {
		weight := weightOf(p, i)
		busy := slices.ContainsFunc(running, func(m *merge) bool { return slices.Contains(m.names, listed.Name) })
		if t.from <= weight && weight < t.below && !busy && (listed.Delta || 2*p.LiveCount(i) < listed.Documents) {
			members = append(members, i)
		}
	}
	if len(members) < t.width {
		return nil
	}
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(weightOf(p, a), weightOf(p, b)) })
	var total int64
	for n, i := range members {
		if total += weightOf(p, i); total > maxWeight {
			return members[:n]
		}
	}
	return members
}
