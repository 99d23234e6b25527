package codes

import (
	"math"
	"math/bits"
	"slices"

	"github.com/winnow-project/winnow/index/internal/simd"
)

const (
	// signsMiss is the share of a rotated vector's square that its signs fail to explain: 1 - 2/π.
	signsMiss = 0.36
	// roundingError covers what the integer form of the query and float32 sums lose.
	roundingError = 1e-4
	// A chunk of records stays in the processor's cache from their sums to their estimates.
	chunk = 64
)

// Part is one shard in a Search.
type Part struct {
	// Shard is the number that it was added under.
	Shard int

	search  *Search
	codes   *Codes
	cosines []float32 // Of the query with each cluster.
	// admitted has a bit for each slot, or is empty if all are admitted.
	admitted []uint64
	// queue has the slots of this round. Before the first, it has all that are admitted, as long as those are few.
	queue []uint32
}

func (p *Part) start(shard int, codes *Codes) {
	s, clusters := p.search, len(codes.scales)
	p.Shard, p.codes, p.queue = shard, codes, p.queue[:0]
	p.cosines, s.dots, p.admitted = sized(p.cosines, clusters), sized(s.dots, clusters), p.admitted[:0]
	codes.cosines(p.cosines, s.dots, s.vector.fixed)
}

// AdmitAll lets every vector be a candidate. It takes the place of Admit.
func (p *Part) AdmitAll() {
	if p.search.admitted += p.codes.count; p.search.admitted <= fewCodes {
		p.enqueue(0, uint32(p.codes.count))
	}
}

// Admit lets more vectors be candidates, by their places in the shard.
func (p *Part) Admit(vectors []uint32) {
	if len(p.admitted) == 0 {
		p.admitted = sized(p.admitted, p.codes.count/64+1)
		clear(p.admitted)
	}
	// Damage may admit the wrong slot, but none outside the codes.
	admitted, slots, last := p.admitted, p.codes.slots, uint32(p.codes.count-1)
	slotOf := func(vector uint32) uint32 { return min(wordAt(slots, int(min(vector, last))*wordSize), last) }
	for _, vector := range vectors {
		slot := slotOf(vector)
		admitted[slot/64] |= 1 << (slot % 64)
	}
	if p.search.admitted += len(vectors); p.search.admitted <= fewCodes {
		for _, vector := range vectors {
			p.queue = append(p.queue, slotOf(vector))
		}
	}
}

// enqueue adds the admitted slots from one up to another, and returns how many those are.
func (p *Part) enqueue(from, to uint32) int {
	queue, before := slices.Grow(p.queue, int(to-from)), len(p.queue)
	if len(p.admitted) == 0 {
		queue = queue[:before+int(to-from)]
		added := queue[before:]
		for i := range added {
			added[i] = from + uint32(i)
		}
	}
	for first := from &^ 63; len(p.admitted) > 0 && first < to; first += 64 {
		word := p.admitted[first/64]
		word &= math.MaxUint64 << (max(from, first) - first)
		word &= 1<<(to-first) - 1
		for ; word != 0; word &= word - 1 {
			queue = append(queue, first+uint32(bits.TrailingZeros64(word)))
		}
	}
	p.queue = queue
	return len(queue) - before
}

// Scan reads the codes of this round, and keeps as candidates the documents whose cosines may reach a bar.
func (p *Part) Scan(bar float64) {
	s := p.search
	var sums [chunk]int32
	for done := 0; done < len(p.queue); done += chunk {
		slots := p.queue[done:]
		count := min(len(slots), chunk)
		s.weights.Sums(sums[:count], p.codes.records, recordSize(len(s.small)), slots)
		p.sift(slots[:count], sums[:count], float32(bar))
	}
	p.queue = p.queue[:0]
}

// sift turns sums into estimates, and keeps the candidates among them.
func (p *Part) sift(slots []uint32, sums []int32, bar float32) {
	s, size := p.search, recordSize(len(p.search.small))
	var estimates [chunk]float32
	bar -= roundingError
	likely := simd.Estimates(estimates[:len(slots)], sums, slots, p.codes.records, size, p.cosines, &simd.Scales{Step: s.step, Sum: s.smallSum, Margin: s.margin(0), Bar: bar})
	for ; likely != 0; likely &= likely - 1 {
		i := bits.TrailingZeros64(likely)
		factors := p.codes.records[(int(slots[i])+1)*size-factorsSize:]
		cosine := p.cosines[min(int(wordAt(factors, clusterAt)), len(p.cosines)-1)]
		if ceiling := estimates[i] + float32(floatAt(factors, acrossAt)*s.margin(cosine)); ceiling >= bar {
			s.candidates = append(s.candidates, Candidate{uint32(p.Shard), wordAt(factors, documentAt), ceiling + roundingError, estimates[i]})
		}
	}
}

// margin, times a record's across, is how far its estimate may fall short. Only the part of the query that lies
// across the cluster's direction adds to it, so estimates are best where they matter most.
func (s *Search) margin(cosine float32) float32 {
	variance := float32(signsMiss*max(1-float32(cosine*cosine), 0)) + s.noise
	return s.deviations * float32(math.Sqrt(float64(variance)))
}
