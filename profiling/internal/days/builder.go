package days

import (
	"errors"
	"fmt"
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
	// pendingRows is about how many rows of all buckets wait to be encoded.
	pendingRows = 128 << 10
	// MaxBlockRows is the most rows of a Block.
	MaxBlockRows = 2 * chunkRows
	// bucketStride keeps the buckets' pending rows from competing for the same lines of the cache.
	bucketStride = MaxBlockRows + 8
)

var errFull = errors.New("one part of the source needs more memory than runs.memory allows")

// builder gathers a layer in memory.
type builder struct {
	table  *Table
	memory int
	ids    *ids.Dealer
	texts  []*ids.Dealer // by column

	pending [][]int64 // by a block's column, bucketStride items for each bucket
	counts  []int     // of pending rows, by bucket
	blocks  [][][]byte
	encoded int // bytes in all blocks
	scratch []byte

	lastPart int64
	batch    [ids.BlockRows]ids.ID
	places   [chunkRows]uint32
	targets  [chunkRows]int // where each row goes in pending
}

func newBuilder(table *Table, memory int) *builder {
	b := &builder{
		table: table, memory: min(memory, ids.MaxDealerBytes), ids: ids.NewDealer(table.Buckets), texts: make([]*ids.Dealer, len(table.Columns)),
		counts: make([]int, table.Buckets), blocks: make([][][]byte, table.Buckets),
	}
	for range firstColumn + len(table.Columns) {
		b.pending = append(b.pending, make([]int64, table.Buckets*bucketStride))
	}
	for i, column := range table.Columns {
		if column.Text {
			b.texts[i] = ids.NewDealer(1)
		}
	}
	return b
}

// begin finds room for rows whose ids are in places. It ends the blocks that are long enough, and sooner where a part
// ends, as a block of one day can be judged as a whole.
func (b *builder) begin(rows int, part int64) error {
	enough := min(pendingRows/len(b.counts), chunkRows)
	if part != b.lastPart {
		enough, b.lastPart = enough/8, part
	}
	b.encode(max(enough, 1))
	numbers := b.pending[idColumn]
	for row, place := range b.places[:rows] {
		bucket, number := b.ids.Split(place)
		target := int(bucket)*bucketStride + b.counts[bucket]
		b.counts[bucket]++
		b.targets[row], numbers[target] = target, int64(number)
	}
	size := b.encoded + b.ids.Size()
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
	pending, targets := b.pending[column], b.targets[:len(values)]
	for row, value := range values {
		pending[targets[row]] = value
	}
}

// putTexts is put for a column of text.
func (b *builder) putTexts(column, rows int, fill func(batch []ids.ID, firstRow int)) {
	b.deal(b.texts[column-firstColumn], rows, fill)
	pending := b.pending[column]
	for row, number := range b.places[:rows] {
		pending[b.targets[row]] = int64(number)
	}
}

// deal sets the places of rows, whose ids or texts fill gives a batch at a time.
func (b *builder) deal(dealer *ids.Dealer, rows int, fill func(batch []ids.ID, firstRow int)) {
	for first := 0; first < rows; first += ids.BlockRows {
		batch := b.batch[:min(ids.BlockRows, rows-first)]
		fill(batch, first)
		dealer.Deal(batch, b.places[first:])
	}
}

// encode makes a block of each bucket's pending rows, if there are enough.
func (b *builder) encode(enough int) {
	for bucket, rows := range b.counts {
		if rows < enough {
			continue
		}
		b.scratch = littleEndian.AppendUint32(b.scratch[:0], uint32(rows))
		for _, values := range b.pending {
			b.scratch = appendVector(b.scratch, values[bucket*bucketStride:][:rows])
		}
		b.blocks[bucket] = append(b.blocks[bucket], slices.Clone(b.scratch))
		b.counts[bucket], b.encoded = 0, b.encoded+len(b.scratch)
	}
}

// addChunk takes rows of the table's query, and the number of each one's part.
func (b *builder) addChunk(chunk *duckdb.Chunk, parts []int64) error {
	b.deal(b.ids, chunk.Rows, func(batch []ids.ID, first int) { readIDs(&chunk.Columns[idColumn], batch, first) })
	if err := b.begin(chunk.Rows, parts[0]); err != nil {
		return err
	}
	b.put(partColumn, parts)
	for i, column := range b.table.Columns {
		vector := &chunk.Columns[firstColumn+i]
		if column.Text && vector.IsText() {
			b.putTexts(firstColumn+i, chunk.Rows, func(batch []ids.ID, first int) { readTexts(vector, batch, first) })
		} else if column.Text || !b.putNumbers(firstColumn+i, vector) {
			return fmt.Errorf("%s has a value that cannot be kept", column.SQL)
		}
	}
	return nil
}

func (b *builder) putNumbers(column int, vector *duckdb.Vector) (fits bool) {
	values := vector.Int64s()
	if !vector.MayHaveNulls() {
		b.put(column, values)
		return values != nil && !slices.Contains(values, Null)
	}
	for row, value := range values {
		if vector.IsNull(row) {
			value = Null
		} else if value == Null {
			return false
		}
		b.pending[column][b.targets[row]] = value
	}
	return values != nil
}

func readTexts(vector *duckdb.Vector, batch []ids.ID, first int) {
	for i := range batch {
		if batch[i] = (ids.ID{Text: vector.Text(first + i)}); len(batch[i].Text) > 0 {
			continue
		}
		if batch[i] = ids.Empty; vector.IsNull(first + i) {
			batch[i] = ids.Null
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

// finish returns the layer's sections.
func (b *builder) finish() (sections [][][]byte, err error) {
	b.encode(1)
	for bucket, list := range b.ids.Lists() {
		if err := checkIDs(list); err != nil {
			return nil, err
		}
		head := [][]byte{littleEndian.AppendUint32(nil, uint32(len(list))), list}
		sections = append(sections, slices.Concat(head, b.blocks[bucket], [][]byte{make([]byte, padding)}))
	}
	for _, texts := range b.texts {
		if sections = append(sections, nil); texts != nil {
			sections[len(sections)-1] = texts.Lists()
		}
	}
	return sections, nil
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
