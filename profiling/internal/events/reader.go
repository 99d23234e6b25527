package events

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// Timeline holds the times of one entity's events: for each stream, in ascending order.
type Timeline [][]int64

// Reader groups events by entity. It keeps its buffers from share to share, and is not safe for concurrent use.
type Reader struct {
	Shelf   Shelf
	Written Written
	Streams int

	entities ids.Dictionary
	keys     [blockEvents]ids.Key
	// For each event as it was read: its time, and its list, which is entity*Streams + stream.
	times []int64
	lists []uint32
	// The times list by list, and where each list ends.
	grouped []int64
	ends    []uint32
}

// Visit calls visit for each entity of a share. What it is given is valid until it returns.
func (r *Reader) Visit(ctx context.Context, share int, visit func(ids.ID, Timeline) error) error {
	timeline := make(Timeline, r.Streams)
	for partition := range sharePartitions {
		if err := r.load(ctx, share, partition); err != nil {
			return err
		}
		r.group()
		var start uint32
		for entity := range r.entities.Len() {
			for stream, end := range r.ends[entity*r.Streams:][:r.Streams] {
				timeline[stream], start = r.grouped[start:end], end
				sortTimes(timeline[stream])
			}
			if err := visit(r.entities.At(uint32(entity)), timeline); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) load(ctx context.Context, share, partition int) error {
	r.entities.Reset()
	likely := int(r.Written.Events / partitions * 5 / 4)
	r.times, r.lists, r.grouped = slices.Grow(r.times[:0], likely), slices.Grow(r.lists[:0], likely), slices.Grow(r.grouped[:0], likely)
	for _, fragment := range r.Written.Fragments {
		file, first := shareFile(fragment, share), partition*partitionSections
		var texts []uint32
		err := r.Shelf.Read(ctx, file, first+textSection, func(data []byte) error {
			dictionary, err := ids.DecodeDictionary(data)
			for i := 0; err == nil && i < dictionary.Len(); i++ {
				texts = append(texts, r.entities.Add(dictionary.At(uint32(i))))
			}
			return err
		})
		if err == nil {
			err = r.Shelf.Read(ctx, file, first+blockSection, func(data []byte) error { return r.readBlocks(data, texts) })
		}
		if err != nil {
			return err
		}
	}
	if len(r.times) > math.MaxUint32/MaxStreams {
		return errors.New("a few ids have more than 134 million events between them; is xxid the right column?")
	}
	return ctx.Err()
}

func (r *Reader) readBlocks(data []byte, texts []uint32) error {
	for len(data) > 0 {
		b, rest, err := readBlock(data)
		if err != nil {
			return err
		}
		start, end := len(r.times), len(r.times)+b.count
		r.times, r.lists = slices.Grow(r.times, b.count)[:end], slices.Grow(r.lists, b.count)[:end]
		keys, lists := r.keys[:b.count], r.lists[start:]
		b.unpack(keys, r.times[start:])
		if b.stream >= r.Streams || !r.entities.AddKeys(keys, texts, lists) {
			return errDamaged
		}
		for i, entity := range lists {
			lists[i] = entity*uint32(r.Streams) + uint32(b.stream)
		}
		data = rest
	}
	return nil
}

// group is a counting sort, which keeps each list in the order of its source: often that of time.
func (r *Reader) group() {
	lists := r.entities.Len() * r.Streams
	ends, grouped := slices.Grow(r.ends[:0], lists)[:lists], slices.Grow(r.grouped[:0], len(r.times))[:len(r.times)]
	clear(ends)
	for _, list := range r.lists {
		ends[list]++
	}
	var start uint32
	for list, count := range ends {
		ends[list], start = start, start+count
	}
	times := r.times[:len(r.lists)]
	for i, list := range r.lists {
		grouped[ends[list]] = times[i]
		ends[list]++
	}
	r.ends, r.grouped = ends, grouped
}

// sortTimes is an insertion sort, for lists that are short or nearly in order. It hands over any other.
func sortTimes(times []int64) {
	moves := 8*len(times) + 256
	for i := 1; i < len(times); i++ {
		time, at := times[i], i
		for ; at > 0 && times[at-1] > time; at-- {
			times[at] = times[at-1]
		}
		times[at] = time
		if moves -= i - at; moves < 0 {
			slices.Sort(times)
			return
		}
	}
}
