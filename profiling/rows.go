package profiling

import (
	"context"
	"math/bits"
	"slices"

	"github.com/winnow-project/winnow/profiling/ids"
	"github.com/winnow-project/winnow/profiling/merge"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

// rowReader hands the rows of one query to the collector.
type rowReader struct {
	*collection
	arms     []*merge.Arm
	extra    int            // the first of the query's extra columns
	counters []*ids.Counter // for each arm that counts
	dropped  map[int]uint64

	// These are of the current chunk.
	keys    []ids.Key
	masks   [][]uint64 // by arm
	missing []int      // the rows that have no id
}

func (c *collection) read(ctx context.Context, sql string, arms []*merge.Arm, extra int) error {
	r := &rowReader{
		collection: c, arms: arms, extra: extra, dropped: map[int]uint64{},
		counters: make([]*ids.Counter, len(arms)), masks: make([][]uint64, len(arms)),
	}
	c.ids.DropCounters()
	for i, arm := range arms {
		if arm.Counts() {
			r.counters[i] = c.ids.NewCounter(arm.Classes(), arm.CountLimit())
		}
	}
	if err := c.session.Scan(ctx, sql, r.readChunk); err != nil {
		return err
	}
	for i, counter := range r.counters {
		if counter != nil {
			counter.Settle(arms[i].First, arms[i].NarrowByCount)
		}
	}
	for number, rows := range r.dropped {
		c.Dropped[number] += rows
	}
	return nil
}

func (r *rowReader) readChunk(chunk *warehouse.Chunk) error {
	r.Rows += int64(chunk.Rows)
	r.keys, r.missing = slices.Grow(r.keys[:0], chunk.Rows)[:chunk.Rows], r.missing[:0]
	readKeys(r.ids, &chunk.Columns[0], r.keys, func(row int) { r.keys[row], r.missing = 0, append(r.missing, row) })
	for i, arm := range r.arms {
		r.masks[i] = slices.Grow(r.masks[i][:0], chunk.Rows)[:chunk.Rows]
		arm.Masks(chunk.Columns[r.extra:], r.masks[i])
		r.dropMissing(arm, r.masks[i])
	}
	if r.Output {
		return r.addValues(r.keys, r.masks[0], &chunk.Columns[1])
	}
	for start := 0; start < chunk.Rows; start += ids.BlockRows {
		places := r.ids.Locate(r.keys[start:min(start+ids.BlockRows, chunk.Rows)])
		for i, masks := range r.masks {
			if counter := r.counters[i]; counter != nil {
				counter.Add(places, masks[start:])
			} else {
				r.ids.Or(r.arms[i].First, places, masks[start:])
			}
		}
	}
	return nil
}

// dropMissing counts a row with no id against each of its tags, and takes it out of them.
func (r *rowReader) dropMissing(arm *merge.Arm, masks []uint64) {
	var dropped [ids.MaskBits]uint64
	for _, row := range r.missing {
		for mask := &masks[row]; *mask != 0; *mask &= *mask - 1 {
			dropped[bits.TrailingZeros64(*mask)]++
		}
	}
	for bit, rows := range dropped {
		if rows > 0 {
			r.dropped[arm.First+bit] += rows
		}
	}
}

// addValues takes rows with a p. Their task has one batch, so its sets lie in the first word.
func (r *rowReader) addValues(keys []ids.Key, masks []uint64, values *warehouse.Vector) error {
	kept := 0
	for row, mask := range masks {
		if mask == 0 {
			continue
		}
		if !r.group {
			r.ids.AddValue(keys[row], mask<<r.arms[0].First, values.Text(row))
			continue
		}
		set, err := r.ids.Member(values.Text(row))
		if err != nil {
			return err
		}
		keys[kept], masks[kept] = keys[row], uint64(set)
		kept++
	}
	r.ids.AddMembers(keys[:kept], masks[:kept])
	return nil
}
