package pages

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/winnow-project/winnow/internal/duckdb/orc"
	"github.com/winnow-project/winnow/internal/hugepage"
)

const (
	// maxPageRows is far above what writers put in a page. A few bytes can claim any number.
	maxPageRows = 8 << 20
	// maxPageBytes bounds a reader's memory.
	maxPageBytes = 128 << 20
	// headerBytes is what is read at once in search of a page's header. The page itself is read straight into place.
	headerBytes = 16 << 10
)

// Values holds Texts for a column of text, and otherwise Numbers. NULL is a nil text, or Null.
type Values struct {
	Numbers []int64
	Texts   [][]byte
}

// Len returns how many values there are.
func (v Values) Len() int { return len(v.Numbers) + len(v.Texts) }

// Reader reads one column of one row group after another, in the same memory. The zero value is ready.
type Reader struct {
	column Column
	pages  file.PageReader
	stripe orc.Cursor // in place of pages
	// bounded is set if the statistics show that no value looks like Null.
	bounded bool
	// dictionary ends with NULL.
	dictionary Values

	// These are what is left of the page: its rows, whether each has a value (nil if all have), and their codes or else their values.
	rows    int
	defined []uint32
	codes   []uint32
	plain   []byte

	definedRoom, codesRoom []uint32
	values                 Values
	text                   []byte // to which the texts of ORC refer
}

// Start turns to a column of a row group.
func (r *Reader) Start(column Column, group int) (err error) {
	if r.stripe != nil {
		r.stripe.Close()
	}
	r.column, r.stripe, r.rows, r.dictionary = column, nil, 0, Values{r.dictionary.Numbers[:0], r.dictionary.Texts[:0]}
	if column.file.orc != nil {
		r.stripe, err = column.file.orc.Start(column.place, group)
		return err
	}
	defer survive(&err)
	_, r.bounded = column.Bounds(group)
	rows := column.file.footer.RowGroup(group)
	chunk, err := rows.ColumnChunk(column.place)
	if err != nil {
		return err
	}
	if chunk.CryptoMetadata() != nil || chunk.FilePath() != "" || chunk.NumValues() != rows.NumRows() {
		return errUnknown
	}
	start := startOf(chunk.DataPageOffset(), chunk.DictionaryPageOffset())
	stream, err := (&parquet.ReaderProperties{BufferedStreamEnabled: true, BufferSize: headerBytes}).GetStream(column.file.file, start, chunk.TotalCompressedSize())
	if err != nil {
		return err
	}
	if r.pages == nil {
		r.pages, err = file.NewPageReader(stream, chunk.NumValues(), codecOf(chunk.Compression()), boundedMemory{}, nil) //nolint:staticcheck // No other reader keeps its buffers for the next row group.
		return err
	}
	r.pages.Reset(stream, chunk.NumValues(), codecOf(chunk.Compression()), nil)
	return r.pages.Err()
}

// boundedMemory gives the library its buffers. It has room for the next page to be a little larger.
type boundedMemory struct{}

func (m boundedMemory) Allocate(size int) []byte { return m.Reallocate(size, nil) }

func (boundedMemory) Reallocate(size int, old []byte) []byte {
	if size > maxPageBytes {
		panic(errUnknown) // An allocator has no other way to refuse.
	}
	if size <= cap(old) {
		return old[:size]
	}
	grown := hugepage.Make[byte](size + size/8)[:size]
	copy(grown, old)
	return grown
}

func (boundedMemory) Free([]byte) {}

// Next returns up to most rows, and at least one. If there are codes, they are the rows' places among the values, which
// are the same throughout the row group. Otherwise the values are the rows' own. All are valid until the next call.
func (r *Reader) Next(most int) (values Values, codes []uint32, err error) {
	for r.rows == 0 {
		if err := r.nextPage(); err != nil {
			return values, nil, err
		}
	}
	rows := min(most, r.rows)
	r.rows -= rows
	if r.codes != nil {
		codes, r.codes = r.codes[:rows], r.codes[rows:]
		return r.dictionary, codes, nil
	}
	if r.stripe != nil {
		return r.values.before(rows, r.rows), nil, nil
	}
	if r.defined == nil && r.column.stored == parquet.Types.Int64 && r.column.factor == 1 {
		values.Numbers, r.plain, err = viewWide(r.plain, rows, !r.bounded)
		return values, nil, err
	}
	if r.defined == nil {
		r.plain, err = r.decode(&r.values, r.plain, rows, rows)
		return r.values, nil, err
	}
	defined := r.defined[:rows]
	r.defined = r.defined[rows:]
	count := sum(defined)
	if r.plain, err = r.decode(&r.values, r.plain, count, rows); len(r.values.Texts) > 0 {
		spread(r.values.Texts, count, defined, nil)
	} else {
		spread(r.values.Numbers, count, defined, Null)
	}
	return r.values, nil, err
}

// NextNumbers is Next for a column of numbers, and gives each row's.
func (r *Reader) NextNumbers(most int) ([]int64, error) {
	values, codes, err := r.Next(most)
	if codes == nil {
		return values.Numbers, err
	}
	r.values.Numbers = resized(r.values.Numbers, len(codes))
	for row, code := range codes {
		r.values.Numbers[row] = values.Numbers[code]
	}
	return r.values.Numbers, nil
}

func resized[T any](items []T, length int) []T { return slices.Grow(items[:0], length)[:length] }

// decode gives values some length, and sets the first count of them.
func (r *Reader) decode(into *Values, data []byte, count, length int) (rest []byte, err error) {
	if r.column.stored == parquet.Types.ByteArray {
		into.Numbers, into.Texts = into.Numbers[:0], resized(into.Texts, length)
		return decodeTexts(into.Texts[:count], data)
	}
	into.Numbers, into.Texts = resized(into.Numbers, length), into.Texts[:0]
	if err := r.column.decodeNumbers(into.Numbers[:count], data); err != nil {
		return nil, err
	}
	return data[count*r.column.width:], nil
}

func sum(flags []uint32) (count int) {
	for _, flag := range flags {
		count += int(flag & 1)
	}
	return count
}

// spread moves the first count of some items to the rows that are defined.
func spread[T any](items []T, count int, defined []uint32, null T) {
	for row := len(defined) - 1; row >= count; row-- {
		if defined[row]&1 == 0 {
			items[row] = null
		} else {
			count--
			items[row] = items[count]
		}
	}
}

func (r *Reader) nextPage() (err error) {
	if r.stripe != nil {
		return r.nextBatch()
	}
	defer survive(&err)
	if !r.pages.Next() {
		return cmp.Or(r.pages.Err(), errMalformed)
	}
	page := r.pages.Page()
	data, rows, encoding := page.Data(), int(page.NumValues()), parquet.Encoding(page.Encoding())
	if rows > maxPageRows {
		return errUnknown
	}
	var levels []byte
	switch page := page.(type) {
	case *file.DictionaryPage:
		return r.readDictionary(data, rows, encoding)
	case *file.DataPageV1:
		if r.column.optional {
			if page.DefinitionLevelEncoding() != parquet.Encodings.RLE {
				return errUnknown
			}
			end := 4 + int(littleEndian.Uint32(data))
			levels, data = data[4:end], data[end:]
		}
	case *file.DataPageV2:
		data = data[page.RepetitionLevelByteLen():]
		levels, data = data[:page.DefinitionLevelByteLen()], data[page.DefinitionLevelByteLen():]
	}
	count, err := r.readLevels(levels, rows)
	if err != nil {
		return err
	}
	switch r.rows, r.codes, r.plain = rows, nil, data; encoding {
	case parquet.Encodings.Plain:
		return nil
	case parquet.Encodings.PlainDict, parquet.Encodings.RLEDict:
		return r.readCodes(data, count)
	}
	return errUnknown
}

func (r *Reader) readDictionary(data []byte, count int, encoding parquet.Encoding) error {
	if r.dictionary.Len() > 0 || encoding != parquet.Encodings.Plain && encoding != parquet.Encodings.PlainDict {
		return errUnknown
	}
	_, err := r.decode(&r.dictionary, data, count, count+1)
	if len(r.dictionary.Texts) > 0 {
		r.dictionary.Texts[count] = nil
	} else {
		r.dictionary.Numbers[count] = Null
	}
	return err
}

// readLevels returns how many of a page's rows have a value.
func (r *Reader) readLevels(levels []byte, rows int) (count int, err error) {
	r.defined = nil
	allDefined := append(binary.AppendUvarint(nil, uint64(rows)<<1), 1)
	if !r.column.optional || bytes.HasPrefix(levels, allDefined) {
		return rows, nil
	}
	r.definedRoom = resized(r.definedRoom, rows+groupCodes)
	r.defined = r.definedRoom[:rows]
	err = decodeRuns(r.defined, levels, 1)
	return sum(r.defined), err
}

func (r *Reader) readCodes(data []byte, count int) error {
	r.codesRoom = resized(r.codesRoom, r.rows+groupCodes)
	r.codes = r.codesRoom[:r.rows]
	null := r.dictionary.Len() - 1
	if null < 0 {
		return errMalformed
	}
	if count > 0 {
		if err := decodeRuns(r.codes[:count], data[1:], int(data[0])); err != nil {
			return err
		}
	}
	for _, code := range r.codes[:count] {
		if code >= uint32(null) {
			return errMalformed
		}
	}
	if r.defined != nil {
		spread(r.codes, count, r.defined, uint32(null))
	}
	return nil
}
