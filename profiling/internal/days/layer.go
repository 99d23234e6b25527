package days

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/version"
)

// Format is the version of a layer's files. A layer of any other format or release is made anew.
const Format = 4

// A layer holds some parts of one table in two files, which never change. Integers are little-endian.
//
//	NAME.rows  extents and lists of ids, then a section for each bucket, one for each column, and one of segments
//	NAME.json  the CRC-32C of the rest in 8 hexadecimal digits, then a header. It is written last.
//
// A bucket's section is its number of extents (4 bytes), and for each its segment (4), offset (8), length (4) and CRC-32C (4).
// The first two are lists, and have their number of ids in place of a segment: all of the bucket's ids, and those that the layers which
// it follows lack. Last comes what each of its numbers is once it is joined to those layers (4), unless all stay.
// A column's section lists its texts, if it has any. Ids and texts are numbered by an ids.Dealer.
//
// A [Segment] is the rows that were written together. Their part is a column after the table's own. The last section has
//
//	for each segment:  its number of kinds (2), and the width of an id's number (1), which is 2 or 4
//	  for each column: 1, a [Vector]'s head and a code for each kind, or
//	                   0, that head, and the first and the end of the kinds that have it (2 each)
//
// An extent is the blocks that one segment has in one bucket. A block is
//
//	where the rows of each kind start, and where the last ones end (2 each)
//	the number of each row's id
//	for each column that is no key: a code for each row of the kinds that have it
const (
	rowsSuffix   = ".rows"
	headerSuffix = ".json"
	countBytes   = 4
	sumDigits    = 8
)

// extent is as it is stored.
type extent struct {
	Segment     uint32
	Offset      [2]uint32 // the low half first, which spares the struct any padding
	Length, Sum uint32
}

func (e extent) offset() int64 { return int64(e.Offset[1])<<32 | int64(e.Offset[0]) }

func (e extent) section() section { return section{e.offset(), int64(e.Length), e.Sum} }

func (s section) extent(segment uint32) extent {
	return extent{segment, [2]uint32{uint32(s.Offset), uint32(s.Offset >> 32)}, uint32(s.Length), s.Sum}
}

// ownNames matches the files of layers. A user may keep others in the same folder.
var ownNames = regexp.MustCompile(`(^|/)[A-Z2-7]{26}\.(rows|json)$`)

var (
	errDamaged = errors.New("the file is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type header struct {
	Format   int
	Release  string
	Day      time.Time // of the run that wrote it
	Table    Table
	Parts    []keptPart
	Follows  []string `json:",omitempty"` // the layers that its ids have been joined to, in order
	Sections []section
}

type keptPart struct {
	Key   string
	Bytes int64 // in the source
}

type section struct {
	Offset, Length int64
	Sum            uint32
}

// Layer names a layer, and which of its parts are to be read.
type Layer struct {
	Folder, Name string
	// Skip lists the parts that the source no longer has, or that are read from another layer.
	Skip []int `json:",omitempty"`
}

func writeHeader(ctx context.Context, folder blob.Folder, name string, h *header) error {
	h.Format, h.Release = Format, version.Release
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return blob.WriteExpendable(ctx, folder, name+headerSuffix, func(out io.Writer) error {
		_, err := out.Write(append(sumOf(data), data...))
		return err
	})
}

func sumOf(data []byte) []byte { return fmt.Appendf(nil, "%08x", crc32.Checksum(data, castagnoli)) }

func readHeader(ctx context.Context, folder blob.Folder, name string) (*header, error) {
	data, err := folder.ReadFile(ctx, name+headerSuffix)
	if err != nil {
		return nil, err
	}
	var h header
	if len(data) < sumDigits || !bytes.Equal(data[:sumDigits], sumOf(data[sumDigits:])) || json.Unmarshal(data[sumDigits:], &h) != nil ||
		h.Format != Format || h.Release != version.Release || len(h.Sections) != h.Table.Buckets+len(h.Table.Columns)+1 {
		return nil, fmt.Errorf("%s: %w", blob.Join(folder.URL(), name+headerSuffix), errDamaged)
	}
	return &h, nil
}

func (h *header) rowsBytes() int64 {
	last := h.Sections[len(h.Sections)-1]
	return last.Offset + last.Length
}

func sameJSON(a, b any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
