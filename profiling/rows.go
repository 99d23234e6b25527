package profiling

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/merge"
)

// blocksInFlight is how far working out masks may run ahead of collecting them. More would leave the cache.
const blocksInFlight = 8

// block is a chunk's ids, and its masks for each arm.
type block struct {
	keys  []ids.Key
	masks [][]uint64
}

// rowReader hands the rows of one query to the collector. Working out their
// masks and adding them take about as long as each other, so each has a goroutine.
type rowReader struct {
	*collection
	arms     []*merge.Arm
	extra    int            // the first of the query's extra columns
	counters []*ids.Counter // for each arm that counts
	dropped  map[int]uint64
	missing  []int // the chunk's rows that have no id

	free, filled chan *block
}

func (c *collection) read(ctx context.Context, sql string, arms []*merge.Arm, extra int) error {
	r := &rowReader{
		collection: c, arms: arms, extra: extra, counters: make([]*ids.Counter, len(arms)), dropped: map[int]uint64{},
		free: make(chan *block, blocksInFlight), filled: make(chan *block, blocksInFlight),
	}
	c.ids.DropCounters()
	for i, arm := range arms {
		if arm.Counts() {
			r.counters[i] = c.ids.NewCounter(arm.Classes(), arm.CountLimit())
		}
	}
	for range blocksInFlight {
		r.free <- &block{masks: make([][]uint64, len(arms))}
	}
	var adding sync.WaitGroup
	adding.Go(r.addBlocks)
	err := c.session.Scan(ctx, sql, r.readChunk)
	close(r.filled)
	if adding.Wait(); err != nil {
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

func (r *rowReader) readChunk(chunk *duckdb.Chunk) error {
	if err := checkIDs(&chunk.Columns[0], chunk.Rows); err != nil {
		return err
	}
	r.Rows += int64(chunk.Rows)
	b := <-r.free
	b.keys, r.missing = slices.Grow(b.keys[:0], chunk.Rows)[:chunk.Rows], r.missing[:0]
	readKeys(r.ids, &chunk.Columns[0], b.keys, func(row int) { b.keys[row], r.missing = 0, append(r.missing, row) })
	for i, arm := range r.arms {
		b.masks[i] = slices.Grow(b.masks[i][:0], chunk.Rows)[:chunk.Rows]
		arm.Masks(chunk.Columns[r.extra:], b.masks[i])
		r.dropMissing(arm, b.masks[i])
	}
	if r.Output { // values are valid only now
		defer func() { r.free <- b }()
		return r.addValues(b.keys, b.masks[0], &chunk.Columns[1])
	}
	r.filled <- b
	return nil
}

func (r *rowReader) addBlocks() {
	for b := range r.filled {
		if len(r.arms) == 1 && r.arms[0].First == 0 && r.counters[0] == nil {
			r.ids.Add(b.keys, b.masks[0])
		} else {
			r.addForEachArm(b)
		}
		r.free <- b
	}
}

func (r *rowReader) addForEachArm(b *block) {
	for start := 0; start < len(b.keys); start += ids.BlockRows {
		places := r.ids.Locate(b.keys[start:min(start+ids.BlockRows, len(b.keys))])
		for i, masks := range b.masks {
			if counter := r.counters[i]; counter != nil {
				counter.Add(places, masks[start:])
			} else {
				r.ids.Or(r.arms[i].First, places, masks[start:])
			}
		}
	}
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
func (r *rowReader) addValues(keys []ids.Key, masks []uint64, values *duckdb.Vector) error {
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
