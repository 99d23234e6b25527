package days

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/xxid"
	"github.com/winnow-project/winnow/schema/spelling"
)

const (
	// chunkRows is the most rows that a builder takes at once.
	chunkRows = 2048
	// stagedRows is how many rows of all buckets are encoded together.
	stagedRows = 256 << 10
	// MaxBlockRows is the most rows of a Block.
	MaxBlockRows = 4096
	// recentBits sizes a cache of a column's short texts.
	recentBits = 10
)

var errFull = errors.New("one part of the source needs more memory than runs.memory allows")

// builder writes the rows of a layer. It holds only their different ids and texts.
type builder struct {
	table  *Table
	memory int
	ids    *ids.Dealer
	texts  []*textColumn // by column

	out     io.Writer
	written int64
	extents [][]byte // by bucket, as its section lists them
	sums    []uint32 // of those

	stages   []stage  // by a block's column
	buckets  []uint32 // of each staged row
	counts   []uint32 // of the staged rows, by bucket
	lastPart int64
	scratch  []byte

	batch  [ids.BlockRows]ids.ID
	places [chunkRows]uint32
}

type textColumn struct {
	*ids.Dealer
	recent [1 << recentBits]struct {
		text   duckdb.StoredText
		number uint32
	}
}

func newBuilder(table *Table, memory int, out io.Writer) *builder {
	b := &builder{
		table: table, memory: min(memory, ids.MaxDealerBytes), ids: ids.NewDealer(table.Buckets), texts: make([]*textColumn, len(table.Columns)),
		out: out, extents: make([][]byte, table.Buckets), sums: make([]uint32, table.Buckets),
		stages: make([]stage, firstColumn+len(table.Columns)), counts: make([]uint32, table.Buckets),
	}
	for i := range b.stages {
		b.stages[i].reset()
	}
	for i, column := range table.Columns {
		if column.Text {
			b.texts[i] = &textColumn{Dealer: ids.NewDealer(1)}
		}
	}
	return b
}

// begin stages rows whose ids are in places. A part ends the blocks before it, if there are enough
// rows for blocks of some size, as a block of one day can be judged as a whole.
func (b *builder) begin(rows int, part int64, enough int) error {
	if staged := len(b.buckets); staged+rows > stagedRows || part != b.lastPart && staged >= enough {
		if err := b.flush(); err != nil {
			return err
		}
	}
	b.lastPart, b.buckets = part, slices.Grow(b.buckets, rows)[:len(b.buckets)+rows]
	numbers, buckets, counts := b.stages[idColumn].extend(rows), b.buckets[len(b.buckets)-rows:], b.counts
	for row, place := range b.places[:rows] {
		bucket, number := b.ids.Split(place)
		buckets[row], numbers[row] = bucket, int64(number)
		counts[bucket]++
	}
	b.stages[idColumn].note(numbers)
	size := b.ids.Size()
	for _, texts := range b.texts {
		if texts != nil {
			size += texts.Size()
		}
	}
	if size > b.memory {
		return errFull
	}
	return nil
}

// put sets a column of the rows that were begun last.
func (b *builder) put(column int, values []int64) {
	copy(b.stages[column].extend(len(values)), values)
	b.stages[column].note(values)
}

// putTexts is put for a column of text, whose numbers are in places.
func (b *builder) putTexts(column, rows int) {
	numbers := b.stages[column].extend(rows)
	for row, number := range b.places[:rows] {
		numbers[row] = int64(number)
	}
	b.stages[column].note(numbers)
}

// deal sets the places of rows, whose ids or texts fill gives a batch at a time.
func (b *builder) deal(dealer *ids.Dealer, rows int, fill func(batch []ids.ID, firstRow int)) {
	for first := 0; first < rows; first += ids.BlockRows {
		batch := b.batch[:min(ids.BlockRows, rows-first)]
		fill(batch, first)
		dealer.Deal(batch, b.places[first:])
	}
}

// flush sorts the staged rows by bucket, and writes an extent for each.
func (b *builder) flush() error {
	if len(b.buckets) == 0 {
		return nil
	}
	ends, start := b.counts, uint32(0)
	for bucket, count := range b.counts {
		ends[bucket], start = start, start+count
	}
	places := b.buckets
	for row, bucket := range b.buckets {
		places[row] = ends[bucket]
		ends[bucket]++
	}
	for i := range b.stages {
		b.stages[i].encode(places)
		b.stages[i].reset()
	}
	start = 0
	for bucket, end := range ends {
		if err := b.writeExtent(bucket, int(start), int(end)); err != nil {
			return err
		}
		start = end
	}
	clear(b.counts)
	b.buckets = b.buckets[:0]
	return nil
}

func (b *builder) writeExtent(bucket, start, end int) error {
	if start == end {
		return nil
	}
	data := b.scratch[:0]
	for ; start < end; start += MaxBlockRows {
		rows := min(end-start, MaxBlockRows)
		data = littleEndian.AppendUint32(data, uint32(rows))
		for i := range b.stages {
			s := &b.stages[i]
			data = append(append(data, s.head...), s.codes[start*s.width:][:rows*s.width]...)
		}
	}
	b.extents[bucket] = littleEndian.AppendUint32(littleEndian.AppendUint64(b.extents[bucket], uint64(b.written)), uint32(len(data)))
	b.sums[bucket], b.scratch = crc32.Update(b.sums[bucket], castagnoli, data), data
	return b.write(data)
}

func (b *builder) write(data []byte) error {
	b.written += int64(len(data))
	_, err := b.out.Write(data)
	return err
}

// addChunk takes rows of the table's query, and the number of each one's part.
func (b *builder) addChunk(chunk *duckdb.Chunk, parts []int64) error {
	b.deal(b.ids, chunk.Rows, func(batch []ids.ID, first int) { readIDs(&chunk.Columns[idColumn], batch, first) })
	if err := b.begin(chunk.Rows, parts[0], leastBlockRows*len(b.counts)); err != nil {
		return err
	}
	b.put(partColumn, parts)
	for i, column := range b.table.Columns {
		vector := &chunk.Columns[firstColumn+i]
		if column.Text && vector.IsText() {
			b.dealTexts(b.texts[i], vector)
			b.putTexts(firstColumn+i, chunk.Rows)
		} else if column.Text || !b.putNumbers(&b.stages[firstColumn+i], vector) {
			return fmt.Errorf("%s has a value that cannot be kept", column.SQL)
		}
	}
	return nil
}

// leastBlockRows is the size below which a block costs more to set up than to read.
const leastBlockRows = 512

func (b *builder) putNumbers(s *stage, vector *duckdb.Vector) (fits bool) {
	values := vector.Int64s()
	if values == nil {
		return false
	}
	staged, hadNulls := s.extend(len(values)), s.lowest == Null
	if copy(staged, values); !vector.MayHaveNulls() {
		s.note(staged)
		return s.lowest != Null || hadNulls && !slices.Contains(staged, Null)
	}
	for row, value := range values {
		if vector.IsNull(row) {
			staged[row] = Null
		} else if value == Null {
			return false
		}
	}
	s.note(staged)
	return true
}

// dealTexts sets the places of a column's rows. Most columns have a few short texts, which the cache knows.
func (b *builder) dealTexts(column *textColumn, vector *duckdb.Vector) {
	texts := vector.Texts()
	for row := 0; row < len(texts); row++ {
		text := &texts[row]
		recent := &column.recent[text.Hash()>>(64-recentBits)]
		switch {
		case vector.IsNull(row):
			b.places[row] = ids.NullDealt
		case recent.text == *text && recent.number != ids.NullDealt:
			b.places[row] = recent.number
		default:
			batch := b.batch[:min(ids.BlockRows, len(texts)-row)]
			if text.Short() {
				batch = batch[:min(missedRows, len(batch))]
			}
			readTexts(vector, batch, row)
			if column.Deal(batch, b.places[row:]); text.Short() {
				recent.text, recent.number = *text, b.places[row]
			}
			row += len(batch) - 1
		}
	}
}

// missedRows is how many texts are dealt from one that the cache lacks, as it may well lack the next ones too.
const missedRows = 8

func readTexts(vector *duckdb.Vector, batch []ids.ID, first int) {
	texts := vector.Texts()[first:][:len(batch)]
	for i := range batch {
		if vector.IsNull(first + i) {
			batch[i] = ids.Null
		} else if batch[i] = (ids.ID{Text: texts[i].Bytes()}); len(batch[i].Text) == 0 {
			batch[i] = ids.Empty
		}
	}
}

func readIDs(vector *duckdb.Vector, batch []ids.ID, first int) {
	if vector.IsText() {
		readTexts(vector, batch, first)
		for i := range batch {
			if text := batch[i].Text; len(text) > 0 && text[0] <= '9' {
				batch[i] = xxid.Parse(text)
			}
		}
		return
	}
	for i, number := range vector.Int64s()[first:][:len(batch)] {
		switch {
		case vector.IsNull(first + i):
			batch[i] = ids.Null
		case number < 0:
			batch[i] = ids.ID{Text: strconv.AppendInt(nil, number, 10)}
		default:
			batch[i] = ids.ID{Number: uint64(number)}
		}
	}
}

// finish writes the layer's sections.
func (b *builder) finish() (sections []section, err error) {
	add := func(head, list []byte) {
		sum := crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, list)
		sections = append(sections, section{b.written, int64(len(head) + len(list)), sum})
		err = cmp.Or(err, b.write(head), b.write(list))
	}
	err = b.flush()
	for bucket, list := range b.ids.Lists() {
		head := littleEndian.AppendUint32(littleEndian.AppendUint32(nil, uint32(len(b.extents[bucket])/extentBytes)), b.sums[bucket])
		add(append(head, b.extents[bucket]...), list)
		err = cmp.Or(err, checkIDs(list))
	}
	for _, texts := range b.texts {
		if texts == nil {
			add(nil, nil)
		} else {
			add(nil, texts.Lists()[0])
		}
	}
	return sections, err
}

// checkIDs leaves it to SQL to tell whether an id that a spreadsheet has damaged is in any tag.
func checkIDs(list []byte) (damage error) {
	err := ids.ReadList(list, func(batch []ids.ID) {
		for _, id := range batch {
			if err := spelling.CheckID(id.Text); err != nil {
				damage = fmt.Errorf("an xxid %w", err)
			}
		}
	})
	return errors.Join(err, damage)
}
