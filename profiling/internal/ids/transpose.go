package ids

import "github.com/RoaringBitmap/roaring/v2"

// Masks holds a mask of sets for each number of a dictionary, and turns them into a bitmap for each set.
type Masks struct {
	masks []uint64
	used  uint64 // the sets that have a member
}

// Add puts a number in the sets named by mask.
func (m *Masks) Add(number uint32, mask uint64) {
	for int(number) >= len(m.masks) {
		m.masks = append(m.masks, make([]uint64, MaskBits)...)
	}
	m.masks[number] |= mask
	m.used |= mask
}

// Drain calls visit for each set that has a member, and leaves no masks.
func (m *Masks) Drain(visit func(bit int, members *roaring.Bitmap)) {
	if m.used == 0 {
		return
	}
	for start := 0; start < len(m.masks); start += MaskBits {
		transpose((*[MaskBits]uint64)(m.masks[start:]))
	}
	dense := make([]uint64, len(m.masks)/MaskBits)
	for bit := range MaskBits {
		if m.used>>bit&1 == 1 {
			for block := range dense {
				dense[block] = m.masks[block*MaskBits+bit]
			}
			visit(bit, roaring.FromDense(dense, true))
		}
	}
	clear(m.masks)
	m.used = 0
}

// transpose mirrors a square of bits in its diagonal: it swaps the two off-diagonal
// quarters, then does the same within all quarters at once, down to single bits.
func transpose(square *[MaskBits]uint64) {
	low := uint64(1)<<(MaskBits/2) - 1
	for width := uint(MaskBits / 2); width > 0; width, low = width/2, low^low<<(width/2) {
		for row := uint(0); row < MaskBits; row = (row + width + 1) &^ width {
			upper, lower := &square[row], &square[(row+width)%MaskBits]
			swapped := (*upper>>(width%MaskBits) ^ *lower) & low
			*upper ^= swapped << (width % MaskBits)
			*lower ^= swapped
		}
	}
}
