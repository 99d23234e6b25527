package ids

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// A Dealer also takes these in place of an id. They have the numbers below FirstDealt, in bucket 0.
var (
	Null  = ID{Number: math.MaxUint64}
	Empty = ID{Number: math.MaxUint64 - 1}
)

// The numbers of Null, of Empty, and of each bucket's first id.
const (
	NullDealt = iota
	EmptyDealt
	FirstDealt
)

// MaxDealerBytes is the Size up to which a Dealer's offsets and places fit in their 32 bits.
const MaxDealerBytes = 2 << 30

// Dealer deals ids out to buckets by ID.Partition, and numbers those of each bucket. It is built for a stream with
// millions of different ids: a number or a short text costs one miss of the cache, a long text two, and the misses of a batch overlap.
type Dealer struct {
	slots []dealt
	shift uint
	// log holds the ids in the order of their arrival, encoded, and buckets where each went.
	log        []byte
	buckets    []uint16
	counts     []uint32
	bucketBits uint
	warmed     uint32 // keeps the compiler from dropping the early loads
}

// dealt is an id and its place. The top byte of high says what the rest of the key holds:
//
//	1 to 11     a text of that length
//	numberKind  a number, in low
//	longKind    a text's length, and in low its hash and then its offset in the log
type dealt struct {
	low   uint64
	high  uint32
	place uint32
}

const (
	kindShift    = 24
	longestShort = 11
	numberKind   = 0x80 << kindShift
	longKind     = 0xC0 << kindShift
	// longLength is kept of a length. The hash and the log's own length tell longer texts apart.
	longLength = 1<<kindShift - 1
)

// NewDealer returns a dealer for up to 65,536 buckets.
func NewDealer(buckets int) *Dealer {
	d := &Dealer{counts: make([]uint32, buckets), bucketBits: uint(bits.Len(uint(buckets - 1)))}
	for i := range d.counts {
		d.counts[i] = FirstDealt
	}
	d.grow()
	for number, id := range []ID{NullDealt: Null, EmptyDealt: Empty} {
		key := dealtKey(id)
		key.place = uint32(number) << d.bucketBits
		*d.vacancy(key) = key
	}
	return d
}

// Split returns the bucket and the number of a place.
func (d *Dealer) Split(place uint32) (bucket, number uint32) {
	return place & (1<<(d.bucketBits&31) - 1), place >> (d.bucketBits & 31)
}

// Size returns about how many bytes the dealer holds.
func (d *Dealer) Size() int { return 16*len(d.slots) + cap(d.log) + 2*cap(d.buckets) }

func dealtKey(id ID) dealt {
	text, le := id.Text, binary.LittleEndian
	switch n := len(text); {
	case n == 0:
		return dealt{low: id.Number, high: numberKind}
	case n > longestShort:
		return dealt{low: uint64(uint32(xxh3.Hash(text))), high: longKind | uint32(n)&longLength}
	case n >= 8:
		return dealt{low: le.Uint64(text), high: uint32(n)<<kindShift | le.Uint32(text[n-4:])>>8}
	case n >= 4:
		return dealt{low: uint64(le.Uint32(text)) | uint64(le.Uint32(text[n-4:]))<<32, high: uint32(n) << kindShift}
	default:
		return dealt{low: uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16, high: uint32(n) << kindShift}
	}
}

func (s dealt) isLong() bool { return s.high >= longKind }

// compared returns the bits of low that are part of the key.
func (s dealt) compared() uint64 {
	if s.isLong() {
		return math.MaxUint32
	}
	return math.MaxUint64
}

func (d *Dealer) home(s dealt) int {
	high, low := bits.Mul64(s.low&s.compared()^dictionarySpread, uint64(s.high)^collectorSpread)
	return int((high ^ low) * collectorSpread >> (d.shift & 63))
}

// nextSlot goes through the rest of the home's cache line before any other, and in the end through all slots.
func nextSlot(at, home int) int { return ((at ^ home) + 1) ^ home }

// probe returns the first slot from at that is empty or has the key. A long text there may still be another.
func (d *Dealer) probe(at, home int, key dealt) int {
	for compared := key.compared(); ; at = nextSlot(at, home) {
		if s := &d.slots[at]; (s.low^key.low)&compared|uint64(s.high^key.high) == 0 || s.high == 0 {
			return at
		}
	}
}

func (d *Dealer) vacancy(key dealt) *dealt {
	home := d.home(key)
	at := home
	for d.slots[at].high != 0 {
		at = nextSlot(at, home)
	}
	return &d.slots[at]
}

func (d *Dealer) grow() {
	old := d.slots
	d.slots = hugepage.Make[dealt](max(2*len(old), 4*BlockRows))
	d.shift = uint(64 - bits.Len(uint(len(d.slots)-1)))
	for _, s := range old {
		if s.high != 0 {
			*d.vacancy(s) = s
		}
	}
}

// Deal sets places[i] to the place of batch[i], for up to BlockRows ids.
func (d *Dealer) Deal(batch []ID, places []uint32) {
	if slotsFor(len(d.buckets)+len(batch)) > len(d.slots) {
		d.grow()
	}
	var keys [BlockRows]dealt
	var homes [BlockRows]int
	kinds := uint32(0)
	for i := range batch {
		key := dealtKey(batch[i])
		keys[i], homes[i], kinds = key, d.home(key), max(kinds, key.high)
	}
	d.warm(keys[:len(batch)], homes[:len(batch)], kinds >= longKind)
	for i := range batch {
		key := keys[i]
		at := d.probe(homes[i], homes[i], key)
		for key.isLong() && d.slots[at].high != 0 && !d.holds(d.slots[at], batch[i].Text) {
			at = d.probe(nextSlot(at, homes[i]), homes[i], key)
		}
		if d.slots[at].high == 0 {
			d.slots[at] = d.add(batch[i], key)
		}
		places[i] = d.slots[at].place
	}
}

// warm loads what Deal will read. With no branch on what it loads, the processor waits for many misses at once.
func (d *Dealer) warm(keys []dealt, homes []int, long bool) {
	slots, sum := d.slots, uint32(0)
	for _, at := range homes {
		sum += slots[at].place
	}
	if last := len(d.log) - 1; long && last >= 0 {
		var found [BlockRows]int
		for i, key := range keys {
			found[i] = d.probe(homes[i], homes[i], key)
		}
		for _, at := range found[:len(keys)] {
			offset := int(slots[at].low >> 32)
			sum += uint32(d.log[min(offset, last)]) + uint32(d.log[min(offset+int(slots[at].high&longLength), last)])
		}
	}
	d.warmed = sum
}

func (d *Dealer) holds(s dealt, text []byte) bool {
	logged := d.log[s.low>>32:]
	if head := int(logged[0]); head < 0x80 { // The length takes one byte.
		return bytes.Equal(logged[1:1+head>>1], text)
	}
	return bytes.Equal((&decoder{data: logged}).id().Text, text)
}

func (d *Dealer) add(id ID, key dealt) dealt {
	if key.isLong() {
		key.low |= uint64(len(d.log)) << 32
	}
	if needed := len(d.log) + binary.MaxVarintLen64 + len(id.Text); needed > cap(d.log) {
		d.log = append(hugepage.Make[byte](2 * needed)[:0], d.log...)
	}
	bucket := id.Partition(len(d.counts))
	d.log, d.buckets = appendID(d.log, id), append(d.buckets, uint16(bucket))
	key.place = d.counts[bucket]<<d.bucketBits | uint32(bucket)
	d.counts[bucket]++
	return key
}

// Lists returns each bucket's ids, in the order of their numbers, for ReadList.
func (d *Dealer) Lists() [][]byte {
	lists, in := make([][]byte, len(d.counts)), decoder{data: d.log}
	for i := range lists {
		lists[i] = make([]byte, 0, len(d.log)/len(lists)*17/16)
	}
	for _, bucket := range d.buckets {
		lists[bucket] = appendID(lists[bucket], in.id())
	}
	return lists
}

// ReadList calls visit with the ids of a list, up to BlockRows at a time. They refer to the list.
func ReadList(list []byte, visit func([]ID)) error {
	var block [BlockRows]ID
	for in := (decoder{data: list}); len(in.data) > 0; {
		count := 0
		for ; count < BlockRows && len(in.data) > 0; count++ {
			block[count] = in.id()
		}
		if in.err != nil {
			return in.err
		}
		visit(block[:count])
	}
	return nil
}
