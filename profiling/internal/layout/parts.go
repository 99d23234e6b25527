package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/duckdb"
)

// PositionSQL names the column that a relation of some parts has after the source's own.
const PositionSQL = `"winnow:position"`

// Part is what can be read apart from the rest of a source: a file, or a row group of a source that is one Parquet file.
type Part struct {
	// Key is equal for parts that must have the same rows, in the same types.
	Key   string
	Bytes int64
	// The positions of its rows lie from Start up to End. That of a row in a whole file is the file's place in the layout.
	Start, End int64

	spans Spans
}

// KeyOf returns a digest of plain data.
func KeyOf(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // A hash takes any bytes.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// IsDivided reports whether the parts are row groups. Those of a remote file are not, since
// nothing shows that it is still the one whose groups were hashed.
func (l *Layout) IsDivided() bool {
	return len(l.Files) == 1 && len(l.Files[0].Groups) > 1 && !blob.IsRemote(l.Files[0].Path)
}

// Parts returns the source's parts, in order of position.
func (l *Layout) Parts() (parts []Part, err error) {
	s, columns, err := l.reading()
	if err != nil {
		return nil, err
	}
	for i := range l.Files {
		file := &l.Files[i]
		if len(file.Columns) == 0 {
			continue
		}
		scan := file.scan(s, columns, false)
		reading := KeyOf(layoutVersion, l.Source, scan.selected, scan.before, scan.after, file.Partitions())
		if !l.IsDivided() {
			parts = append(parts, Part{KeyOf(reading, file.File), file.Size, int64(i), int64(i) + 1, file.Spans})
			continue
		}
		start, repeats := int64(0), map[string]int{}
		for _, group := range file.Groups {
			parts = append(parts, Part{KeyOf(reading, group.Digest, group.Rows, repeats[group.Digest]), group.Bytes, start, start + group.Rows, group.Spans})
			start += group.Rows
			repeats[group.Digest]++
		}
	}
	return parts, nil
}

// FilesOf returns the places in Files of those that hold some parts, or of all for none.
func (l *Layout) FilesOf(parts []Part) (places []int) {
	if len(parts) == 0 || len(l.Files) == 1 {
		for i := range l.Files {
			places = append(places, i)
		}
		return places
	}
	for _, part := range parts {
		places = append(places, int(part.Start))
	}
	return places
}

// filesSQL reads some files, each row with the place of its file. The paths are quoted.
func (s scan) filesSQL(paths []string, places []int) string {
	numbers := make([]string, len(places))
	for i, place := range places {
		numbers[i] = strconv.Itoa(place)
	}
	return s.sql(paths, fmt.Sprintf(", CAST([%s][enum_code(CAST(%s AS ENUM(%s))) + 1::BIGINT] AS BIGINT) AS %s",
		strings.Join(numbers, ", "), duckdb.QuoteName(pathColumn), strings.Join(paths, ", "), PositionSQL))
}

// groupsSQL reads some row groups of one file, with a query for each stretch of them.
func (s scan) groupsSQL(paths []string, parts []Part) string {
	var queries []string
	for len(parts) > 0 {
		stretch := 1
		for stretch < len(parts) && parts[stretch].Start == parts[stretch-1].End {
			stretch++
		}
		queries = append(queries, s.sql(paths, ", "+rowNumber+" AS "+PositionSQL)+
			fmt.Sprintf(" WHERE %s BETWEEN %d AND %d", rowNumber, parts[0].Start, parts[stretch-1].End-1))
		parts = parts[stretch:]
	}
	return strings.Join(queries, unionAll)
}

func (f *FileLayout) hasColumn(name string) bool {
	return slices.ContainsFunc(f.Columns, func(own FileColumn) bool { return strings.EqualFold(own.Name, name) })
}
