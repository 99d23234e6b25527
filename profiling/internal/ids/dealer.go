package ids

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/hugepage"
	"github.com/winnow-project/winnow/schema/spelling"
)

// The places of NULL, of the empty text and of all refused ids have these numbers, in bucket 0. Each bucket's own ids follow.
const (
	NullDealt = iota
	EmptyDealt
	RefusedDealt
	FirstDealt
)

// NullNumber is what DealNumbers takes for NULL.
const NullNumber = math.MinInt64

// maxDealerBytes is the size up to which a Dealer's offsets and places fit in their 32 bits.
const maxDealerBytes = 2 << 30

// ErrFull is the fault of a Dealer that has outgrown its memory.
var ErrFull = errors.New("one part of the source needs more memory than runs.memory allows")

var errOddText = errors.New("a text is not UTF-8, or is too long")

// Dealer deals ids out to buckets by ID.Partition, and numbers those of each bucket. It is built for a stream with
// millions of different ids: a number or a short text costs one miss of the cache, a long text two, and the misses of a batch overlap.
// Any number of goroutines may deal at once. They take turns only to add an id.
type Dealer struct {
	// Refuse, if it is set before any is dealt, tells the ids that are to be in no bucket.
	Refuse func(ID) bool

	index      atomic.Pointer[dealerIndex]
	bucketBits uint
	ofIDs      bool // a text that spells a number is that number
	memory     int

	_           [64]byte // keeps what adding changes out of the cache line that all look-ups read
	adding      sync.Mutex
	lists       []dealtList // by bucket
	refused     dealtList
	count       int
	listed      int    // the bytes of all slabs
	spare       []byte // the rest of the last slab
	spareOffset int
	fault       error
}

// dealtList is a bucket's ids in the order of their numbers, encoded in chunks.
type dealtList struct {
	full   [][]byte
	last   []byte
	offset int // of last, among the slabs
	next   uint32
}

// NewDealer returns a dealer of ids for up to 65,536 buckets. It fails once it needs more than some bytes of memory.
func NewDealer(buckets, memory int) *Dealer {
	d := &Dealer{lists: make([]dealtList, buckets), bucketBits: uint(bits.Len(uint(buckets - 1))), ofIDs: true, memory: min(memory, maxDealerBytes)}
	for i := range d.lists {
		d.lists[i].next = FirstDealt
	}
	index := (&dealerIndex{}).grown(4 * BlockRows)
	for number, key := range []dealtKey{NullDealt: nullKey, EmptyDealt: emptyKey} {
		_, vacancy := index.find(key, nil)
		vacancy.put(key, uint32(number)<<d.bucketBits)
	}
	d.index.Store(index)
	return d
}

// NewValueDealer returns a dealer with one bucket, for values that are not ids. A place is then a number.
func NewValueDealer(memory int) *Dealer {
	d := NewDealer(1, memory)
	d.ofIDs = false
	return d
}

// BucketBits returns how many low bits of a place are its bucket. The others are its number.
func (d *Dealer) BucketBits() uint { return d.bucketBits }

// DealNumbers sets the place of each number.
func (d *Dealer) DealNumbers(numbers []int64, places []uint32) error {
	return d.deal(numbers, nil, places[:len(numbers)])
}

// DealTexts sets the place of each text. Nil is NULL.
func (d *Dealer) DealTexts(texts [][]byte, places []uint32) error {
	return d.deal(nil, texts, places[:len(texts)])
}

// newcomer is an id that was not found, with all that can be known of it without the lock.
type newcomer struct {
	key         dealtKey
	id          ID
	row, bucket int
	refused     bool
}

// hand is the memory of one goroutine that deals.
type hand struct {
	finder
	newcomers []newcomer
}

var hands = sync.Pool{New: func() any { return new(hand) }}

// deal takes either numbers or texts.
func (d *Dealer) deal(numbers []int64, texts [][]byte, places []uint32) error {
	h := hands.Get().(*hand)
	defer hands.Put(h)
	for first := 0; first < len(places); first += dealtAtOnce {
		index, end := d.index.Load(), min(first+dealtAtOnce, len(places))
		var long [][]byte
		if texts == nil {
			index.setNumberKeys(h.keys[:end-first], numbers[first:])
		} else if index.setTextKeys(h.keys[:end-first], texts[first:], d.ofIDs) {
			long = texts[first:end]
		}
		unknown := h.findAll(index, long, places[first:end])
		h.newcomers = slices.Grow(h.newcomers[:0], len(unknown))[:len(unknown)]
		for i, row := range unknown {
			n := &h.newcomers[i]
			if n.key, n.row, n.id = h.keys[row], first+int(row), (ID{}); texts != nil {
				n.id.Text = texts[n.row]
			}
			if err := d.introduce(n); err != nil {
				return err
			}
		}
		if err := d.addAll(h.newcomers, places); err != nil {
			return err
		}
	}
	return nil
}

// introduce leaves it to SQL to tell whether an id that a spreadsheet has damaged is in any tag.
func (d *Dealer) introduce(n *newcomer) error {
	switch number, text := int64(n.key.low), n.id.Text; {
	case n.key.high == numberKind && number < 0:
		n.id.Text = strconv.AppendInt(nil, number, 10)
	case n.key.high == numberKind:
		n.id = ID{Number: n.key.low}
	case len(text) >= longLength || !utf8.Valid(text):
		return errOddText
	case d.ofIDs:
		if err := spelling.CheckID(text); err != nil {
			return fmt.Errorf("an xxid %w", err)
		}
	}
	n.bucket, n.refused = n.id.Partition(len(d.lists)), d.Refuse != nil && d.Refuse(n.id)
	return nil
}

func (d *Dealer) addAll(newcomers []newcomer, places []uint32) error {
	if len(newcomers) == 0 {
		return nil
	}
	d.adding.Lock()
	defer d.adding.Unlock()
	for i := 0; i < len(newcomers) && d.fault == nil; {
		n, index := &newcomers[i], d.index.Load()
		place, vacancy := index.find(n.key, n.id.Text)
		if vacancy != nil && slotsFor(d.count+FirstDealt) > index.slots() {
			d.grow(index)
			continue
		}
		if vacancy != nil {
			place = d.add(n, vacancy)
		}
		places[n.row] = place
		i++
	}
	return d.fault
}

// grow takes long strides while that wastes little, as each table is memory that the system must clear.
func (d *Dealer) grow(index *dealerIndex) {
	const fewSlots = 2 << 20
	slots := 2 * index.slots()
	if slots < fewSlots && slots > 4*BlockRows*2 && 2*slots*slotBytes+d.listed < d.memory/2 {
		slots *= 2
	}
	if d.fits(slots + index.slots()) {
		d.index.Store(index.grown(slots))
	}
}

func (d *Dealer) fits(slots int) bool {
	if d.fault == nil && slots*slotBytes+d.listed > d.memory {
		d.fault = ErrFull
	}
	return d.fault == nil
}

func (d *Dealer) add(n *newcomer, vacancy *dealtSlot) (place uint32) {
	list := &d.lists[n.bucket]
	if place = list.next<<d.bucketBits | uint32(n.bucket); n.refused {
		list, place = &d.refused, RefusedDealt<<d.bucketBits
	}
	chunk, key := d.roomIn(list, binary.MaxVarintLen64+len(n.id.Text)), n.key
	if *chunk = appendID(*chunk, n.id); key.isLong() {
		key.low |= uint64(list.offset+len(*chunk)-len(n.id.Text)) << 32
	}
	vacancy.put(key, place)
	list.next++
	d.count++
	return place
}

// roomIn returns a list's last chunk, which is a new one unless some bytes fit. A text that is longer than a chunk has its own.
func (d *Dealer) roomIn(list *dealtList, bytes int) *[]byte {
	if list.last != nil && len(list.last)+bytes <= chunkBytes {
		return &list.last
	}
	if list.last != nil {
		list.full = append(list.full, list.last)
	}
	bytes = max(bytes, chunkBytes)
	if len(d.spare) < bytes {
		index := *d.index.Load()
		d.spare = hugepage.MakeMapped[byte](max(bytes, min(d.listed, slabBytes)))
		d.listed, d.spareOffset = d.listed+len(d.spare), len(index.slabs)<<slabBits
		index.slabs = append(index.slabs, d.spare)
		d.index.Store(&index)
		d.fits(index.slots())
	}
	list.last, list.offset = d.spare[:0:bytes], d.spareOffset
	d.spare, d.spareOffset = d.spare[bytes:], d.spareOffset+bytes
	return &list.last
}

// Numbers returns one more than the greatest number in a bucket.
func (d *Dealer) Numbers(bucket int) int {
	d.adding.Lock()
	defer d.adding.Unlock()
	return int(d.lists[bucket].next)
}

// List returns a bucket's ids in the order of their numbers, in pieces that ReadList takes apart or joined.
func (d *Dealer) List(bucket int) [][]byte {
	d.adding.Lock()
	defer d.adding.Unlock()
	return append(slices.Clone(d.lists[bucket].full), d.lists[bucket].last)
}

// AppendToList adds an id to a list.
func AppendToList(list []byte, id ID) []byte { return appendID(list, id) }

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
