package sstio

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

var idShapes = map[string]func(random *rand.Rand, i int) schema.ID{
	"dense":  func(_ *rand.Rand, i int) schema.ID { return schema.IntID(uint64(i) + 777) },
	"sparse": func(random *rand.Rand, _ int) schema.ID { return schema.IntID(random.Uint64() >> 1) },
	"skewed": func(random *rand.Rand, _ int) schema.ID {
		return schema.IntID(uint64(math.Exp2(62 * random.Float64())))
	},
	"snowflake": func(random *rand.Rand, i int) schema.ID {
		return schema.IntID(uint64(1e9+i*37)<<22 | random.Uint64N(8)<<12)
	},
	"decimal text": func(_ *rand.Rand, i int) schema.ID { return fmt.Append(nil, "sku-", i) },
	"urls": func(random *rand.Rand, _ int) schema.ID {
		return fmt.Appendf(nil, "https://site%d.example/%x", int(math.Exp(8*random.Float64())), random.Uint32())
	},
}

func sortedIDs(shape string, n int) []schema.ID {
	random := rand.New(rand.NewPCG(1, 2))
	ids := make([]schema.ID, n)
	for i := range ids {
		ids[i] = idShapes[shape](random, i)
	}
	slices.SortFunc(ids, func(a, b schema.ID) int { return bytes.Compare(a, b) })
	return slices.CompactFunc(ids, func(a, b schema.ID) bool { return bytes.Equal(a, b) })
}

func planIDs(limit budget, ids []schema.ID, payloadBytes func(i int) int64) []*pb.SnapshotRange {
	return limit.plan(surveyIDs(limit, ids, 0, len(ids), payloadBytes))
}

func surveyIDs(limit budget, ids []schema.ID, from, to int, payloadBytes func(i int) int64) []*pb.SnapshotRange {
	s := surveyor{budget: limit, families: newFamilyNames()}
	s.families.number("even")
	s.families.number("odd")
	for i := from; i < to; i++ {
		s.add(&Row{ID: ids[i], payloadBytes: payloadBytes(i), cells: []cell{{int32(i % 2), ids[i]}}})
	}
	return s.finish()
}

// The twin has a piece for each row, and so may cut anywhere.
func TestRangesDoNotDependOnWhereStretchesMeet(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for shape := range idShapes {
		ids := sortedIDs(shape, 3000)
		sizes := make([]int64, len(ids))
		for i := range sizes {
			sizes[i] = int64(math.Pow(random.Float64(), -1.2))
		}
		size := func(i int) int64 { return sizes[i] }
		for _, limit := range []budget{{1, 1e9}, {2, 1e9}, {3, 50}, {7, 1e9}, {100, 700}, {256, 1e9}, {1e9, 3000}} {
			var rows, pieces []*pb.SnapshotRange
			for i := range ids {
				rows = append(rows, surveyIDs(limit, ids, i, i+1, size)...)
			}
			for from := 0; from < len(ids); {
				to := min(len(ids), from+1+random.IntN(900))
				pieces, from = append(pieces, surveyIDs(limit, ids, from, to, size)...), to
			}
			if !slices.EqualFunc(limit.plan(rows), limit.plan(pieces), func(a, b *pb.SnapshotRange) bool { return proto.Equal(a, b) }) {
				t.Errorf("%s: the ranges differ under %v", shape, limit)
			}
			if limit.rows == 256 && len(pieces) > len(ids)/8 {
				t.Errorf("%s: %d pieces for %d rows", shape, len(pieces), len(ids))
			}
		}
	}
}

func noPayload(int) int64 { return 0 }

func TestRangesAreBalancedAndCoverEveryRow(t *testing.T) {
	limit := budget{rows: 1000, bytes: 300_000}
	for shape := range idShapes {
		ids := sortedIDs(shape, 60_000)
		// Rows decide in the first half and bytes in the second. One row alone is over the budget.
		const giant = 40_000
		size := func(i int) int64 {
			if i == giant {
				return 2 * limit.bytes
			}
			return int64(10 + i/30_000*(i%2000))
		}
		next := 0
		for _, r := range planIDs(limit, ids, size) {
			wantEqual(t, []schema.ID{ids[next], ids[next+int(r.Rows)-1]}, []schema.ID{r.FirstId, r.LastId})
			var total int64
			for range r.Rows {
				total += size(next)
				next++
			}
			if r.Rows > limit.rows || total > limit.bytes && r.Rows > 1 {
				t.Errorf("%s: a range of %d rows and %d bytes", shape, r.Rows, total)
			}
			if r.Rows < limit.rows/4 && total < limit.bytes/4 && next != len(ids) && next != giant {
				t.Errorf("%s: a tiny range of %d rows and %d bytes", shape, r.Rows, total)
			}
		}
		wantEqual(t, len(ids), next)
	}
}

func TestBoundariesFarFromAChangeStay(t *testing.T) {
	limit := budget{rows: 500, bytes: MaxRangeBytes}
	for shape := range idShapes {
		ids, random := sortedIDs(shape, 30_000), rand.New(rand.NewPCG(3, 4))
		before := map[string]bool{}
		for _, r := range planIDs(limit, ids, noPayload) {
			before[string(r.IdDigest)] = true
		}
		const trials = 20
		changed := 0
		for range trials {
			start := random.IntN(len(ids) / 2)
			for _, r := range planIDs(limit, slices.Delete(slices.Clone(ids), start, start+1+random.IntN(300)), noPayload) {
				if !before[string(r.IdDigest)] {
					changed++
				}
			}
		}
		t.Logf("%s: %d ranges, of which a deletion changes %.1f", shape, len(before), float64(changed)/trials)
		if changed > 3*trials {
			t.Errorf("%s: too many", shape)
		}
	}
}

func TestDerivedCellsDoNotCountTowardsTheBudget(t *testing.T) {
	table, cells := testTable(t, nil), numberedRows(20)
	plan := func() (firstIDs []schema.ID) {
		w := startExport(t, t.TempDir(), table, nil, fileBytes)
		w.own.surveyor.budget.bytes = 100
		for _, key := range cells.keys() {
			must(t, w.Add([]byte(key), []byte(cells[key])))
		}
		snapshot, err := w.Commit()
		must(t, err)
		for _, r := range snapshot.manifest.Ranges {
			firstIDs = append(firstIDs, r.FirstId)
		}
		return firstIDs
	}
	without := plan()
	wantEqual(t, 5, len(without)) // Rows have 14 to 16 bytes, so four fit and eight do not.
	for id := range uint64(20) {
		cells[intKey(id, "~vector")] = liveCell(string(make([]byte, 500)))
	}
	wantEqual(t, without, plan())
}
