package shard

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A batch is large enough that zstd's tables and the term table seldom push each other out of the caches.
const compressBatchBytes = 512 << 10

// compressor writes blocks as zstd frames, in order. It compresses one batch while the next is being filled,
// so that a core which has no shard of its own takes a share of this one.
type compressor struct {
	encoder          *zstd.Encoder
	filling, working *batch
	running          sync.WaitGroup
	// offsets has the start of each frame that was written, and the end of the last.
	offsets []uint64
}

type batch struct {
	plain, frames []byte
	blocks        []batchBlock
}

type batchBlock struct {
	plainEnd int
	// frame is set from the start for a block that an earlier shard has. It may then be mapped memory, which
	// the background must not read: the shard can be abandoned and the earlier one closed at any time.
	frame []byte
}

func newCompressor() (*compressor, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	return &compressor{encoder: encoder, filling: &batch{}, working: &batch{}}, err
}

func (b *batch) reset() {
	clear(b.blocks)
	*b = batch{plain: b.plain[:0], frames: b.frames[:0], blocks: b.blocks[:0]}
}

func (c *compressor) reset() {
	c.running.Wait()
	c.filling.reset()
	c.working.reset()
	c.offsets = append(c.offsets[:0], 0)
}

func (c *compressor) add(out *fileWriter, block []byte) {
	b := c.filling
	b.plain = append(b.plain, block...)
	b.blocks = append(b.blocks, batchBlock{plainEnd: len(b.plain)})
	if len(b.plain) >= compressBatchBytes {
		c.swap(out)
		c.running.Go(func() { c.compress(b) })
	}
}

// addFrame takes a block that is compressed already, and must stay valid until flush.
func (c *compressor) addFrame(frame []byte) {
	c.filling.blocks = append(c.filling.blocks, batchBlock{frame: frame})
}

// swap writes the batch that was at work, and makes it the one to fill.
func (c *compressor) swap(out *fileWriter) {
	c.running.Wait()
	done := c.working
	for _, block := range done.blocks {
		out.write(block.frame)
		c.offsets = append(c.offsets, uint64(out.offset))
	}
	done.reset()
	c.filling, c.working = done, c.filling
}

func (c *compressor) compress(b *batch) {
	start := 0
	for i := range b.blocks {
		if block, before := &b.blocks[i], len(b.frames); block.frame == nil {
			b.frames = c.encoder.EncodeAll(b.plain[start:block.plainEnd], b.frames)
			block.frame, start = b.frames[before:], block.plainEnd
		}
	}
}

// flush writes every block that was added.
func (c *compressor) flush(out *fileWriter) {
	c.swap(out)
	c.compress(c.working)
	c.swap(out)
}
