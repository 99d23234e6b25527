package simd

import "golang.org/x/sys/cpu"

var hasAVX512 = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VNNI

func fastDots(dst []int32, query []int16, rows []byte) int {
	if !hasAVX2 || len(dst) < RowsAtOnce || len(query) == 0 || len(query)%GroupSize != 0 {
		return 0
	}
	dotsAVX2(&dst[0], len(dst)/RowsAtOnce, &query[0], len(query), &rows[0])
	return len(dst) &^ (RowsAtOnce - 1)
}

func fastSums(dst []int32, weights []int8, records []byte, size int, slots []uint32) bool {
	groups := len(weights) / GroupSize
	if !hasAVX2 || len(dst) == 0 || len(slots) < len(dst) || groups == 0 || size < groups*GroupBytes || len(records) < size {
		return false
	}
	last, done := len(records)/size-1, 0
	if fours := len(dst) / 4; hasAVX512 && fours > 0 {
		sumsAVX512(&dst[0], fours, &weights[0], groups, &records[0], size, last, &slots[0], &slots[len(slots)-1])
		done = 4 * fours
	}
	if done < len(dst) {
		sumsAVX2(&dst[done], len(dst)-done, &weights[0], groups, &records[0], size, last, &slots[done], len(slots)-done-1)
	}
	return true
}

func fastEstimates(dst []float32, sums []int32, slots []uint32, records []byte, size int, cosines []float32, s *Scales) (done int, likely uint64) {
	if !hasAVX2 || len(dst) < lanes || size < factorsSize || len(records) < size {
		return 0, 0
	}
	done = len(dst) &^ (lanes - 1)
	return done, estimatesAVX2(&dst[0], &sums[0], &slots[0], done, &records[size-factorsSize], size, len(records)/size-1, &cosines[0], uint32(len(cosines)-1), s)
}

//go:noescape
func estimatesAVX2(dst *float32, sums *int32, slots *uint32, count int, factors *byte, size, lastRecord int, cosines *float32, lastCluster uint32, s *Scales) uint64

//go:noescape
func dotsAVX2(dst *int32, fours int, query *int16, width int, rows *byte)

//go:noescape
func sumsAVX2(dst *int32, count int, weights *int8, groups int, records *byte, size, lastRecord int, slots *uint32, lastSlot int)

//go:noescape
func sumsAVX512(dst *int32, fours int, weights *int8, groups int, records *byte, size, lastRecord int, slots, lastSlot *uint32)
