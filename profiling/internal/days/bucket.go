package days

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"unsafe"

	"github.com/winnow-project/winnow/internal/prefetch"
	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// Bucket is all rows of some ids, in no set order. Reading another into it reuses its memory.
type Bucket struct {
	Blocks []Block
	Rows   int
	// MayLackIDs is set if a row may have a number below FirstID.
	MayLackIDs bool

	ids     ids.Dictionary
	count   int            // of the ids, even if they have not been read
	listed  ids.Dictionary // by one layer
	list    []byte
	data    []byte   // of the layers' sections
	windows []window // by segment
	numbers []uint32 // of the rows of all blocks
	codes   [][]byte // likewise
	renamed []uint32 // the numbers of one layer's ids, or none if they stay
	values  [MaxBlockRows]int64
}

// Block is up to MaxBlockRows rows of one segment.
type Block struct {
	// IDs holds the number of each row's id.
	IDs     []uint32
	Segment *Segment
	// The rows of kind k lie from Starts[k] up to Starts[k+1], in the order of the source.
	Starts []uint16

	codes [][]byte // for each column of the layer that is no key
}

// prefetchedBytes is how much is asked for ahead. The processor foresees the rest once that is read.
const prefetchedBytes = 2 << 10

// Prefetch has the processor load a column's codes while it goes on with other work.
func (b *Block) Prefetch(column int) {
	if v := &b.Segment.Columns[column]; !v.IsKey {
		prefetch.Bytes(b.codes[v.slot], prefetchedBytes)
	}
	prefetch.Lines([]uintptr{uintptr(unsafe.Pointer(&b.Starts[0]))})
}

// Numbers returns one more than the greatest number of an id.
func (b *Bucket) Numbers() int { return FirstID + b.count }

// ID returns the id with a number from FirstID on. No row may be left that has it.
func (b *Bucket) ID(number uint32) ids.ID {
	if b.ids.Len() == 0 { // See Reader.Nameless.
		return ids.ID{}
	}
	return b.ids.At(number - FirstID)
}

// IDs returns the bucket's ids, each with a number that is less by FirstID.
func (b *Bucket) IDs() *ids.Dictionary { return &b.ids }

// Read fills into with one of the table's buckets.
func (r *Reader) Read(ctx context.Context, bucket int, into *Bucket) error {
	into.Rows, into.MayLackIDs = 0, bucket == 0
	return r.eachLayer(ctx, bucket, into, func(l *openLayer, head bucketHead) error {
		if r.Hide != nil {
			into.hide(int(head.all.Segment), r.Hide)
		}
		for i, e := range head.extents {
			if i+1 < len(head.extents) {
				prefetch.Bytes(into.windowOf(l, head.extents[i+1]).holding(l, head.extents[i+1]), prefetchedBytes)
			}
			if err := into.addExtent(ctx, l, e); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachLayer empties into, and calls visit once it has added each layer's ids.
func (r *Reader) eachLayer(ctx context.Context, bucket int, into *Bucket, visit func(*openLayer, bucketHead) error) error {
	into.ids.Reset()
	into.dropBlocks()
	into.count = 0
	needsIDs := !r.Nameless || r.Hide != nil || slices.ContainsFunc(r.layers, func(l *openLayer) bool { return !l.joined })
	for _, l := range r.layers {
		head, err := l.readHead(ctx, bucket, &into.data)
		if err != nil {
			return err
		}
		if err := into.addIDs(ctx, l, head, needsIDs); err != nil {
			return err
		}
		if err := visit(l, head); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (b *Bucket) dropBlocks() {
	b.data, b.numbers, b.codes, b.Blocks = b.data[:0], b.numbers[:0], b.codes[:0], b.Blocks[:0]
}

// take returns room for some items at the end of a pool. What was taken before stays where it is.
func take[T any](pool *[]T, count int) []T {
	if cap(*pool)-len(*pool) < count {
		*pool = make([]T, 0, 2*cap(*pool)+count)
	}
	*pool = (*pool)[:len(*pool)+count]
	return (*pool)[len(*pool)-count:]
}

// window is some bytes of a layer. A segment's extents follow each other, and are too small to be worth a read each.
type window struct {
	layer  *openLayer
	offset int64
	data   []byte
}

func (b *Bucket) windowOf(l *openLayer, e extent) *window {
	number := l.segments[e.Segment].Number
	b.windows = append(b.windows, make([]window, max(number+1-len(b.windows), 0))...)
	return &b.windows[number]
}

// holding returns nil unless the window has all of an extent.
func (w *window) holding(l *openLayer, e extent) []byte {
	if start := e.offset() - w.offset; w.layer == l && start >= 0 && start+int64(e.Length) <= int64(len(w.data)) {
		return w.data[start:][:e.Length]
	}
	return nil
}

func (w *window) read(ctx context.Context, l *openLayer, e extent) ([]byte, error) {
	const enoughBytes = 8 << 10
	if length := int(e.Length); w.holding(l, e) == nil {
		data := resized(w.data, max(length, min(9*length/2, enoughBytes)))
		count, err := l.file.ReadAt(data, e.offset())
		if *w = (window{l, e.offset(), data[:count]}); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	if data := w.holding(l, e); data != nil && crc32.Checksum(data, castagnoli) == e.Sum {
		return data, nil
	}
	return nil, l.damaged(ctx)
}

func (b *Bucket) addExtent(ctx context.Context, l *openLayer, e extent) error {
	segment := l.segments[e.Segment]
	if segment.skipsAll {
		return nil
	}
	data, err := b.windowOf(l, e).read(ctx, l, e)
	if err != nil {
		return err
	}
	in := input{data: data}
	for len(in.data) > 0 {
		block := Block{Segment: segment, Starts: view[uint16](in.take(2 * (segment.Kinds + 1))), codes: take(&b.codes, len(segment.stored))}
		rows := int(block.Starts[segment.Kinds])
		numbers := in.take(segment.idWidth * rows)
		for slot := range segment.stored {
			v := &segment.stored[slot]
			block.codes[slot] = in.take(v.width * int(block.Starts[v.end]-block.Starts[v.first]))
		}
		if in.short || rows > MaxBlockRows {
			return l.damaged(ctx)
		}
		if block.IDs = take(&b.numbers, rows); segment.idWidth == 2 {
			rename(block.IDs, view[uint16](numbers), b.renamed)
		} else {
			rename(block.IDs, view[uint32](numbers), b.renamed)
		}
		if segment.skipsSome {
			b.voidSkipped(&block, l.skipped)
		}
		b.Blocks, b.Rows = append(b.Blocks, block), b.Rows+rows
	}
	return nil
}

func (b *Bucket) voidSkipped(block *Block, skipped []bool) {
	parts := b.values[:len(block.IDs)]
	block.Decode(len(block.Segment.Columns)-1, parts)
	for row, part := range parts {
		if skipped[part] {
			block.IDs[row], b.MayLackIDs = Void, true
		}
	}
}

func rename[T code](numbers []uint32, stored []T, renamed []uint32) {
	numbers = numbers[:len(stored)]
	if len(renamed) > 0 {
		for row, number := range stored {
			numbers[row] = renamed[number]
		}
		return
	}
	for ; len(stored) >= 4 && len(numbers) >= 4; stored, numbers = stored[4:], numbers[4:] {
		numbers[0], numbers[1], numbers[2], numbers[3] = uint32(stored[0]), uint32(stored[1]), uint32(stored[2]), uint32(stored[3])
	}
	for row, number := range stored {
		numbers[row] = uint32(number)
	}
}
