package shard

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/winnow-project/winnow/internal/prefetch"
)

const blocksPerGroup = 15

// A blockGroup is a piece of a dictionary's index, copied into two cache lines. The file has it in about five,
// and a look-up in a large package costs by the lines that it reads.
type blockGroup struct {
	// keys are the blocks' keys less the group's, without their lowest shift bits.
	keys    [blocksPerGroup]uint32
	shift   uint32
	offsets [blocksPerGroup + 1]uint32
}

// groupBlocks makes at least one group.
func (d *Dictionary) groupBlocks() {
	blocks := len(d.keys) / sortKeySize
	count := max((blocks+blocksPerGroup-1)/blocksPerGroup, 1)
	d.groupKeys, d.groups = make([]uint64, count), make([]blockGroup, count)
	for first := 0; first < blocks; first += blocksPerGroup {
		g, base, end := &d.groups[first/blocksPerGroup], d.key(first), min(first+blocksPerGroup, blocks)
		d.groupKeys[first/blocksPerGroup] = base
		g.shift = uint32(max(bits.Len64(d.key(end-1)-base)-31, 0))
		for i := range g.keys {
			if g.keys[i] = math.MaxUint32; first+i < end {
				g.keys[i] = uint32((d.key(first+i) - base) >> g.shift)
			}
		}
		for i := range end - first + 1 {
			g.offsets[i] = d.offset(first + i)
		}
	}
}

func (g *blockGroup) prefetch() {
	const size = unsafe.Sizeof(*g)
	prefetch.Bytes((*[size]byte)(unsafe.Pointer(g))[:], int(size))
}

// find takes a key less the group's. It returns the last block whose shortened key is no greater, and whether the two are equal.
func (g *blockGroup) find(key uint64) (block int, tied bool) {
	short := uint32(min(key>>(g.shift&63), math.MaxUint32-1))
	for half := 8; half > 0; half /= 2 {
		next := min(block+half, blocksPerGroup-1)
		block += (next - block) & -bit(g.keys[next] <= short)
	}
	return block, g.keys[block] == short
}
