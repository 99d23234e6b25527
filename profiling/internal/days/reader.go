package days

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// The numbers that a Block gives to rows with no id, which are all in bucket 0, and to rows that must be passed over.
const (
	NullID = iota
	EmptyID
	Void
	// FirstID is the number of a bucket's first id.
	FirstID
)

// Reader reads a table's rows from its layers. It is safe for concurrent use.
type Reader struct {
	table  *Table
	layers []*openLayer
	texts  [][]string // by column
}

type openLayer struct {
	Layer
	*header
	folder  blob.Folder
	file    *os.File
	release func()
	columns []int     // where each of the reader's columns is among the layer's
	places  [][]int64 // for each of the reader's columns of text, see Vector
	skipped []bool    // by part
}

// Open returns a reader of some layers that serve a table.
func Open(ctx context.Context, table *Table, layers []Layer) (*Reader, error) {
	r := &Reader{table: table, texts: make([][]string, len(table.Columns))}
	for _, layer := range layers {
		if err := r.open(ctx, layer); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	for i, column := range table.Columns {
		if column.Text {
			if err := r.readTexts(ctx, i); err != nil {
				return nil, errors.Join(err, r.Close())
			}
		}
	}
	return r, nil
}

func (r *Reader) open(ctx context.Context, layer Layer) (err error) {
	l := &openLayer{Layer: layer, places: make([][]int64, len(r.table.Columns))}
	if l.folder, err = blob.Open(ctx, layer.Folder); err != nil {
		return err
	}
	if l.header, err = readHeader(ctx, l.folder, layer.Name); err != nil {
		return err
	}
	if !l.Table.serves(r.table) {
		return l.damaged(ctx)
	}
	for _, column := range r.table.Columns {
		l.columns = append(l.columns, slices.Index(l.Table.Columns, column))
	}
	l.skipped = make([]bool, len(l.Parts))
	for _, part := range layer.Skip {
		l.skipped[part] = true
	}
	path, release, err := l.folder.LocalPath(ctx, layer.Name+rowsSuffix)
	if err != nil {
		return err
	}
	if l.file, err = os.Open(path); err != nil {
		release()
		return err
	}
	l.release, r.layers = release, append(r.layers, l)
	return nil
}

// Table returns the table that is read.
func (r *Reader) Table() *Table { return r.table }

// Close lets go of the layers' files.
func (r *Reader) Close() (err error) {
	for _, l := range r.layers {
		err = errors.Join(err, l.file.Close())
		l.release()
	}
	return err
}

// damaged deletes the layer's rows, so that the next run makes them anew.
func (l *openLayer) damaged(ctx context.Context) error {
	return errors.Join(fmt.Errorf("%s: %w", blob.Join(l.Folder, l.Name+rowsSuffix), errDamaged), l.folder.Delete(ctx, l.Name+rowsSuffix))
}

// read fills data, which has the length of a section.
func (l *openLayer) read(ctx context.Context, section int, data []byte) error {
	_, err := l.file.ReadAt(data, l.Sections[section].Offset)
	if errors.Is(err, io.EOF) || err == nil && crc32.Checksum(data, castagnoli) != l.Sections[section].Sum {
		return l.damaged(ctx)
	}
	return err
}

// Texts returns the different values of a column of text, in order. No row may be left that has some of them.
func (r *Reader) Texts(column int) []string { return r.texts[column] }

func (r *Reader) readTexts(ctx context.Context, column int) error {
	lists := make([][]string, len(r.layers))
	for i, l := range r.layers {
		section := l.Table.Buckets + l.columns[column]
		data := make([]byte, l.Sections[section].Length)
		if err := l.read(ctx, section, data); err != nil {
			return err
		}
		lists[i] = make([]string, ids.FirstDealt)
		err := ids.ReadList(data, func(texts []ids.ID) {
			for _, text := range texts {
				lists[i] = append(lists[i], string(text.Text))
			}
		})
		if err != nil {
			return l.damaged(ctx)
		}
	}
	all := slices.Concat(lists...)
	slices.Sort(all)
	r.texts[column] = slices.Compact(all)
	for i, l := range r.layers {
		l.places[column] = make([]int64, len(lists[i]))
		for number, text := range lists[i] {
			place, _ := slices.BinarySearch(r.texts[column], text)
			l.places[column][number] = int64(place)
		}
		l.places[column][ids.NullDealt] = Null
	}
	return nil
}

// Bucket is all rows of some ids, in no set order. Reading another into it reuses its memory.
type Bucket struct {
	Blocks []Block

	ids     ids.Dictionary
	data    []byte
	numbers []uint32 // of the rows of all blocks
	vectors []Vector
	renamed []uint32 // the numbers of one layer's ids
	values  [MaxBlockRows]int64
}

// Block is up to MaxBlockRows rows, which were near each other in the source.
type Block struct {
	// IDs holds the number of each row's id.
	IDs []uint32
	// Columns are in the order of the reader's table.
	Columns []Vector

	layer int
	parts Vector
}

// Numbers returns one more than the greatest number of an id.
func (b *Bucket) Numbers() int { return FirstID + b.ids.Len() }

// ID returns the id with a number from FirstID on. No row may be left that has it.
func (b *Bucket) ID(number uint32) ids.ID { return b.ids.At(number - FirstID) }

// Read fills into with one of the table's buckets.
func (r *Reader) Read(ctx context.Context, bucket int, into *Bucket) error {
	into.ids.Reset()
	into.data, into.numbers, into.vectors, into.Blocks = into.data[:0], into.numbers[:0], into.vectors[:0], into.Blocks[:0]
	for i, l := range r.layers {
		if err := into.read(ctx, i, l, bucket); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take returns room for some items at the end of a pool. What was taken before stays where it is.
func take[T any](pool *[]T, count int) []T {
	if cap(*pool)-len(*pool) < count {
		*pool = make([]T, 0, 2*cap(*pool)+count)
	}
	*pool = (*pool)[:len(*pool)+count]
	return (*pool)[len(*pool)-count:]
}

func (b *Bucket) read(ctx context.Context, layer int, l *openLayer, bucket int) error {
	section := take(&b.data, int(l.Sections[bucket].Length))
	if err := l.read(ctx, bucket, section); err != nil {
		return err
	}
	end := extentsOffset + extentBytes*int(littleEndian.Uint32(section))
	size, extents := 0, slices.Chunk(section[extentsOffset:end], extentBytes)
	for extent := range extents {
		size += int(littleEndian.Uint32(extent[lengthOffset:]))
	}
	blocks := take(&b.data, size)[:0]
	for extent := range extents {
		room := blocks[len(blocks):][:littleEndian.Uint32(extent[lengthOffset:])]
		if _, err := l.file.ReadAt(room, int64(littleEndian.Uint64(extent))); err != nil {
			return err
		}
		blocks = blocks[:len(blocks)+len(room)]
	}
	if crc32.Checksum(blocks, castagnoli) != littleEndian.Uint32(section[sumOffset:]) || !b.add(layer, l, section[end:], blocks) {
		return l.damaged(ctx)
	}
	return nil
}

// add takes a layer's ids and blocks, and reports whether they are whole.
func (b *Bucket) add(layer int, l *openLayer, list, data []byte) bool {
	b.renamed = append(b.renamed[:0], []uint32{ids.NullDealt: NullID, ids.EmptyDealt: EmptyID}...)
	err := ids.ReadList(list, func(batch []ids.ID) {
		var numbers [ids.BlockRows]uint32
		b.ids.AddAll(batch, numbers[:])
		for _, number := range numbers[:len(batch)] {
			b.renamed = append(b.renamed, FirstID+number)
		}
	})
	vectors := make([]Vector, firstColumn+len(l.Table.Columns))
	for len(data) > countBytes {
		rows := int(littleEndian.Uint32(data))
		data = data[countBytes:]
		for i := range vectors {
			vectors[i], data = readVector(data, rows)
		}
		if data == nil || rows > MaxBlockRows {
			return false
		}
		b.addBlock(layer, l, rows, vectors)
	}
	return err == nil
}

func (b *Bucket) addBlock(layer int, l *openLayer, rows int, vectors []Vector) {
	block := Block{layer: layer, parts: vectors[partColumn]}
	skipped := l.skipped[block.parts.Least : block.parts.Most+1]
	if !slices.Contains(skipped, false) {
		return
	}
	numbers, values, renamed := take(&b.numbers, rows), b.values[:rows], b.renamed
	vectors[idColumn].Decode(values)
	for row, number := range values {
		numbers[row] = renamed[number]
	}
	if slices.Contains(skipped, true) {
		block.parts.Decode(values)
		for row, part := range values {
			if l.skipped[part] {
				numbers[row] = Void
			}
		}
	}
	block.IDs, block.Columns = numbers, take(&b.vectors, len(l.columns))
	for i, column := range l.columns {
		block.Columns[i] = vectors[firstColumn+column]
		block.Columns[i].places = l.places[i]
	}
	b.Blocks = append(b.Blocks, block)
}
