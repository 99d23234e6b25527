// Package events gathers the rows of templates that output xxid and time into
// one timeline for each entity, which funnels and retention then walk.
//
// A Writer deals events into partitions by id, with no sorting and no look-up.
// A partition is small enough that a Reader groups it within the processor's cache.
package events

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"math/bits"

	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/xxid"
)

const (
	// MaxStreams limits the streams of a job. A stream is the events of one template with one set of parameters.
	MaxStreams = 32
	// Shares is how many workers can read a job's events at once. Each share has its own files.
	Shares = 16

	sharePartitions = 16
	partitions      = Shares * sharePartitions

	// fragmentBytes bounds what a writer holds in memory.
	fragmentBytes = 256 << 20
	// slabBytes is the size of the allocations that blocks are cut from.
	slabBytes = 1 << 20
)

// A share's file has two sections for each of its partitions.
const (
	textSection = iota // the ids that are not numbers, as a dictionary
	blockSection
	partitionSections
)

// Written describes the events on a shelf.
type Written struct {
	Fragments []string
	// Events counts those that were kept, and Skipped the rows with no id or no time.
	Events, Skipped int64
	// Latest is the time of the newest event, if there is one.
	Latest int64
	// Flags are signs that the sources lack some events.
	Flags []string
}

// Plus describes the events of two writers together.
func (w Written) Plus(other Written) Written {
	if w.Events == 0 || other.Events > 0 && other.Latest > w.Latest {
		w.Latest = other.Latest
	}
	return Written{append(w.Fragments, other.Fragments...), w.Events + other.Events, w.Skipped + other.Skipped, w.Latest, append(w.Flags, other.Flags...)}
}

// Writer puts events on a shelf. It is not safe for concurrent use.
type Writer struct {
	shelf   Shelf
	written Written
	limit   int // of packedBytes
	streams int

	// The blocks that are being filled, by list and partition.
	open   [][blockEvents]event
	counts []uint8

	packed      [partitions]Section
	texts       [partitions]ids.Dictionary
	packedBytes int
	slab        []byte // room for further blocks
}

// NewWriter returns a writer for a number of streams.
func NewWriter(shelf Shelf, streams int, property Property) *Writer {
	slots := property.lists(streams) * partitions
	return &Writer{
		shelf: shelf, written: Written{Latest: math.MinInt64}, limit: min(cmp.Or(shelf.Memory, fragmentBytes), fragmentBytes), streams: streams,
		open: make([][blockEvents]event, slots), counts: make([]uint8, slots),
	}
}

// Add adds one event.
func (w *Writer) Add(stream int, id ids.ID, time int64) {
	w.extend(stream, id, time)
	w.written.Latest = max(w.written.Latest, time)
}

// extend adds a time or a value to a list of an id's timeline.
func (w *Writer) extend(list int, id ids.ID, item int64) {
	key, partition := w.place(id)
	if slot := list*partitions + partition; w.put(slot, event{key, uint64(item)}) {
		w.pack(slot)
	}
}

// rows holds up to ids.WarmBatch rows of a scan. A row is an event of streams[i] for each bit i of its mask.
type rows struct {
	ids    []ids.ID
	times  []int64
	values []int64 // empty if the events have no property
	masks  []uint64
}

func (w *Writer) addRows(batch *rows, streams []int) {
	ids.Warm(w.texts[:], batch.ids)
	for row, mask := range batch.masks {
		for ; mask != 0; mask &= mask - 1 {
			stream := streams[bits.TrailingZeros64(mask)]
			w.Add(stream, batch.ids[row], batch.times[row])
			if len(batch.values) > 0 {
				w.extend(w.streams+stream, batch.ids[row], batch.values[row])
			}
		}
	}
}

// addNumbers is addRows for any number of rows whose ids are numbers.
func (w *Writer) addNumbers(numbers, times []int64, masks []uint64, streams []int) {
	latest, numbers, times := w.written.Latest, numbers[:len(masks)], times[:len(masks)]
	for row, mask := range masks {
		e := event{uint64(numbers[row]), uint64(times[row])}
		partition := xxid.NumberPartition(e.key, partitions)
		for ; mask != 0; mask &= mask - 1 {
			latest = max(latest, int64(e.time))
			if slot := streams[bits.TrailingZeros64(mask)]*partitions + partition; w.put(slot, e) {
				w.pack(slot)
			}
		}
	}
	w.written.Latest = latest
}

func (w *Writer) place(id ids.ID) (key ids.Key, partition int) {
	partition = id.Partition(partitions)
	if id.IsNumber() {
		return id.Number, partition
	}
	texts := &w.texts[partition]
	known := texts.Len()
	key = ids.TextKey(texts.Add(id))
	if texts.Len() > known {
		const entryBytes = 48 // in the dictionary's list and table
		w.packedBytes += len(id.Text) + entryBytes
	}
	return key, partition
}

// put reports whether the event has filled its block, which must then be packed.
func (w *Writer) put(slot int, e event) (full bool) {
	count := w.counts[slot]
	w.open[slot][count%blockEvents], w.counts[slot] = e, count+1
	return count == blockEvents-1
}

func (w *Writer) pack(slot int) {
	if len(w.slab) < maxBlockBytes {
		w.slab = make([]byte, slabBytes)
	}
	size := packBlock(w.slab, slot/partitions, w.open[slot][:w.counts[slot]])
	w.packed[slot%partitions], w.slab = append(w.packed[slot%partitions], w.slab[:size]), w.slab[size:]
	w.packedBytes += size
	if slot/partitions < w.streams {
		w.written.Events += int64(w.counts[slot])
	}
	w.counts[slot] = 0
}

// Spill writes the events to files if they have outgrown their share of memory. Call it every few thousand events.
func (w *Writer) Spill(ctx context.Context) error {
	if w.packedBytes < w.limit {
		return nil
	}
	onDisk := w.shelf
	onDisk.InProcess = false
	return w.flush(ctx, onDisk)
}

// Close stores the remaining events.
func (w *Writer) Close(ctx context.Context) (Written, error) {
	err := w.flush(ctx, w.shelf)
	return w.written, err
}

// flush gives each fragment a name of its own, so that a task can be repeated.
func (w *Writer) flush(ctx context.Context, shelf Shelf) error {
	for slot, count := range w.counts {
		if count > 0 {
			w.pack(slot)
		}
	}
	fragment := rand.Text()
	for share := range Shares {
		var sections []Section
		for p := share * sharePartitions; p < (share+1)*sharePartitions; p++ {
			sections = append(sections, Section{w.texts[p].Encode()}, w.packed[p])
			w.texts[p], w.packed[p] = ids.Dictionary{}, nil
		}
		if err := shelf.Keep(ctx, shareFile(fragment, share), sections...); err != nil {
			return err
		}
	}
	w.written.Fragments, w.packedBytes = append(w.written.Fragments, fragment), 0
	return nil
}

func shareFile(fragment string, share int) string {
	return fmt.Sprintf("%s-%d.events", fragment, share)
}
