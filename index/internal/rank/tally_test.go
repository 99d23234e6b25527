package rank

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSumAgreesWithAMap(t *testing.T) {
	random, e := rand.New(rand.NewPCG(1, 1)), &Evaluator{}
	for round := range 2000 {
		from, maxGap, floor := random.Uint32N(100_000), 1+random.Uint32N(1<<random.IntN(11)), int64(random.IntN(1500)-100)
		to, want := from, map[uint32]uint32{}
		for range random.IntN(12) {
			var l list
			for doc, most := from+random.Uint32N(maxGap), 1<<random.IntN(11); random.IntN(60) > 0; doc += 1 + random.Uint32N(maxGap) {
				score := uint32(1 + random.IntN(most))
				l.docs, l.scores, want[doc], to = append(l.docs, doc), append(l.scores, score), want[doc]+score, max(to, doc+1)
			}
			e.push(l)
		}
		maps.DeleteFunc(want, func(_, sum uint32) bool { return int64(sum) < floor })
		found := e.sum(0, from, to, floor)
		if docs := slices.Sorted(maps.Keys(want)); !slices.Equal(found.docs, docs) {
			t.Fatalf("round %d: got %v, want %v", round, found.docs, docs)
		}
		for i, doc := range found.docs {
			if found.scores[i] != want[doc] {
				t.Fatalf("round %d: document %d sums to %d, want %d", round, doc, found.scores[i], want[doc])
			}
		}
		e.release(found)
	}
}

func TestADamagedListLeavesNothingInLaterSums(t *testing.T) {
	e := &Evaluator{}
	sum := func(other uint32) (found list) {
		defer func() { _ = recover() }()
		e.push(list{[]uint32{5}, []uint32{10}})
		e.push(list{[]uint32{5}, []uint32{20}})
		e.push(list{[]uint32{other}, []uint32{1}})
		return e.sum(0, 0, 100, 0)
	}
	if found := sum(1 << 30); found.docs != nil {
		t.Fatalf("a document outside the window gave %v", found)
	}
	if found := sum(5); !slices.Equal(found.scores, []uint32{31}) {
		t.Errorf("got %v, want a sum of 31", found)
	}
}
