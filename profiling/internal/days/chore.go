package days

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"runtime"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/erased"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// Chore is the work of one process: to make a layer of some parts of the source and of some older layers. It survives encoding as JSON.
type Chore struct {
	Parts  []source.Part `json:",omitempty"`
	Absorb []Layer       `json:",omitempty"`
	// Follow lists the layers that the new one will be read with.
	Follow []Layer `json:",omitempty"`

	// The layer goes in Dir within Folder.
	Folder, Dir string
	Day         time.Time
	Allowance

	// The layer has no trace of the rows of an Erased id.
	Erased *erased.Set `json:",omitempty"`
	// Rename, if it is set, picks the ids whose rows are absorbed, and gives the id that they are to have.
	Rename func(ids.ID) (id ids.ID, keep bool) `json:"-"`
}

// Allowance is what one chore may use.
type Allowance struct {
	// Limits are the run's. Their threads are the cores that the chore may use.
	Limits warehouse.Limits
	// These are the chore's shares of the memory: for the layer, and for DuckDB.
	Memory, SQLMemory int
}

// collectAfterBytes is the size of a chore whose memory is worth freeing at once. What follows then needs no more from the system.
const collectAfterBytes = 64 << 20

// Run returns the new layers: one, unless that would not fit in memory. It may be repeated.
// sources must hold those that the table's From names.
func (c Chore) Run(ctx context.Context, table *Table, sources map[string]*source.Source) ([]Layer, error) {
	layer, err := c.build(ctx, table, sources)
	if source.BytesOf(c.Parts) > collectAfterBytes {
		runtime.GC()
	}
	if err == nil {
		return []Layer{layer}, nil
	}
	if !errors.Is(err, ids.ErrFull) || len(c.Parts)+len(c.Absorb) == 1 {
		return nil, err
	}
	first, second := c, c
	first.Parts, second.Parts = c.Parts[:(len(c.Parts)+1)/2], c.Parts[(len(c.Parts)+1)/2:]
	first.Absorb, second.Absorb = c.Absorb[:len(c.Absorb)/2], c.Absorb[len(c.Absorb)/2:]
	second.Follow = nil
	layers, err := first.Run(ctx, table, sources)
	if err != nil {
		return nil, err
	}
	more, err := second.Run(ctx, table, sources)
	return append(layers, more...), err
}

func (c Chore) cores() int { return max(c.Limits.Threads, 1) }

// stages returns how many goroutines may fill a layer from some columns.
func (c Chore) stages(columns int) int {
	const columnBytes = 4 << 20 // about what each holds
	return min(c.cores(), c.Memory/columnBytes/(columns+2)+1)
}

// A filler adds the rows of a chore's parts to a layer.
type filler func(context.Context, *writer, map[string]*source.Source) error

// build decodes the parts if it can. DuckDB is slower, but reads them all or tells what is wrong with them.
func (c Chore) build(ctx context.Context, table *Table, sources map[string]*source.Source) (Layer, error) {
	if len(c.Parts) == 0 {
		return c.write(ctx, table, nil, nil)
	}
	layer, err := c.write(ctx, table, sources, c.decode)
	if errors.Is(err, errNotPlain) {
		return c.write(ctx, table, sources, c.query)
	}
	return layer, err
}

func (c Chore) write(ctx context.Context, table *Table, sources map[string]*source.Source, fill filler) (Layer, error) {
	layer, h := Layer{Folder: c.Folder, Name: path.Join(c.Dir, rand.Text())}, &header{Day: c.Day, Table: *table}
	for _, part := range c.Parts {
		h.Parts = append(h.Parts, keptPart{part.Key, part.Bytes})
	}
	folder, err := blob.Open(ctx, c.Folder)
	if err != nil {
		return layer, err
	}
	err = blob.WriteExpendable(ctx, folder, layer.Name+rowsSuffix, func(out io.Writer) (err error) {
		w := newWriter(table, c.Memory, out)
		if c.Erased != nil {
			w.ids.Refuse = c.Erased.Has
		}
		if fill != nil {
			if err := cmp.Or(fill(ctx, w, sources), sources[table.Source].CheckUnchanged()); err != nil {
				return err
			}
		}
		if err := c.absorb(ctx, w, h); err != nil {
			return err
		}
		buckets, err := c.join(ctx, w, h)
		if err != nil {
			return err
		}
		h.Sections, err = w.finish(buckets)
		return err
	})
	if err != nil {
		return layer, err
	}
	return layer, writeHeader(ctx, folder, layer.Name, h)
}
