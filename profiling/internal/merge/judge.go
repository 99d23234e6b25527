package merge

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/days"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/values"
)

// Judge applies a rule to the buckets of one reader. It is safe for concurrent use.
type Judge struct {
	rule     *Rule
	tests    []*columnTest
	measures []*columnTest // with no lookup for one that is only returned
	memory   int
	sieves   []sieve // by segment
	// byCount holds the tags that accept each count, if the rule countsFew.
	byCount [mostFew + 1]uint64
}

// columnTest is a Test, ready for a reader's blocks.
type columnTest struct {
	column int // -1 for none
	lookup *lookup
	nulls  uint64
}

// Verdict is what a rule makes of a bucket.
type Verdict struct {
	// Masks holds the tags of each id, by its number in the bucket.
	Masks []uint64
	// Values holds rows whose ID is such a number.
	Values []ids.Row
	// Dropped counts, for each tag, its rows with no id.
	Dropped [ids.MaskBits]uint64
}

// Bench is the memory that judging needs. It serves one bucket at a time, and any number of rules.
type Bench struct {
	masks, accepted [days.MaxBlockRows]uint64
	values          [days.MaxBlockRows]int64
	rows, cells     [days.MaxBlockRows]int
	coded           [days.MaxCodes]int64
	byCode          [days.MaxCodes]uint64
	varying         []*columnTest
	runs            [days.MaxBlockRows]Run
	// These are a tally's spare cells. They hold only 0, as settling leaves them.
	zeros   [][]int64
	few     []uint8
	counted [ids.MaskBits][]uint32 // see listIDs
}

// Judge prepares the rule for a reader of a table that has its columns. The totals of a bucket take up to some memory.
func (r *Rule) Judge(table *days.Table, reader *days.Reader, memory int) *Judge {
	prepare := func(t Test) *columnTest {
		prepared := &columnTest{column: slices.Index(table.Columns, t.Column), nulls: t.Nulls}
		if len(t.Starts) > 0 {
			prepared.lookup = newLookup(slices.Clone(t.Starts))
			prepared.lookup.masks = t.Masks
			prepared.lookup.seal()
		}
		if t.Column.Text {
			prepared.lookup = prepared.lookup.ofTexts(t.Texts, reader.Texts(prepared.column))
		}
		return prepared
	}
	j := &Judge{rule: r, memory: memory}
	for _, t := range r.Tests {
		j.tests = append(j.tests, prepare(t))
	}
	for _, m := range r.Measures {
		j.measures = append(j.measures, prepare(m.Test))
	}
	for count := 1; count <= mostFew && r.countsFew(); count++ {
		l := j.measures[0].lookup
		j.byCount[count] = l.masks[l.find(int64(count))]
	}
	bench := new(Bench)
	for _, segment := range reader.Segments() {
		j.sieves = append(j.sieves, j.newSieve(segment, bench))
	}
	return j
}

// ofTexts returns a lookup, only for narrow, of the places in some texts. l is by their ranks among the compared ones.
func (l *lookup) ofTexts(compared, texts []string) *lookup {
	byPlace := make([]uint64, len(texts)+1)
	for place, text := range texts {
		rank, found := slices.BinarySearch(compared, text)
		if rank *= 2; found {
			rank++
		}
		byPlace[place] = l.masks[l.find(int64(rank))]
	}
	return &lookup{greatest: int64(len(texts)), byRank: byPlace}
}

// Apply fills verdict, reusing its memory. It fails if it cannot be sure to give what DuckDB would.
func (j *Judge) Apply(bucket *days.Bucket, bench *Bench, verdict *Verdict) error {
	*verdict = Verdict{Masks: append(verdict.Masks[:0], make([]uint64, bucket.Numbers())...), Values: verdict.Values[:0]}
	if len(j.rule.Classes) == 0 {
		j.selectRows(bucket, bench, verdict)
		return nil
	}
	const mostBytesInMeasure = 3 * 8
	atOnce := max(j.memory/(bucket.Numbers()*mostBytesInMeasure*max(len(j.measures), 1)), 1)
	for classes := range slices.Chunk(j.rule.Classes, atOnce) {
		if j.rule.countsFew() {
			j.countFew(bucket, bench, classes, verdict)
		} else if err := j.group(bucket, bench, classes, verdict); err != nil {
			bench.zeros = nil
			return err
		}
	}
	verdict.drop(verdict.Masks[days.NullID])
	verdict.drop(verdict.Masks[days.EmptyID])
	return nil
}

func (v *Verdict) drop(mask uint64) {
	for ; mask != 0; mask &= mask - 1 {
		v.Dropped[bits.TrailingZeros64(mask)]++
	}
}

func (j *Judge) selectRows(bucket *days.Bucket, bench *Bench, verdict *Verdict) {
	for i := range bucket.Blocks {
		block := &bucket.Blocks[i]
		spans, tags := j.sift(block, bench, j.rule.Tags)
		if len(bench.varying) > 0 {
			addMasks(verdict.Masks, block.IDs, bench.rowMasks(block, spans, tags))
		} else {
			addSpans(verdict.Masks, block, spans, tags)
		}
		if verdict.Masks[days.NullID]|verdict.Masks[days.EmptyID] == 0 {
			continue
		}
		verdict.Masks[days.NullID], verdict.Masks[days.EmptyID] = 0, 0
		for row, mask := range bench.rowMasks(block, spans, tags) {
			if block.IDs[row] <= days.EmptyID {
				verdict.drop(mask)
			}
		}
	}
}

func addMasks(byID []uint64, numbers []uint32, masks []uint64) {
	numbers = numbers[:len(masks)]
	for row, mask := range masks {
		byID[numbers[row]] |= mask
	}
}

func addSpans(byID []uint64, block *days.Block, spans []span, tags uint64) {
	for _, s := range spans {
		mask := s.tags & tags
		for _, number := range block.IDs[block.Starts[s.first]:block.Starts[s.end]] {
			byID[number] |= mask
		}
	}
}

func fill(masks []uint64, mask uint64) {
	for filled := copy(masks, []uint64{mask}); filled < len(masks); {
		filled += copy(masks[filled:], masks[:filled])
	}
}

// judgeWhole reports whether the test treats all values of a vector alike, as it does a day that no window begins or ends in.
func (t *columnTest) judgeWhole(v *days.Vector, bench *Bench) (accepted uint64, alike bool) {
	if !v.IsText() && !v.HasNulls {
		segment := t.lookup.find(v.Least)
		return t.lookup.masks[segment], segment == t.lookup.find(v.Most)
	}
	if value, found := v.Constant(); found {
		return t.accept([]int64{value}, bench.byCode[:])[0], true
	}
	return 0, false
}

// accept returns, in room, the tags that accept each value.
func (t *columnTest) accept(values []int64, room []uint64) []uint64 {
	room = room[:len(values)]
	fill(room, ^uint64(0))
	t.lookup.narrow(room, values)
	for i, value := range values {
		if value == days.Null {
			room[i] = t.nulls
		}
	}
	return room
}

func (t *columnTest) narrowRows(block *days.Block, bench *Bench, masks []uint64) {
	if values, codes := block.Coded(t.column, &bench.coded); values != nil {
		t.accept(values, bench.byCode[:])
		for row, code := range codes[:len(masks)] {
			masks[row] &= bench.byCode[code]
		}
		return
	}
	block.Decode(t.column, bench.values[:len(masks)])
	t.narrow(&block.Segment.Columns[t.column], bench, masks)
}

// narrow takes the vector's values from the bench.
func (t *columnTest) narrow(v *days.Vector, bench *Bench, masks []uint64) {
	values := bench.values[:len(masks)]
	if !v.IsText() && !v.HasNulls {
		t.lookup.narrow(masks, values)
		return
	}
	for row, accepted := range t.accept(values, bench.accepted[:]) {
		masks[row] &= accepted
	}
}

// settledAtOnce is how many ids' totals are judged together: few enough that their cells stay in the cache.
const settledAtOnce = 256

// grouping totals a bucket's rows for some classes. Each id has a cell for each class.
type grouping struct {
	*Bench
	classes []uint64
	tags    uint64            // of all classes
	leaders uint64            // the first tag of each class
	places  [ids.MaskBits]int // of each leader's class
}

func newGrouping(bench *Bench, classes []uint64) *grouping {
	g := &grouping{Bench: bench, classes: classes}
	for place, class := range classes {
		g.tags, g.leaders, g.places[bits.TrailingZeros64(class)] = g.tags|class, g.leaders|class&-class, place
	}
	return g
}

func (j *Judge) group(bucket *days.Bucket, bench *Bench, classes []uint64, verdict *Verdict) error {
	g := newGrouping(bench, classes)
	tallies := make([]*tally, len(j.measures))
	for i, test := range j.measures {
		tallies[i] = &tally{Measure: &j.rule.Measures[i], test: test}
		if err := tallies[i].begin(bucket, bench, bucket.Numbers()*len(classes)); err != nil {
			return err
		}
	}
	for i := range bucket.Blocks {
		block := &bucket.Blocks[i]
		spans, tags := j.sift(block, bench, g.tags)
		rows := bench.takenRows(block, spans, tags)
		for _, row := range rows {
			verdict.Masks[block.IDs[row]] |= g.masks[row]
			g.masks[row] &= g.leaders
		}
		for ; len(rows) > 0; rows = g.nextRound(rows) {
			cells := g.cellsOf(rows, block.IDs)
			for _, t := range tallies {
				t.add(block, rows, cells)
			}
		}
	}
	var numbers [settledAtOnce]uint32
	for first := 0; first < len(verdict.Masks); first += settledAtOnce {
		for i := range numbers {
			numbers[i] = uint32(first + i)
		}
		masks := bench.masks[:copy(bench.masks[:settledAtOnce], verdict.Masks[first:])]
		for rows := g.firstRound(masks); len(rows) > 0; rows = g.nextRound(rows) {
			if err := g.settle(tallies, rows, numbers[:], verdict); err != nil {
				return err
			}
		}
	}
	for _, t := range tallies {
		t.end(bench)
	}
	return nil
}

// firstRound returns the rows that are in any class. Each round takes one class of each row, with no branch to mispredict.
func (g *grouping) firstRound(masks []uint64) []int {
	count, leaders, rows := 0, g.leaders, g.rows[:len(masks)]
	for row, mask := range masks {
		mask &= leaders
		masks[row], rows[count] = mask, row
		count += int((mask | -mask) >> 63)
	}
	return rows[:count]
}

func (g *grouping) nextRound(rows []int) []int {
	count, masks := 0, &g.masks
	for _, row := range rows {
		mask := masks[row] & (masks[row] - 1)
		masks[row], rows[count] = mask, row
		count += int((mask | -mask) >> 63)
	}
	return rows[:count]
}

func (g *grouping) placeOf(row int) int {
	return g.places[bits.TrailingZeros64(g.masks[row])%ids.MaskBits]
}

// cellsOf returns the cell of each row in this round.
func (g *grouping) cellsOf(rows []int, numbers []uint32) []int {
	cells, classes := g.cells[:len(rows)], len(g.classes)
	for i, row := range rows {
		cells[i] = int(numbers[row])*classes + g.placeOf(row)
	}
	return cells
}

// settle takes from some ids the tags of this round's class whose HAVING does not accept its totals.
func (g *grouping) settle(tallies []*tally, rows []int, numbers []uint32, verdict *Verdict) error {
	var passed [settledAtOnce]uint64
	var outputs []*tally
	cells := g.cellsOf(rows, numbers)
	fill(passed[:len(rows)], ^uint64(0))
	for _, t := range tallies {
		totals := t.take(cells)
		if t.inDoubt {
			return fmt.Errorf("the last digit of an average of %s is in doubt", t.Column.SQL)
		}
		if t.Output != "" {
			outputs = append(outputs, t)
		}
		if t.test.lookup != nil {
			for i, accepted := range t.test.accept(totals, g.accepted[:]) {
				passed[i] &= accepted
			}
		}
	}
	for i, row := range rows {
		number, class := numbers[row], g.classes[g.placeOf(row)]
		verdict.Masks[number] &= ^class | passed[i]
		if len(outputs) > 0 && class&passed[i] != 0 && number >= days.FirstID {
			value, err := spellAll(outputs, i)
			if err != nil {
				return err
			}
			verdict.Values = append(verdict.Values, ids.Row{ID: ids.ID{Number: uint64(number)}, Mask: class & passed[i], Value: value})
		}
	}
	return nil
}

// spellAll returns a field for each total that was taken i-th. That of NULL is empty.
func spellAll(outputs []*tally, i int) (fields []byte, err error) {
	for place, t := range outputs {
		var text []byte
		if t.taken[i] != days.Null {
			if text, err = t.spell(t.taken[i]); err != nil || len(outputs) == 1 {
				return text, err
			}
		}
		fields = values.AppendField(fields, text, place, len(outputs))
	}
	return fields, nil
}
