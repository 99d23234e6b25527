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
	NullID  = ids.NullDealt
	EmptyID = ids.EmptyDealt
	Void    = ids.RefusedDealt
	// FirstID is the number of a bucket's first id.
	FirstID = ids.FirstDealt
)

// Reader reads a table's rows from its layers. It is safe for concurrent use.
type Reader struct {
	// Hide, if it is set before any bucket is read, tells the ids whose rows are to be Void.
	Hide func(ids.ID) bool
	// Nameless lets a bucket leave out its ids, if their numbers are all that is needed.
	Nameless bool

	segments []*Segment // of all layers
	table    *Table
	layers   []*openLayer
	texts    [][]string // by column
}

type openLayer struct {
	Layer
	*header
	folder   blob.Folder
	file     *os.File
	release  func()
	columns  []int     // where each of the reader's columns is among the layer's
	places   [][]int64 // for each of the reader's columns of text, see Vector
	skipped  []bool    // by part
	segments []*Segment
	joined   bool // it follows just the layers that come before it
}

// Open returns a reader of some layers that serve a table.
func Open(ctx context.Context, table *Table, layers []Layer) (*Reader, error) {
	r := &Reader{table: table, texts: make([][]string, len(table.Columns))}
	for _, layer := range layers {
		if err := r.open(ctx, layer); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	r.order()
	for i, column := range table.Columns {
		if column.Text {
			if err := r.readTexts(ctx, i); err != nil {
				return nil, errors.Join(err, r.Close())
			}
		}
	}
	for _, l := range r.layers {
		if err := r.readSegments(ctx, l); err != nil {
			return nil, errors.Join(err, r.Close())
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

// readSection takes its memory from a pool.
func (l *openLayer) readSection(ctx context.Context, s section, pool *[]byte) ([]byte, error) {
	data := take(pool, int(s.Length))
	_, err := l.file.ReadAt(data, s.Offset)
	if errors.Is(err, io.EOF) || err == nil && crc32.Checksum(data, castagnoli) != s.Sum {
		return nil, l.damaged(ctx)
	}
	return data, err
}

// Segment is rows that were near each other in the source. Those of its columns that have few values are keys, and
// rows that agree in all keys are of one kind. So most conditions are settled once for each kind, and not for each row.
type Segment struct {
	// Number is its place in Reader.Segments.
	Number int
	Kinds  int
	// Columns are those of the reader's table, and then the parts.
	Columns []Vector

	idWidth int
	stored  []Vector // the layer's columns that are no keys
	// Of the parts that its rows may be of, some or all are skipped.
	skipsSome, skipsAll bool
}

// Segments returns those that blocks may be of.
func (r *Reader) Segments() []*Segment { return r.segments }

func (r *Reader) readSegments(ctx context.Context, l *openLayer) error {
	data, err := l.readSection(ctx, l.Sections[len(l.Sections)-1], new([]byte))
	if err != nil {
		return err
	}
	in, vectors := input{data: data}, make([]Vector, len(l.Table.Columns)+1)
	for len(in.data) > 0 {
		s := &Segment{Number: len(r.segments), Kinds: in.uint16(), idWidth: int(in.take(1)[0])}
		for place := range vectors {
			if vectors[place] = in.vector(s.Kinds); !vectors[place].IsKey {
				vectors[place].slot = len(s.stored)
				s.stored = append(s.stored, vectors[place])
			}
		}
		for i, place := range l.columns {
			s.Columns = append(s.Columns, vectors[place])
			s.Columns[i].places = l.places[i]
		}
		parts := vectors[len(vectors)-1]
		skipped := l.skipped[parts.Least : parts.Most+1]
		s.Columns, s.skipsSome, s.skipsAll = append(s.Columns, parts), slices.Contains(skipped, true), !slices.Contains(skipped, false)
		r.segments, l.segments = append(r.segments, s), append(l.segments, s)
	}
	if in.short {
		return l.damaged(ctx)
	}
	return nil
}

// Texts returns the different values of a column of text, in order. No row may be left that has some of them.
func (r *Reader) Texts(column int) []string { return r.texts[column] }

func (r *Reader) readTexts(ctx context.Context, column int) error {
	lists := make([][]string, len(r.layers))
	for i, l := range r.layers {
		data, err := l.readSection(ctx, l.Sections[l.Table.Buckets+l.columns[column]], new([]byte))
		if err != nil {
			return err
		}
		lists[i] = make([]string, ids.FirstDealt)
		err = ids.ReadList(data, func(texts []ids.ID) {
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
