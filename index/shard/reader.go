package shard

import (
	"encoding/binary"
	"errors"
	"io"
	"sort"
	"sync"

	"github.com/winnow-project/winnow/index/internal/codes"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Reader reads one shard, and is safe for concurrent use. Defer Recover around any call but Open and Verify.
type Reader struct {
	file       *file
	columns    *Columns // Nil unless the shard is amended and has such a file.
	config     *pb.IndexConfig
	contents   *pb.ShardContents
	fields     []*Field
	storedText []int

	intIDs                       func() *Packed
	textIDs                      func() *Dictionary
	blockDocuments, blockOffsets func() *Packed
	textHashes                   func() []byte
}

// Field is one field of one shard. Its parts are loaded on first use.
type Field struct {
	Config *pb.IndexField
	// Terms is for text and keyword fields.
	Terms func() *Dictionary
	// Lengths is for text fields: each document's number of terms.
	Lengths func() *Packed
	// Column is for all but text fields.
	Column func() *Column
	// Codes is for vector fields. It returns nil if the shard has none.
	Codes func() *codes.Codes

	file     *file
	sections *pb.FieldSections
	// filed is Column without the latest amendments, which are nil if there are none.
	filed  func() *Column
	latest *pb.Amendments
	// These copies from sections save a hot path two pointers.
	postingsAt, filterAt, filterSize int64
	unions                           unionCache
}

// Open reads the table of contents of the shard that a manifest lists. Errors call it name.
// If source has a method Bytes() []byte, those are read in place.
func Open(name string, source io.ReaderAt, listed *pb.ShardFile, config *pb.IndexConfig) (*Reader, error) {
	f, contents, err := openFile(name, source, listed)
	if err != nil {
		return nil, err
	}
	if len(contents.Fields) != len(config.Fields) || contents.Documents != listed.Documents {
		return nil, &CorruptError{File: name, Cause: errors.New("its fields or documents are not those that its manifest lists")}
	}
	lazyPacked := func(s *pb.PackedSection, atLeast int64) func() *Packed {
		return sync.OnceValue(func() *Packed { return f.packed(s, atLeast) })
	}
	lazyDictionary := func(s *pb.DictionarySection) func() *Dictionary {
		return sync.OnceValue(func() *Dictionary { return f.dictionary(s) })
	}
	r := &Reader{
		file: f, config: config, contents: contents, storedText: storedTextFields(config),
		intIDs: lazyPacked(contents.IntIds, f.documents), textIDs: lazyDictionary(contents.TextIds),
		blockDocuments: lazyPacked(contents.BlockDocuments, 0), blockOffsets: lazyPacked(contents.BlockOffsets, 0),
	}
	r.textHashes = sync.OnceValue(r.loadTextHashes)
	for i, sections := range contents.Fields {
		field := &Field{Config: config.Fields[i], Terms: lazyDictionary(sections.Terms), Lengths: lazyPacked(sections.Lengths, f.documents), file: f, sections: sections}
		field.Column, field.postingsAt = sync.OnceValue(field.loadColumn), sections.Postings.GetOffset()
		field.filed = field.Column
		field.filterAt, field.filterSize = sections.TermFilter.GetOffset(), sections.TermFilter.GetLength()
		field.Codes = sync.OnceValue(func() *codes.Codes { return r.loadCodes(field) })
		r.fields = append(r.fields, field)
	}
	return r, nil
}

// Verify checks every byte of the shard.
func (r *Reader) Verify() error {
	return r.Read(func() {
		r.file.load(0, int64(len(r.file.data)-slack))
		if r.columns != nil {
			r.columns.file.load(0, int64(len(r.columns.file.data)-slack))
		}
	})
}

// Documents returns the number of documents.
func (r *Reader) Documents() uint32 { return uint32(r.contents.Documents) }

// Field returns the field at a place in the index config.
func (r *Reader) Field(i int) *Field { return r.fields[i] }

// ID returns a document's id.
func (r *Reader) ID(doc uint32) schema.ID {
	if r.contents.TextIds != nil {
		return r.textIDs().Text(doc)
	}
	return schema.IntID(r.intIDs().At(int(doc)))
}

// PrefetchID starts to bring a document's id into the cache.
func (r *Reader) PrefetchID(doc uint32) {
	if r.contents.TextIds == nil {
		r.intIDs().prefetch(int(doc))
	}
}

// CompareIDs returns -1 if all the shard's ids are known to come before all of another's, +1 if after, and else 0.
func (r *Reader) CompareIDs(other *Reader) int {
	x, y := r.contents.IntIds, other.contents.IntIds
	return bit(x.GetBase() > y.GetMax()) - bit(x.GetMax() < y.GetBase())
}

// Find returns the document with an id.
func (r *Reader) Find(id schema.ID) (doc uint32, found bool) {
	if r.contents.TextIds != nil {
		term, found := r.textIDs().Lookup(id)
		return term.Ordinal, found
	}
	want := binary.BigEndian.Uint64(id)
	if listed := r.contents.IntIds; listed.GetCount() == 0 || want < listed.Base || want > listed.Max {
		return 0, false
	}
	ids := r.intIDs()
	i := sort.Search(ids.Len(), func(i int) bool { return ids.At(i) >= want })
	return uint32(i), ids.At(i) == want
}

// Between returns the documents, from one up to another, whose integer ids lie from least to greatest.
func (r *Reader) Between(least, greatest int64) (from, to uint32) {
	least = max(least, 0)
	if greatest < least || !r.intIDs().Overlaps(uint64(least), uint64(greatest)) {
		return 0, 0
	}
	ids := r.intIDs()
	first := sort.Search(ids.Len(), func(i int) bool { return ids.At(i) >= uint64(least) })
	end := sort.Search(ids.Len(), func(i int) bool { return ids.At(i) > uint64(greatest) })
	return uint32(first), uint32(end)
}

func (f *Field) loadColumn() *Column {
	column, values := &Column{}, f.file.documents
	if f.sections.Starts != nil {
		column.starts, values = f.file.packed(f.sections.Starts, f.file.documents+1), 0
	}
	// The values of lists take room, so that the size of the file bounds a walk over them.
	takesRoom := f.Dimensions() > 0
	if f.Config.Type != pb.IndexField_VECTOR {
		column.Values = f.file.packed(f.sections.Values, values)
		takesRoom = column.Values.width > 0
	}
	Require(column.Single() || column.starts.width == 0 || takesRoom, "a column lists values that it does not hold")
	return column
}

// Totals returns how many documents have terms in a text field, and the sum of their lengths.
func (f *Field) Totals() (documents, length int64) {
	return f.sections.DocumentsWithTerms, f.sections.TotalLength
}
