package days

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// Chore is the work of one core: to make a layer of some parts of the source and of some older layers. It survives encoding as JSON.
type Chore struct {
	Parts  []source.Part `json:",omitempty"`
	Absorb []Layer       `json:",omitempty"`

	// The layer goes in Dir within Folder.
	Folder, Dir string
	Day         time.Time
	Allowance
}

// Allowance is what one chore may use.
type Allowance struct {
	Limits warehouse.Limits // for DuckDB
	Memory int              // for the layer
}

// Run returns the new layers: one, unless that would not fit in memory. It may be repeated.
// sources must hold those that the table's From names.
func (c Chore) Run(ctx context.Context, table *Table, sources map[string]*source.Source) ([]Layer, error) {
	layer, err := c.build(ctx, table, sources)
	if err == nil {
		return []Layer{layer}, nil
	}
	if !errors.Is(err, errFull) || len(c.Parts)+len(c.Absorb) == 1 {
		return nil, err
	}
	first, second := c, c
	first.Parts, second.Parts = c.Parts[:(len(c.Parts)+1)/2], c.Parts[(len(c.Parts)+1)/2:]
	first.Absorb, second.Absorb = c.Absorb[:len(c.Absorb)/2], c.Absorb[len(c.Absorb)/2:]
	layers, err := first.Run(ctx, table, sources)
	if err != nil {
		return nil, err
	}
	more, err := second.Run(ctx, table, sources)
	return append(layers, more...), err
}

func (c Chore) build(ctx context.Context, table *Table, sources map[string]*source.Source) (Layer, error) {
	layer, h := Layer{Folder: c.Folder, Name: path.Join(c.Dir, rand.Text())}, &header{Day: c.Day, Table: *table}
	for _, part := range c.Parts {
		h.Parts = append(h.Parts, keptPart{part.Key, part.Bytes})
	}
	folder, err := blob.Open(ctx, c.Folder)
	if err != nil {
		return layer, err
	}
	err = folder.Write(ctx, layer.Name+rowsSuffix, func(out io.Writer) (err error) {
		b := newBuilder(table, c.Memory, out)
		if err := c.scan(ctx, b, sources); err != nil {
			return err
		}
		if err := c.absorb(ctx, b, h); err != nil {
			return err
		}
		h.Sections, err = b.finish()
		return err
	})
	if err != nil {
		return layer, err
	}
	return layer, writeHeader(ctx, folder, layer.Name, h)
}

func (c Chore) scan(ctx context.Context, b *builder, sources map[string]*source.Source) error {
	if len(c.Parts) == 0 {
		return nil
	}
	only := sources[b.table.Source].Only(c.Parts)
	named := map[string]*source.Source{b.table.Source: only}
	for name := range b.table.Joined {
		named[name] = sources[name]
	}
	session, err := source.Open(ctx, b.table.Timezone, c.Limits, named)
	if err != nil {
		return err
	}
	var parts [chunkRows]int64
	err = session.Scan(ctx, b.table.sql(), func(chunk *duckdb.Chunk) error {
		if chunk.Rows == 0 || chunk.Rows > chunkRows {
			return fmt.Errorf("DuckDB gave a chunk of %d rows", chunk.Rows)
		}
		c.findParts(chunk.Columns[partColumn].Int64s(), parts[:])
		return b.addChunk(chunk, parts[:chunk.Rows])
	})
	return errors.Join(err, session.Close(), only.CheckUnchanged())
}

// findParts sets the number of each row's part from its position.
func (c Chore) findParts(positions, parts []int64) {
	var part int
	var start, length int64
	for row, position := range positions {
		if uint64(position-start) >= uint64(length) {
			part, _ = slices.BinarySearchFunc(c.Parts, position, func(p source.Part, position int64) int { return int(p.End - 1 - position) })
			start, length = c.Parts[part].Start, c.Parts[part].End-c.Parts[part].Start
		}
		parts[row] = int64(part)
	}
}

// absorb copies the older layers, without their skipped parts and the rows that lie before every window.
// No id or text that only those had is left.
func (c Chore) absorb(ctx context.Context, b *builder, h *header) error {
	r, err := Open(ctx, b.table, c.Absorb)
	if err != nil {
		return err
	}
	defer r.Close()
	a := &absorber{builder: b, reader: r, parts: make([][]int64, len(r.layers))}
	for i, l := range r.layers {
		for number, part := range l.Parts {
			if a.parts[i] = append(a.parts[i], int64(len(h.Parts))); !l.skipped[number] {
				h.Parts = append(h.Parts, part)
			}
		}
	}
	for bucket := range b.table.Buckets {
		if err := r.Read(ctx, bucket, &a.bucket); err != nil {
			return err
		}
		for i := range a.bucket.Blocks {
			block := &a.bucket.Blocks[i]
			for rows := range slices.Chunk(a.wanted(block), chunkRows) {
				if err := a.copy(block, rows); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

type absorber struct {
	*builder
	reader *Reader
	parts  [][]int64 // the new number of each layer's parts
	bucket Bucket
	rows   [MaxBlockRows]int
	values [MaxBlockRows]int64
}

// wanted returns the rows of a block that are to be copied.
func (a *absorber) wanted(block *Block) []int {
	floors, values := a.table.floors(), a.values[:len(block.IDs)]
	var reaches [MaxBlockRows]bool
	for _, floor := range floors {
		column, least := slices.Index(a.table.Columns, floor.Column), floor.Least
		if floor.Column.Text {
			place, _ := slices.BinarySearch(a.reader.Texts(column), floor.LeastText)
			least = int64(place)
		}
		block.Columns[column].Decode(values)
		for row, value := range values {
			reaches[row] = reaches[row] || value >= least
		}
	}
	rows := a.rows[:0]
	for row, number := range block.IDs {
		if number != Void && (floors == nil || reaches[row]) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (a *absorber) copy(block *Block, rows []int) error {
	pick := func(vector *Vector) []int64 {
		vector.Decode(a.values[:len(block.IDs)])
		for i, row := range rows {
			a.values[i] = a.values[row]
		}
		return a.values[:len(rows)]
	}
	a.deal(a.ids, len(rows), func(batch []ids.ID, first int) {
		for i := range batch {
			batch[i] = a.id(block.IDs[rows[first+i]])
		}
	})
	parts := pick(&block.parts)
	for i, part := range parts {
		parts[i] = a.parts[block.layer][part]
	}
	if err := a.begin(len(rows), parts[0], leastBlockRows); err != nil {
		return err
	}
	a.put(partColumn, parts)
	for column := range block.Columns {
		values := pick(&block.Columns[column])
		if !block.Columns[column].IsText() {
			a.put(firstColumn+column, values)
			continue
		}
		a.deal(a.texts[column].Dealer, len(rows), func(batch []ids.ID, first int) {
			for i := range batch {
				batch[i] = textID(a.reader.Texts(column), values[first+i])
			}
		})
		a.putTexts(firstColumn+column, len(rows))
	}
	return nil
}

func (a *absorber) id(number uint32) ids.ID {
	switch number {
	case NullID:
		return ids.Null
	case EmptyID:
		return ids.Empty
	}
	return a.bucket.ID(number)
}

func textID(texts []string, place int64) ids.ID {
	switch {
	case place == Null:
		return ids.Null
	case texts[place] == "":
		return ids.Empty
	}
	return ids.ID{Text: []byte(texts[place])}
}
