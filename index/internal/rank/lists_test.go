package rank

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestThinningKeepsEveryDocumentThatReachesTheFloor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		// A new evaluator has no spare buffers, so its empty ones are nil.
		e, want, floor := &Evaluator{}, map[uint32]uint32{}, int64(random.IntN(1500))
		for range 1 + random.IntN(12) {
			var l list
			for doc, most := uint32(0), 1<<random.IntN(11); len(l.docs) == 0 || random.IntN(30) > 0; {
				doc += 1 + random.Uint32N(300)
				score := uint32(1 + random.IntN(most))
				l.docs, l.scores, want[doc] = append(l.docs, doc), append(l.scores, score), want[doc]+score
			}
			e.push(l)
		}
		maps.DeleteFunc(want, func(_, sum uint32) bool { return int64(sum) < floor })
		e.thin(0, floor)
		e.free = nil
		found, got := e.unite(0), map[uint32]uint32{}
		found.dropBelow(floor)
		for i, doc := range found.docs {
			got[doc] = found.scores[i]
		}
		if !maps.Equal(got, want) {
			t.Fatalf("floor %d: got %v, want %v", floor, got, want)
		}
	}
}
