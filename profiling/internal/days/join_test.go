package days

import (
	"regexp"
	"slices"
	"testing"
)

func TestLayersGiveTheSameRowsWhetherOrNotTheirJoinsHold(t *testing.T) {
	whole, sources := newSource(t, "COMPRESSION snappy", true)
	for name, table := range plainTables() {
		var layers []Layer
		for _, part := range whole.Parts {
			chore := whole
			chore.Parts, chore.Follow = append(chore.Parts[:0:0], part), layers
			layers = append(layers, must(chore.build(t.Context(), table, sources)))
		}
		for _, c := range []struct {
			layers []int
			joined int
		}{{[]int{0, 1, 2}, 3}, {[]int{2, 0, 1}, 3}, {[]int{1, 0}, 2}, {[]int{2, 0}, 1}, {[]int{1, 2}, 0}} {
			var some []Layer
			var want []string
			for _, number := range c.layers {
				some, want = append(some, layers[number]), append(want, rowsOf(t, table, layers[number])...)
			}
			if slices.Sort(want); !slices.Equal(rowsOf(t, table, some...), want) {
				t.Errorf("%s: the layers %v have other rows together than apart", name, c.layers)
			}
			checkNumbers(t, must(Open(t.Context(), table, some)), c.joined)
			absorbing := whole
			absorbing.Parts, absorbing.Absorb = nil, some
			absorbed := must(absorbing.build(t.Context(), table, nil))
			if !slices.Equal(withoutParts(rowsOf(t, table, absorbed)), withoutParts(want)) {
				t.Errorf("%s: the layers %v have other rows once they are absorbed", name, c.layers)
			}
		}
	}
}

// withoutParts drops the number of each row's part, which is its own in each layer.
func withoutParts(rows []string) (others []string) {
	for _, row := range rows {
		others = append(others, partInRow.ReplaceAllString(row, "$1"))
	}
	slices.Sort(others)
	return others
}

var partInRow = regexp.MustCompile(`^(id \S+|\d+) \d+`)

// checkNumbers demands one number for each id, which is the same if the ids are left out.
func checkNumbers(t *testing.T, r *Reader, wantJoined int) {
	defer r.Close()
	if joined := len(slices.DeleteFunc(slices.Clone(r.layers), func(l *openLayer) bool { return !l.joined })); joined != wantJoined {
		t.Errorf("%d layers are joined, want %d", joined, wantJoined)
	}
	for bucket := range r.table.Buckets {
		var read [2]Bucket
		for i := range read {
			if r.Nameless = i == 1; r.Read(t.Context(), bucket, &read[i]) != nil {
				t.Fatal("cannot read a bucket")
			}
		}
		different := map[string]bool{}
		for number := FirstID; number < read[0].Numbers(); number++ {
			different[read[0].ID(uint32(number)).String()] = true
		}
		sameIDs := func(a, b Block) bool { return slices.Equal(a.IDs, b.IDs) }
		if FirstID+len(different) != read[1].Numbers() || !slices.EqualFunc(read[0].Blocks, read[1].Blocks, sameIDs) {
			t.Errorf("bucket %d has %d different ids, and without them %d numbers or other rows", bucket, len(different), read[1].Numbers()-FirstID)
		}
	}
}
