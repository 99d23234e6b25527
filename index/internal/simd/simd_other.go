//go:build !amd64

package simd

func fastUnpackSums(*Block, int, []byte, uint, uint32) bool { return false }

func fastUnpackCounts(*Block, int, []byte, uint) bool { return false }

func fastGather(_, _ []uint32, _ []byte, _ uint, _, _ uint32) int { return 0 }

func fastKeep([]uint32, []byte, uint, uint64, uint64) (done, kept int) { return 0, 0 }

func fastLocate(block *Block, count int, targets []uint32, from int, which, places []uint32) (next, found int) {
	return locate(block, count, targets, from, which, places)
}

func fastScore(*Curve, []uint32, []uint32) int { return 0 }

func fastProducts(query []float32, stored []byte, _ int) (dot, square float32) {
	return products(query, stored)
}

func fastDots([]int32, []int16, []byte) int { return 0 }

func fastSums([]int32, []int8, []byte, int, []uint32) bool { return false }

func fastMerge(_, _, _ []uint32) (i, j, n int) { return 0, 0, 0 }

func fastEstimates([]float32, []int32, []uint32, []byte, int, []float32, *Scales) (done int, likely uint64) {
	return 0, 0
}
