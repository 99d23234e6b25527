package hugepage

import (
	"slices"
	"testing"
)

func TestMakeGivesZeroedItemsOfAnySize(t *testing.T) {
	for _, length := range []int{0, 1, 700_001, 1 << 21} {
		if items := Make[[3]byte](length); cap(items) != length || !slices.Equal(items, make([][3]byte, length)) {
			t.Errorf("asked for %d, got %d of %d", length, len(items), cap(items))
		}
	}
}
