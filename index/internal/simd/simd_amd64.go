package simd

import (
	"math"

	"golang.org/x/sys/cpu"
)

// The functions here check all that the assembly takes on trust, so that no file can lead it outside a slice.
var (
	hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1
	hasVBMI = hasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI
)

const (
	wideLanes = 2 * lanes
	// maxWidth is the widest value that a 4-byte load holds at any bit offset.
	maxWidth = 25
	// maxGatherBytes keeps bit offsets within 32 bits.
	maxGatherBytes = 1 << 29
)

// spread moves eight packed values, which take width bytes, to a lane each. The upper four are loaded
// from width/2 bytes on.
type spread struct {
	bytes  [4 * lanes]byte
	shifts [lanes]uint32
}

var spreads = func() (all [maxWidth + 1]spread) {
	for width := range all {
		for lane := range lanes {
			bit := lane*width - lane/4*(width/2)*8
			all[width].shifts[lane] = uint32(bit % 8)
			for i := range 4 {
				all[width].bytes[4*lane+i] = byte(bit/8 + i)
			}
		}
	}
	return all
}()

// wideSpread is a spread for sixteen values, which are loaded at once.
type wideSpread struct {
	bytes  [4 * wideLanes]byte
	shifts [wideLanes]uint32
}

var wideSpreads = func() (all [maxWidth + 1]wideSpread) {
	for width := range all {
		for lane := range wideLanes {
			all[width].shifts[lane] = uint32(lane * width % 8)
			for i := range 4 {
				all[width].bytes[4*lane+i] = byte(lane*width/8 + i)
			}
		}
	}
	return all
}()

// groupsToUnpack returns 0 where the assembly cannot be used.
func groupsToUnpack(dst *Block, count int, packed []byte, width uint) int {
	groups := (len(dst[:count]) + lanes - 1) / lanes
	if !hasAVX2 || width > maxWidth || len(packed) < (groups-1)*int(width)+int(width/2)+16 {
		return 0
	}
	return groups
}

func fastUnpackSums(dst *Block, count int, packed []byte, width uint, previous uint32) bool {
	if groups := (len(dst[:count]) + wideLanes - 1) / wideLanes; hasVBMI && count > 0 && width <= maxWidth && len(packed) >= (groups-1)*2*int(width)+4*wideLanes {
		unpackSumsAVX512(dst, groups, &packed[0], width, &wideSpreads[width], previous)
		return true
	}
	groups := groupsToUnpack(dst, count, packed, width)
	if groups > 0 {
		unpackSumsAVX2(dst, groups, &packed[0], width, &spreads[width], previous)
	}
	return groups > 0
}

func fastUnpackCounts(dst *Block, count int, packed []byte, width uint) bool {
	groups := groupsToUnpack(dst, count, packed, width)
	if groups > 0 {
		unpackCountsAVX2(dst, groups, &packed[0], width, &spreads[width])
	}
	return groups > 0
}

func fastGather(dst, at []uint32, packed []byte, width uint, base, step uint32) int {
	if !hasAVX2 || len(at) < lanes || width > maxWidth || len(packed) < 4 || len(packed) > maxGatherBytes {
		return 0
	}
	gatherAVX2(&dst[0], &at[0], len(at)/lanes, &packed[0], uint32(len(packed)-4), uint32(width), base, step)
	return len(at) &^ (lanes - 1)
}

// compactions has, for each set of lanes, the lanes in order, a byte each.
//
//nolint:unused // The assembly reads it.
var compactions = func() (all [1 << lanes]uint64) {
	for set := range all {
		for lane := lanes - 1; lane >= 0; lane-- {
			if set>>lane&1 != 0 {
				all[set] = all[set]<<8 | uint64(lane)
			}
		}
	}
	return all
}()

func fastKeep(indexes []uint32, packed []byte, width uint, least, greatest uint64) (done, kept int) {
	if !hasAVX2 || len(indexes) < lanes || width > 32 || greatest > math.MaxUint32 || len(packed) < 8 || len(packed) > maxGatherBytes {
		return 0, 0
	}
	groups := len(indexes) / lanes
	return groups * lanes, keepAVX2(&indexes[0], groups, &packed[0], uint32(len(packed)-8), uint32(width), uint32(least), uint32(greatest-least))
}

func fastLocate(block *Block, count int, targets []uint32, from int, which, places []uint32) (next, found int) {
	if !hasAVX2 || count == 0 || len(which) == 0 {
		return locate(block, count, targets, from, which, places)
	}
	// Sixteen at once take as long as about five one by one.
	if fifth := from + 4; hasVBMI && fifth < len(targets) && targets[fifth] <= block[count-1] {
		return locateAVX512(block, count, &targets[0], from, len(targets), &which[0], &places[0])
	}
	return locateAVX2(block, count, &targets[0], from, len(targets), &which[0], &places[0])
}

func fastMerge(dst, x, y []uint32) (i, j, n int) {
	if !hasVBMI || len(x) < wideLanes || len(y) == 0 {
		return 0, 0, 0
	}
	return mergeAVX512(&dst[0], &x[0], len(x)-wideLanes, &y[0], len(y))
}

func fastScore(c *Curve, lengths, frequencies []uint32) int {
	if !hasAVX2 || len(lengths) < lanes {
		return 0
	}
	scoreAVX2(c, &lengths[0], &frequencies[0], len(lengths)/lanes)
	return len(lengths) &^ (lanes - 1)
}

func fastProducts(query []float32, stored []byte, ahead int) (dot, square float32) {
	if !hasAVX2 {
		return products(query, stored)
	}
	return productsAVX2(&query[0], &stored[0], len(query)/productLanes, ahead)
}

//go:noescape
func unpackSumsAVX2(dst *Block, groups int, packed *byte, width uint, s *spread, previous uint32)

//go:noescape
func unpackCountsAVX2(dst *Block, groups int, packed *byte, width uint, s *spread)

//go:noescape
func gatherAVX2(dst, at *uint32, groups int, packed *byte, lastOffset, width, base, step uint32)

//go:noescape
func keepAVX2(indexes *uint32, groups int, packed *byte, lastOffset, width, least, span uint32) int

//go:noescape
func locateAVX2(block *Block, count int, targets *uint32, from, end int, which, places *uint32) (next, found int)

//go:noescape
func unpackSumsAVX512(dst *Block, groups int, packed *byte, width uint, s *wideSpread, previous uint32)

//go:noescape
func locateAVX512(block *Block, count int, targets *uint32, from, end int, which, places *uint32) (next, found int)

//go:noescape
func mergeAVX512(dst, x *uint32, lastX int, y *uint32, endY int) (i, j, n int)

//go:noescape
func scoreAVX2(c *Curve, lengths, frequencies *uint32, groups int)

//go:noescape
func productsAVX2(query *float32, stored *byte, groups, ahead int) (dot, square float32)
