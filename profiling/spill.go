package profiling

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/sections"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// divideMemory returns the limits of a worker's SQL, and the size at which a task writes out the ids that it has collected.
// The ids of all tasks get a quarter of the memory. A table is there twice while it grows, and again while it is written.
func (j *Job) divideMemory(ctx context.Context) (limits warehouse.Limits, spillAt int, err error) {
	const copies, leastSpill = 3, 1 << 20
	session, err := warehouse.OpenBare(ctx, j.Timezone, j.Limits, nil)
	if err != nil {
		return limits, 0, err
	}
	defer session.Close()
	memory, err := session.Memory(ctx)
	limits = j.Limits
	limits.Memory = fmt.Sprint(memory-memory/4, "B")
	return limits, max(memory/4/runtime.GOMAXPROCS(0)/copies, leastSpill), err
}

// write moves the ids that have been collected so far to a file of the fragment.
func (c *collection) write(ctx context.Context) error {
	members, err := json.Marshal(c.ids.Members())
	if err != nil {
		return err
	}
	file := c.job.workFile(fmt.Sprintf("%d-%s.ids", c.Task, rand.Text()))
	if c.File != "" {
		c.Spilled = append(c.Spilled, c.File)
	}
	c.File = file
	masks, values := c.ids.Finish()
	return sections.Write(ctx, c.job.folder, file, slices.Concat(masks, values, [][]byte{members}))
}

// chunksUnweighed is how many chunks are read between two looks at the size of the collector.
const chunksUnweighed = 16

// spill keeps the collector within its memory. It is called before each chunk.
func (r *rowReader) spill(ctx context.Context) error {
	if r.chunks++; r.chunks%chunksUnweighed != 0 {
		return nil
	}
	for range blocksInFlight { // Once it holds them all, nothing is being added.
		b := <-r.free
		defer func() { r.free <- b }()
	}
	return r.spillIfFull(ctx)
}

func (c *collection) spillIfFull(ctx context.Context) error {
	if c.ids.Size() < c.spillAt {
		return nil
	}
	if err := c.write(ctx); err != nil {
		c.lost = err
	}
	return c.lost
}
