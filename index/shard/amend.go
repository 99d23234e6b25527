package shard

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/winnow-project/winnow/index/internal/bitpack"
	"github.com/winnow-project/winnow/schema/pb"
)

// A document keeps its place in a shard while only its numbers change. The shard's file stays as it is. The manifest
// lists the latest new values as amendments, and earlier ones are in a columns file: a shard file that has nothing but the
// whole values of each field that was ever amended.

// Amendment is a new value for one place in a field's column.
type Amendment struct {
	Field int
	Place uint32
	Value Number
}

// Comparer tells how documents differ from those of shards. The zero value is ready, and serves one goroutine.
type Comparer struct {
	stored     Values
	amendments []Amendment
}

// Amendments returns what makes document doc of a shard equal to another with its id, valid until the next call. That is not
// possible if they differ in a text, a keyword, a vector or how many numbers a field has.
func (c *Comparer) Amendments(r *Reader, doc uint32, document *Document) (_ []Amendment, possible bool) {
	if hash, known := r.textHash(doc); !known || hash != hashTexts(r.config, document) {
		return nil, false
	}
	c.amendments = c.amendments[:0]
	for i, field := range r.fields {
		if field.Config.Type == pb.IndexField_TEXT {
			continue
		}
		c.stored.Reset()
		field.AppendValues(&c.stored, doc)
		stored, given := &c.stored, &document.Fields[i]
		if len(stored.Numbers) != len(given.Numbers) || !slices.EqualFunc(stored.Texts, given.Texts, bytes.Equal) ||
			!slices.EqualFunc(stored.Vector, given.Vector, sameBits) {
			return nil, false
		}
		for n, number := range given.Numbers {
			if number != stored.Numbers[n] {
				start, _ := field.filed().Span(doc)
				c.amendments = append(c.amendments, Amendment{Field: i, Place: uint32(start + n), Value: number})
			}
		}
	}
	return c.amendments, true
}

func sameBits(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }

// Columns is an open columns file.
type Columns struct {
	file     *file
	contents *pb.ShardContents
}

// OpenColumns is Open for a columns file.
func OpenColumns(name string, source io.ReaderAt, listed *pb.ShardFile) (*Columns, error) {
	f, contents, err := openFile(name, source, listed)
	return &Columns{f, contents}, err
}

// Amended returns the shard with other numbers. r must be as Open returned it, and columns may be nil.
func (r *Reader) Amended(columns *Columns, amendments []*pb.Amendments) (*Reader, error) {
	if columns == nil && len(amendments) == 0 {
		return r, nil
	}
	malformed := &CorruptError{File: r.file.name, Cause: errors.New("its manifest lists amendments that do not fit it")}
	if columns != nil && len(columns.contents.Fields) != len(r.fields) || len(amendments) > len(r.fields) {
		return nil, malformed
	}
	amended := *r
	amended.columns, amended.fields = columns, slices.Clone(r.fields)
	for i, field := range r.fields {
		var whole *pb.PackedSection
		var latest *pb.Amendments
		if columns != nil {
			whole = columns.contents.Fields[i].Values
		}
		if i < len(amendments) && len(amendments[i].Places) > 0 {
			latest = amendments[i]
		}
		if whole == nil && latest == nil {
			continue
		}
		if field.sections.Terms != nil || field.sections.Values == nil || len(latest.GetPlaces()) != len(latest.GetValues()) {
			return nil, malformed
		}
		amended.fields[i] = field.amended(columns, whole, latest)
	}
	return &amended, nil
}

// amended copies no values until a search needs the whole column, as for a filter or a sort.
func (f *Field) amended(columns *Columns, whole *pb.PackedSection, latest *pb.Amendments) *Field {
	next := &Field{Config: f.Config, Terms: f.Terms, Lengths: f.Lengths, Codes: f.Codes, file: f.file, sections: f.sections, filed: f.filed, latest: latest}
	if whole != nil {
		next.filed = sync.OnceValue(func() *Column {
			first := f.filed()
			return &Column{starts: first.starts, Values: columns.file.packed(whole, int64(first.Values.count))}
		})
	}
	next.Column = sync.OnceValue(func() *Column {
		filed := next.filed()
		return &Column{starts: filed.starts, Values: filed.Values.with(latest)}
	})
	return next
}

// number returns the value at a place in the column as its files have it, unless that is amended.
func (f *Field) number(filed *Column, place int) Number {
	if i, found := slices.BinarySearch(f.latest.GetPlaces(), uint32(place)); found {
		return Number(f.latest.Values[i])
	}
	return Number(filed.Values.At(place))
}

// with returns the array with some other values. Its bounds may be wider than they need be.
func (p *Packed) with(amendments *pb.Amendments) *Packed {
	if amendments == nil {
		return p
	}
	Require(int(slices.Max(amendments.Places)) < p.count, "an amendment leads outside its column")
	if !p.holds(amendments.Values) {
		return p.repacked(amendments)
	}
	next := *p
	next.bits, next.max = slices.Clone(p.bits), max(p.max, slices.Max(amendments.Values))
	for i, place := range amendments.Places {
		bitpack.Set(next.bits, p.width, int(place), (amendments.Values[i]-p.base)/p.step)
	}
	return &next
}

// holds reports whether values can be written with the array's base, step and width.
func (p *Packed) holds(values []uint64) bool {
	return !slices.ContainsFunc(values, func(value uint64) bool {
		return value < p.base || (value-p.base)%p.step != 0 || bitpack.Width((value-p.base)/p.step) > p.width
	})
}

func (p *Packed) repacked(amendments *pb.Amendments) *Packed {
	values := make([]uint64, p.count, p.count+1)
	for i := range values {
		values[i] = p.At(i)
	}
	for i, place := range amendments.Places {
		values[place] = amendments.Values[i]
	}
	// Values that keep rising double their room with each bit. One more value, which is then dropped, does that for those that keep falling.
	if least := slices.Min(values); least < p.base {
		values = append(values, least-min(least, slices.Max(values)-least))
	}
	next := pack(min(p.width, 1), values)
	next.count = p.count
	return next
}

// Outgrown reports whether an amendment does not fit its column, so that a search which needs the column must pack it anew.
func (r *Reader) Outgrown() (outgrown bool, err error) {
	defer r.Recover(&err)
	return slices.ContainsFunc(r.fields, func(f *Field) bool { return f.latest != nil && !f.filed().Values.holds(f.latest.Values) }), nil
}

// WriteColumns writes the columns file that stands for the shard's amendments and its earlier such file, and describes it but for its name.
func (r *Reader) WriteColumns(out io.Writer) (_ *pb.ShardFile, err error) {
	defer r.Recover(&err)
	w, contents := fileWriter{out: out}, &pb.ShardContents{}
	for i, field := range r.fields {
		sections := &pb.FieldSections{}
		if field.latest != nil || r.columns != nil && r.columns.contents.Fields[i].Values != nil {
			sections.Values = w.array(field.Column().Values)
		}
		contents.Fields = append(contents.Fields, sections)
	}
	return w.finish(contents)
}
