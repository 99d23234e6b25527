package merge

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/floatsum"
	"github.com/winnow-project/winnow/internal/hugepage"
	"github.com/winnow-project/winnow/profiling/internal/days"
)

// exactInFloat is the size up to which a DOUBLE holds every integer.
const exactInFloat = 1 << 53

// tally works out a measure for each cell of a grouping. A cell that no row has reached holds 0 throughout.
type tally struct {
	*Measure
	test *columnTest
	// totals holds a sum, or for min and max a code that grows as the value gets better.
	totals []int64
	// counts holds the rows with a value, where that is needed.
	counts []int64
	// The bits of a floatsum.Sum lie in totals and errors.
	errors    []int64
	leftovers map[int][]float64

	inDoubt bool

	decoded *days.Block // whose argument is in values
	values  []int64
	taken   [settledAtOnce]int64
}

func (t *tally) begin(bucket *days.Bucket, bench *Bench, cells int) error {
	zeros := func() []int64 {
		if last := len(bench.zeros) - 1; last >= 0 {
			spare := bench.zeros[last]
			if bench.zeros = bench.zeros[:last]; cap(spare) >= cells {
				return spare[:cells]
			}
		}
		return hugepage.Make[int64](cells + cells/8)[:cells]
	}
	t.values = make([]int64, days.MaxBlockRows)
	if t.Function == "count" {
		t.counts = zeros()
		return nil
	}
	if t.totals = zeros(); t.isExtreme() {
		return nil
	}
	if t.Function == "avg" || slices.ContainsFunc(bucket.Blocks, func(block days.Block) bool { return block.Segment.Columns[t.test.column].HasNulls }) {
		t.counts = zeros()
	}
	if t.Float {
		t.errors, t.leftovers = zeros(), map[int][]float64{}
		return nil
	}
	return t.checkRange(bucket)
}

// checkRange fails unless the sum of all rows would be exact.
func (t *tally) checkRange(bucket *days.Bucket) error {
	reach, limit := 0.0, float64(1<<62)
	if t.Function == "avg" {
		limit = exactInFloat / 2
	}
	for _, block := range bucket.Blocks {
		if v := &block.Segment.Columns[t.test.column]; v.Most != days.Null {
			reach += float64(len(block.IDs)) * max(math.Abs(float64(v.Least)), math.Abs(float64(v.Most)))
		}
	}
	if reach > limit {
		return fmt.Errorf("the %s of %s may be too large", t.Function, t.Column.SQL)
	}
	return nil
}

// end gives back the cells, all of which have been taken.
func (t *tally) end(bench *Bench) {
	for _, cells := range [][]int64{t.errors, t.counts, t.totals} {
		if cells != nil {
			bench.zeros = append(bench.zeros, cells)
		}
	}
}

// add counts each of a block's rows towards its cell.
func (t *tally) add(block *days.Block, rows, cells []int) {
	if t.test.column >= 0 && t.decoded != block {
		block.Decode(t.test.column, t.values[:len(block.IDs)])
		t.decoded = block
	}
	totals, counts, values, cells := t.totals, t.counts, t.values, cells[:len(rows)]
	if counts != nil {
		for i, row := range rows {
			counts[cells[i]] -= allIf(values[row] != days.Null)
		}
	}
	switch {
	case totals == nil:
	case t.errors != nil:
		t.addFloats(rows, cells)
	case t.isExtreme():
		sign := t.sign()
		for i, row := range rows { // Null is the least integer with either sign, and so has the code 0.
			totals[cells[i]] = int64(max(uint64(totals[cells[i]]), uint64(sign*values[row]^days.Null)))
		}
	default:
		for i, row := range rows {
			totals[cells[i]] += values[row] & allIf(values[row] != days.Null)
		}
	}
}

func (t *tally) sign() int64 {
	if t.Function == "min" {
		return -1
	}
	return 1
}

func (t *tally) addFloats(rows, cells []int) {
	for i, row := range rows {
		if t.values[row] == days.Null {
			continue
		}
		cell := cells[i]
		sum := t.floatsIn(cell)
		if leftover := sum.Add(duckdb.FloatOfRank(t.values[row])); leftover != 0 {
			t.leftovers[cell] = append(t.leftovers[cell], leftover)
		}
		t.totals[cell], t.errors[cell] = int64(math.Float64bits(sum.Total)), int64(math.Float64bits(sum.Lost))
	}
}

func (t *tally) floatsIn(cell int) floatsum.Sum {
	return floatsum.Sum{Total: math.Float64frombits(uint64(t.totals[cell])), Lost: math.Float64frombits(uint64(t.errors[cell]))}
}

// take returns the ranks of some cells' totals, as duckdb.Vector.Int64s would, and clears the cells.
func (t *tally) take(cells []int) []int64 {
	taken := t.taken[:len(cells)]
	switch {
	case t.totals == nil:
		for i, cell := range cells {
			taken[i], t.counts[cell] = t.counts[cell], 0
		}
	case t.isExtreme():
		for i, cell := range cells {
			taken[i], t.totals[cell] = t.sign()*(t.totals[cell]^days.Null), 0
		}
	case t.counts == nil && !t.Float:
		for i, cell := range cells {
			taken[i], t.totals[cell] = t.totals[cell], 0
		}
	default:
		for i, cell := range cells {
			taken[i], t.totals[cell] = t.takeSum(cell), 0
		}
	}
	return taken
}

// takeSum returns a sum or an average.
func (t *tally) takeSum(cell int) int64 {
	count, sum := int64(1), float64(t.totals[cell])
	if t.counts != nil {
		count, t.counts[cell] = t.counts[cell], 0
	}
	if t.Float {
		sum, t.errors[cell] = t.floatsIn(cell).Round(t.leftovers[cell]), 0
	}
	switch {
	case count == 0:
		return days.Null
	case t.Float && t.Function == "avg":
		mean := sum / float64(count)
		t.inDoubt = t.inDoubt || mean == 0 && sum < 0 // A rank loses the sign of zero.
		return duckdb.RankOfFloat(mean)
	case t.Float:
		return duckdb.RankOfFloat(sum)
	case t.Function == "avg":
		return t.average(sum, float64(count)*math.Pow10(t.Scale))
	}
	return t.totals[cell]
}

// average divides two integers. DuckDB may round to 64 bits on the way, which can tip a quotient that lies
// almost halfway between two floats. If that would show, the tally is in doubt.
func (t *tally) average(sum, divisor float64) int64 {
	const almostHalf = 0.499
	quotient := sum / divisor
	rank, rest := duckdb.RankOfFloat(quotient), math.FMA(-quotient, divisor, sum)
	other := rank + int64(math.Copysign(1, rest))
	if divisor >= exactInFloat || math.Abs(rest/divisor) > almostHalf*math.Abs(duckdb.FloatOfRank(other)-quotient) {
		l := t.test.lookup
		t.inDoubt = t.inDoubt || divisor >= exactInFloat || t.Output != "" || l.find(rank) != l.find(other)
	}
	return rank
}

// spell returns the text that DuckDB casts a total to.
func (t *tally) spell(rank int64) (text []byte, err error) {
	const secondsInDay, firstDay, lastDay = 24 * 60 * 60, -719162, 2932896 // of the years 1 and 9999
	switch {
	case t.Output == "DOUBLE":
		return spellFloat(duckdb.FloatOfRank(rank)), nil
	case rank == math.MaxInt64 || t.Output == "DATE" && (rank < firstDay || rank > lastDay):
		return nil, fmt.Errorf("the %s of %s is out of range", t.Function, t.Column.SQL)
	case t.Output == "DATE":
		return time.Unix(rank*secondsInDay, 0).UTC().AppendFormat(nil, time.DateOnly), nil
	case t.Scale == 0:
		return strconv.AppendInt(nil, rank, 10), nil
	}
	if rank < 0 {
		text, rank = append(text, '-'), -rank
	}
	digits := strconv.FormatInt(rank, 10)
	least := t.Scale + 1
	if len(digits) < least && strings.HasPrefix(t.Output, "DECIMAL("+strconv.Itoa(t.Scale)+",") { // The type has no digit before the point.
		least--
	}
	digits = strings.Repeat("0", max(least-len(digits), 0)) + digits
	point := len(digits) - t.Scale
	return append(append(append(text, digits[:point]...), '.'), digits[point:]...), nil
}

func spellFloat(x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return []byte(strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+")))
	case size != 0 && size < 1e-4 || size >= 1e16:
		return strconv.AppendFloat(nil, x, 'e', -1, 64)
	}
	text := strconv.AppendFloat(nil, x, 'f', -1, 64)
	if !bytes.ContainsRune(text, '.') {
		text = append(text, ".0"...)
	}
	return text
}
