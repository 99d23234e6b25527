package rocksdb

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/table/store"
)

func TestOnlyCellsThatShrinkWellAreCompressed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for pattern, want := range map[string]rocks.Format{
		"https://example.com/catalogue/items/pictures/large?item=%x": compressedFormat,
		"item %x": plainFormat,
	} {
		updates := make([]store.Update, 1000)
		for i := range updates {
			updates[i].Cells = []store.Cell{{Value: fmt.Appendf(nil, pattern, random.Uint32())}}
		}
		if got := formatFor(updates); got != want {
			t.Errorf("cells like %q get %+v", pattern, got)
		}
	}
}
