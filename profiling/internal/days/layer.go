package days

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/version"
)

// Format is the version of a layer's files. A layer of any other format or release is made anew.
const Format = 1

// A layer holds some parts of one table in two files, which never change.
//
//	NAME.rows  extents of blocks, then a section for each bucket, then one for each column
//	NAME.json  the CRC-32C of the rest in 8 hexadecimal digits, then a header. It is written last.
//
// An extent is some blocks of one bucket. A block is its number of rows (4 bytes, little-endian), and a vector for the
// ids' numbers, one for the parts' and one for each column. A bucket's section is its number of extents (4), the CRC-32C
// of them all (4), the offset (8) and length (4) of each, and then the list of its ids.
// A column's section lists its texts, if it has any. Ids and texts are numbered by an ids.Dealer.
const (
	rowsSuffix   = ".rows"
	headerSuffix = ".json"
	countBytes   = 4
	sumDigits    = 8

	sumOffset     = countBytes
	extentsOffset = sumOffset + 4
	lengthOffset  = 8
	extentBytes   = lengthOffset + 4
)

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
	return blob.WriteFile(ctx, folder, name+headerSuffix, append(sumOf(data), data...))
}

func sumOf(data []byte) []byte { return fmt.Appendf(nil, "%08x", crc32.Checksum(data, castagnoli)) }

func readHeader(ctx context.Context, folder blob.Folder, name string) (*header, error) {
	data, err := folder.ReadFile(ctx, name+headerSuffix)
	if err != nil {
		return nil, err
	}
	var h header
	if len(data) < sumDigits || !bytes.Equal(data[:sumDigits], sumOf(data[sumDigits:])) || json.Unmarshal(data[sumDigits:], &h) != nil ||
		h.Format != Format || h.Release != version.Release || len(h.Sections) != h.Table.Buckets+len(h.Table.Columns) {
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
