package days

import (
	"hash/crc32"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// MaxBlockRows is the most rows of a Block.
const MaxBlockRows = 4096

// encoder turns batches into segments. It is the memory of one goroutine.
type encoder struct {
	*writer
	batch
	// A row's bin is its kind, which is the digits of its keys, and then its bucket. Its target is its place once the rows
	// are sorted by bucket and kind. ends says where each bin then ends.
	bins, targets, ends []uint32
	kinds               []int // those that some row has
	// These are in the sorted order.
	numbers sortedColumn // of the ids
	sorted  []sortedColumn
	stored  int // how many of those are in use

	segment encodedSegment
	// These are for a column of which only some rows are needed.
	rows   []uint32
	values []int64
}

// sortedColumn is a column that is no key. It has codes for the kinds from first up to end.
type sortedColumn struct {
	first, end, width int
	codes             []byte
}

// encodedSegment's data is its extents, one after another.
type encodedSegment struct {
	head, data []byte
	extents    []extent // by bucket
}

// encode may spoil the batch.
func (e *encoder) encode(b batch) error {
	if e.batch = b; e.ids.Refuse != nil {
		e.dropRefused()
	}
	if len(e.places) == 0 {
		return nil
	}
	keys := chooseKeys(e.table, e.batch, max(min(len(e.places)/e.table.Buckets/leastKindRows, MaxKinds), 1))
	kinds := e.sort(keys)
	e.encodeColumns(keys, kinds)
	bytes := len(e.numbers.codes) + 2*(len(e.kinds)+1)*e.table.Buckets
	for _, sorted := range e.sorted[:e.stored] {
		bytes += len(sorted.codes)
	}
	e.segment.data, e.segment.extents = resized(e.segment.data, bytes)[:0], e.segment.extents[:0]
	start := uint32(0)
	for bucket := range e.table.Buckets {
		offset, end := len(e.segment.data), e.ends[e.bin(kinds-1, bucket)]
		for ; start < end; start = min(start+MaxBlockRows, end) {
			e.encodeBlock(bucket, start, min(start+MaxBlockRows, end))
		}
		data := e.segment.data[offset:]
		e.segment.extents = append(e.segment.extents, extent{Length: uint32(len(data)), Sum: crc32.Checksum(data, castagnoli)})
	}
	return e.addSegment(&e.segment)
}

func (e *encoder) dropRefused() {
	refused := uint32(ids.RefusedDealt) << e.ids.BucketBits()
	if !slices.Contains(e.places, refused) {
		return
	}
	e.rows = e.rows[:0]
	for row, place := range e.places {
		if place != refused {
			e.rows = append(e.rows, uint32(row))
		}
	}
	if e.places = pick(e.places, e.rows); len(e.rows) > 0 {
		keepRows(e.columns, e.rows)
	}
}

func (e *encoder) bin(kind, bucket int) int { return kind<<e.ids.BucketBits() | bucket }

// sort is a counting sort, which keeps the rows of a bin in their order. It returns how many kinds there might be.
func (e *encoder) sort(keys []*key) (kinds int) {
	rows := len(e.places)
	e.bins, e.targets, kinds = resized(e.bins, rows), resized(e.targets, rows), 1
	clear(e.bins)
	for _, k := range keys {
		k.appendDigits(e.bins, e.batch)
		kinds *= k.digits
	}
	e.ends = resized(e.ends, e.bin(kinds, 0))
	clear(e.ends)
	placeBits := countBins(e.ends, e.bins, e.places, e.ids.BucketBits())
	var rowsOfKind [MaxKinds]uint32
	start := uint32(0)
	for bucket := range e.table.Buckets {
		for kind := range kinds {
			count := &e.ends[e.bin(kind, bucket)]
			rowsOfKind[kind] += *count
			*count, start = start, start+*count
		}
	}
	e.kinds = e.kinds[:0]
	for kind, rows := range rowsOfKind[:kinds] {
		if rows > 0 {
			e.kinds = append(e.kinds, kind)
		}
	}
	e.numbers = sortedColumn{0, len(e.kinds), 2 + 2*oneIf(placeBits>>e.ids.BucketBits() >= 1<<16), e.numbers.codes}
	if e.numbers.codes = resized(e.numbers.codes, rows*e.numbers.width); e.numbers.width == 2 {
		placeRows(view[uint16](e.numbers.codes), e.targets, e.ends, e.bins, e.places, e.ids.BucketBits())
	} else {
		placeRows(view[uint32](e.numbers.codes), e.targets, e.ends, e.bins, e.places, e.ids.BucketBits())
	}
	return kinds
}

// countBins turns each row's kind into its bin. It returns all bits that the places have.
//
//go:noinline
func countBins(counts, bins, places []uint32, bucketBits uint) (bits uint32) {
	buckets := uint32(1) << bucketBits
	for row, place := range places[:len(bins)] {
		bin := bins[row]*buckets | place&(buckets-1)
		bins[row], bits = bin, bits|place
		counts[bin]++
	}
	return bits
}

// placeRows sets each row's target, and puts its id's number there. It moves each bin's start to its end.
//
//go:noinline
func placeRows[T code](numbers []T, targets, starts, bins, places []uint32, bucketBits uint) {
	targets, places = targets[:len(bins)], places[:len(bins)]
	for row, bin := range bins {
		target := starts[bin]
		starts[bin], targets[row], numbers[target] = target+1, target, T(places[row]>>(bucketBits&31))
	}
}

// encodeColumns makes the segment's head, and the codes of the columns that are no keys.
func (e *encoder) encodeColumns(keys []*key, kinds int) {
	byKind, weight := make([][]int64, len(e.columns)), kinds
	for _, k := range keys {
		weight /= k.digits
		for i, place := range k.columns {
			for _, kind := range e.kinds {
				byKind[place] = append(byKind[place], k.values[i][kind/weight%k.digits])
			}
		}
	}
	head := append(littleEndian.AppendUint16(e.segment.head[:0], uint16(len(e.kinds))), byte(e.numbers.width))
	e.stored = 0
	for place, values := range byKind {
		if values != nil {
			vector, codes := e.encodeValues(place, values, ascending(), nil, len(values))
			head = append(vector.appendHead(append(head, 1)), codes...)
			continue
		}
		if e.stored++; e.stored > len(e.sorted) {
			e.sorted = append(e.sorted, sortedColumn{})
		}
		sorted := &e.sorted[e.stored-1]
		if sorted.first, sorted.end = 0, len(e.kinds); place < len(e.table.Columns) {
			sorted.narrow(e.table.guards(e.table.Columns[place]), byKind)
		}
		values, targets := e.keptRows(e.columns[place], sorted)
		vector, codes := e.encodeValues(place, values, targets, sorted.codes, len(e.places))
		sorted.width, sorted.codes = vector.width, codes
		head = littleEndian.AppendUint16(littleEndian.AppendUint16(vector.appendHead(append(head, 0)), uint16(sorted.first)), uint16(sorted.end))
	}
	e.segment.head = head
}

// narrow leaves out the kinds at either end that fail a guard.
func (s *sortedColumn) narrow(guards []int, byKind [][]int64) {
	fails := func(kind int) bool {
		return slices.ContainsFunc(guards, func(guard int) bool { return byKind[guard] != nil && byKind[guard][kind] != 1 })
	}
	for s.first < s.end && fails(s.first) {
		s.first++
	}
	for s.first < s.end && fails(s.end-1) {
		s.end--
	}
}

// keptRows returns the values and the targets of the rows that a column is kept for.
func (e *encoder) keptRows(c column, sorted *sortedColumn) (values []int64, targets []uint32) {
	switch {
	case sorted.first == sorted.end:
		return nil, nil
	case sorted.end-sorted.first == len(e.kinds) && c.codes == nil:
		return c.values, e.targets
	}
	least, end := uint32(e.bin(e.kinds[sorted.first], 0)), uint32(e.bin(e.kinds[sorted.end-1]+1, 0))
	e.rows = resized(e.rows, len(e.bins))
	rows, count := e.rows, 0
	for row, bin := range e.bins {
		rows[count] = uint32(row)
		count += oneIf(bin-least < end-least)
	}
	rows, e.values = rows[:count], resized(e.values, count)
	c.gather(e.values, rows)
	for i, row := range rows {
		rows[i] = e.targets[row]
	}
	return e.values, rows
}

func (e *encoder) encodeValues(place int, values []int64, targets []uint32, room []byte, rows int) (Vector, []byte) {
	if place < len(e.texts) && e.texts[place] != nil {
		e.texts[place].use(values)
	}
	return encodeVector(values, targets, room, rows)
}

// encodeBlock takes a bucket's sorted rows from start up to end.
func (e *encoder) encodeBlock(bucket int, start, end uint32) {
	data, head := extend(e.segment.data, 2*(len(e.kinds)+1))
	starts := view[uint16](head)
	starts[0] = 0
	for i, kind := range e.kinds {
		starts[i+1] = uint16(min(max(e.ends[e.bin(kind, bucket)], start), end) - start)
	}
	add := func(s *sortedColumn) {
		data = append(data, s.codes[(int(start)+int(starts[s.first]))*s.width:(int(start)+int(starts[s.end]))*s.width]...)
	}
	add(&e.numbers)
	for i := range e.stored {
		add(&e.sorted[i])
	}
	e.segment.data = data
}
