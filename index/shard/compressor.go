package shard

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow-project/winnow/index/internal/pieces"
	"github.com/winnow-project/winnow/internal/hugepage"
)

const (
	// A batch is large enough that the encoders' tables and the term table seldom push each other out of the caches.
	compressBatchBytes = 4 << 20
	// The table of pieces is learnt from blocks all over a long first batch, since words change along a table's ids.
	// It would not pay for its own room in a shard with less text than the sample.
	firstBatchBytes, sampleBytes = 16 << 20, 1 << 20
	// allowedGrowth is how much larger than zstd's frames coded blocks may be.
	allowedGrowth = 1.06
	// A larger block has a long document. A hit reads most of it anyway, and zstd packs it better.
	maxCodedBlockBytes = 2 * maxStoredBlockBytes
)

// compressor writes blocks in order, coded or as zstd frames. It compresses one batch while the next is being filled,
// so that a core which has no shard of its own takes a share of this one.
type compressor struct {
	encoder          *zstd.Encoder
	firstBatchBytes  int
	coder            *blockCoder
	fields           int
	reuse            *reuse
	filling, working *batch
	running          sync.WaitGroup
	// offsets has the start of each block that was written, and the end of the last.
	offsets []uint64

	// The first batch settles the table, which is empty if no block is coded, and with it whether blocks can be copied.
	settled, copies bool
	table           pieces.Table
}

type batch struct {
	plain, packed []byte
	blocks        []batchBlock
}

type batchBlock struct {
	plainStart, plainEnd int
	// packed is set from the start for a block that an earlier shard has. It may then be mapped memory, which
	// the background must not read: the shard can be abandoned and the earlier one closed at any time.
	packed []byte
}

func newCompressor(fields int, reuse *reuse) (*compressor, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	return &compressor{encoder: encoder, firstBatchBytes: firstBatchBytes, fields: fields, reuse: reuse, filling: &batch{}, working: &batch{}}, err
}

func (b *batch) reset() {
	clear(b.blocks)
	*b = batch{plain: b.plain[:0], packed: b.packed[:0], blocks: b.blocks[:0]}
}

func (c *compressor) reset() {
	c.running.Wait()
	c.filling.reset()
	c.working.reset()
	if cap(c.working.plain) > cap(c.filling.plain) {
		c.filling, c.working = c.working, c.filling
	}
	c.offsets, c.settled, c.copies, c.table = append(c.offsets[:0], 0), false, false, nil
}

// add takes a block. earlier is nil, or what the earlier shard made of the same block, and must stay valid until flush.
func (c *compressor) add(out *fileWriter, earlier []byte, plain func() []byte) {
	b := c.filling
	block := batchBlock{plainStart: len(b.plain)}
	if c.copies || !c.settled {
		block.packed = earlier
	}
	if block.packed == nil || !c.settled {
		b.plain = append(c.withRoom(b.plain), plain()...)
	}
	block.plainEnd = len(b.plain)
	b.blocks = append(b.blocks, block)
	if len(b.plain) >= c.firstBatchBytes || c.settled && len(b.plain) >= compressBatchBytes {
		c.settle()
		c.swap(out)
		c.running.Go(func() { c.compress(b) })
	}
}

// withRoom gives a batch that outgrows the sample all the room that it can need, since growing by steps touches five times as much memory.
func (c *compressor) withRoom(plain []byte) []byte {
	room := compressBatchBytes + maxCodedBlockBytes
	if !c.settled {
		room = c.firstBatchBytes + maxCodedBlockBytes
	}
	if len(plain) < sampleBytes || cap(plain) >= room {
		return plain
	}
	return append(hugepage.Make[byte](room)[:0], plain...)
}

// settle must see the first batch before it is compressed.
func (c *compressor) settle() {
	if c.settled {
		return
	}
	if len(c.filling.plain) >= sampleBytes {
		c.table = c.learn(c.filling)
	}
	c.settled, c.copies = true, c.reuse.earlier != nil && bytes.Equal(c.table, c.reuse.earlier.pieces())
	for i := 0; i < len(c.filling.blocks) && !c.copies; i++ {
		c.filling.blocks[i].packed = nil
	}
}

// learn returns no table for a text that zstd makes much smaller, as it does one that repeats whole sentences.
// A last byte follows the pieces: the share of a block, in 256ths, up to which its codes are surely small enough.
func (c *compressor) learn(b *batch) pieces.Table {
	const framedOneIn = 4
	if c.coder == nil {
		c.coder = &blockCoder{fields: c.fields}
	}
	c.coder.Reset()
	var sampled, overhead, framed, frames int
	count := max(len(b.blocks)*sampleBytes/len(b.plain), 1)
	for i := range count {
		block := b.blocks[i*len(b.blocks)/count]
		plain := b.plain[block.plainStart:block.plainEnd]
		if len(plain) > maxCodedBlockBytes {
			continue
		}
		sampled, overhead = sampled+len(plain), overhead+c.coder.sample(plain)
		if i%framedOneIn == 0 {
			framed, frames = framed+len(plain), frames+len(c.encoder.EncodeAll(plain, b.packed))
		}
	}
	table, expected := c.coder.Learn()
	allowed := allowedGrowth * float64(frames) / float64(max(framed, 1))
	if framed == 0 || float64(expected+overhead) > allowed*float64(sampled) {
		return nil
	}
	return append(table, byte(min(256*allowed, 255)))
}

// swap writes the batch that was at work, and makes it the one to fill.
func (c *compressor) swap(out *fileWriter) {
	c.running.Wait()
	done := c.working
	for _, block := range done.blocks {
		out.write(block.packed)
		c.offsets = append(c.offsets, uint64(out.offset))
	}
	done.reset()
	c.filling, c.working = done, c.filling
}

func (c *compressor) compress(b *batch) {
	resize(&b.packed, len(b.plain))
	b.packed = b.packed[:0]
	for i := range b.blocks {
		if block, before := &b.blocks[i], len(b.packed); block.packed == nil {
			b.packed = c.appendPacked(b.packed, b.plain[block.plainStart:block.plainEnd])
			block.packed = b.packed[before:]
		}
	}
}

// appendPacked leaves to zstd a block that the table does not suit, such as one in another language than the sample.
func (c *compressor) appendPacked(dst, plain []byte) []byte {
	if len(c.table) == 0 || len(plain) > maxCodedBlockBytes {
		return c.encoder.EncodeAll(plain, dst)
	}
	start := len(dst)
	dst = c.coder.appendCoded(dst, plain)
	size := len(dst) - start
	if 256*size <= int(c.table[len(c.table)-1])*len(plain) {
		return dst
	}
	frame := c.encoder.EncodeAll(plain, dst[len(dst):])
	if float64(size) <= allowedGrowth*float64(len(frame)) {
		return dst
	}
	return append(dst[:start], frame...)
}

// flush writes every block that was added.
func (c *compressor) flush(out *fileWriter) {
	c.settle()
	c.swap(out)
	c.compress(c.working)
	c.swap(out)
}
