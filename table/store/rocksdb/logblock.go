package rocksdb

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/table/store"
)

// A block holds the change messages of one commit, or some of them. Sorted keys share most of
// their bytes and rows share their family lists, so a bulk load costs about six bytes a row.
//
//	block   = time count change...
//	time    = 8 bytes, big-endian Unix microseconds
//	count   = 8 bytes, big-endian
//	change  = uvarint(bytes shared with the previous key) string(rest of the key) list
//	list    = uvarint(index among the block's lists) [string(families joined by ':'), if it is new]
//	string  = uvarint(length) bytes
const (
	blockCountAt    = 8
	blockHeaderSize = blockCountAt + 8
	maxBlockChanges = 1024
)

var errMalformedBlock = errors.New("malformed block of change messages")

type blockBuilder struct {
	count    uint64
	data     []byte
	previous []byte
	lists    [][]string
}

func (b *blockBuilder) full() bool { return b.count >= maxBlockChanges }

// add appends the update's change message, if it has one.
func (b *blockBuilder) add(update *store.Update) {
	if len(update.Changed) == 0 {
		return
	}
	if b.count == 0 {
		b.data = append(b.data[:0], make([]byte, blockHeaderSize)...)
	}
	b.count++
	shared := 0
	for shared < min(len(update.Key), len(b.previous)) && update.Key[shared] == b.previous[shared] {
		shared++
	}
	b.previous = update.Key
	b.data = appendString(binary.AppendUvarint(b.data, uint64(shared)), update.Key[shared:])
	index := slices.IndexFunc(b.lists, func(list []string) bool { return slices.Equal(list, update.Changed) })
	if index >= 0 {
		b.data = binary.AppendUvarint(b.data, uint64(index))
		return
	}
	b.data = binary.AppendUvarint(b.data, uint64(len(b.lists)))
	b.data = appendString(b.data, []byte(strings.Join(update.Changed, ":")))
	b.lists = append(b.lists, update.Changed)
}

// finish returns the block, which is valid until the next add, and starts another.
func (b *blockBuilder) finish(now time.Time) []byte {
	setBlockTime(b.data, now)
	binary.BigEndian.PutUint64(b.data[blockCountAt:], b.count)
	b.count, b.previous, b.lists = 0, nil, b.lists[:0]
	return b.data
}

func setBlockTime(block []byte, now time.Time) {
	binary.BigEndian.PutUint64(block, uint64(now.UnixMicro()))
}

func blockCount(block []byte) uint64 { return binary.BigEndian.Uint64(block[blockCountAt:]) }

func appendString(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// blockReader yields zeros once it has failed, so that decoding reads straight down.
type blockReader struct {
	rest   []byte
	failed bool
}

func (r *blockReader) number(limit int) int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > uint64(limit) {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

func (r *blockReader) string() []byte {
	n := r.number(len(r.rest))
	if n > len(r.rest) {
		r.failed = true
		return nil
	}
	text := r.rest[:n]
	r.rest = r.rest[n:]
	return text
}

// decodeBlock returns changes that do not refer to block.
func decodeBlock(block []byte) ([]store.Change, error) {
	if len(block) < blockHeaderSize {
		return nil, errMalformedBlock
	}
	when := time.UnixMicro(int64(binary.BigEndian.Uint64(block)))
	changes := make([]store.Change, 0, min(blockCount(block), maxBlockChanges))
	var lists [][]string
	var key []byte
	r := blockReader{rest: block[blockHeaderSize:]}
	for len(r.rest) > 0 && !r.failed {
		key = slices.Concat(key[:r.number(len(key))], r.string())
		index := r.number(len(lists))
		if index == len(lists) {
			lists = append(lists, strings.Split(string(r.string()), ":"))
		}
		changes = append(changes, store.Change{Key: key, Families: lists[index], Time: when})
	}
	if r.failed || uint64(len(changes)) != blockCount(block) {
		return nil, errMalformedBlock
	}
	return changes, nil
}
