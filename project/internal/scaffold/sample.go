package scaffold

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-faster/jx"
	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/schema/record"
)

const (
	maxSampleRows   = 200_000
	maxSampleBytes  = 64 << 20
	maxSampleValues = 2_000_000
	textBlock       = 256 << 10
)

// sample holds the scalar values of the first rows.
type sample struct {
	row               place
	count, size, held int
	// shares is how many times the limits it may hold.
	shares int
	// hashes has one for each different row.
	hashes map[uint64]struct{}
	// mergesMost is a column whose values repeat in most rows of the files, though they may not in most of these.
	mergesMost string
	// dumps gives each row's dated folder, such as dt=2024-01-31, if it has one.
	dumps []value
	// fromText is set unless the rows are Parquet, and textCells if they are delimited text, where a cell may hold a list.
	fromText, textCells bool
	listSeparator       string
	decoder             jx.Decoder
	texts               strings.Builder // The newest block of them, which saves an allocation for each.
}

// place holds the values at one path of keys. The items of a list are at the list's own place.
type place struct {
	values []value
	within map[string]*place
}

type value struct {
	row  int
	text string
}

// at returns the place under a key, which it adds if it is new.
func (p *place) at(key []byte) *place {
	inner := p.within[string(key)]
	if inner == nil {
		if p.within == nil {
			p.within = map[string]*place{}
		}
		inner = &place{}
		p.within[string(key)] = inner
	}
	return inner
}

func newSample() *sample { return &sample{shares: 1, hashes: map[uint64]struct{}{}} }

func (s *sample) add(batch *record.Batch) error {
	folder, dump := "", ""
	for _, cell := range batch.FolderCells {
		folder += "/" + cell.Text
		if isDay.MatchString(cell.Text) {
			dump = cell.Text
		}
	}
	for _, row := range batch.Rows {
		if s.count == s.shares*maxSampleRows || s.size > s.shares*maxSampleBytes || s.held > s.shares*maxSampleValues {
			return nil
		}
		s.fromText, s.textCells, s.listSeparator = row.Raw != nil, row.Cells != nil && row.Raw != nil, batch.Style.ListSeparator
		s.hashes[hashRow(folder, row)] = struct{}{}
		if dump != "" {
			s.dumps = append(s.dumps, value{s.count, dump})
		}
		var err error
		if batch.Columns == nil {
			s.decoder.ResetBytes(row.Raw)
			err = s.addJSON(&s.row)
		}
		for i := 0; i < len(row.Cells) && err == nil; i++ {
			err = s.addCell(batch.Columns[i], row.Cells[i])
		}
		for i, cell := range batch.FolderCells {
			if own := s.row.at([]byte(batch.FolderColumns[i].Name)); !cell.Null && (len(own.values) == 0 || own.values[len(own.values)-1].row < s.count) {
				s.addText(own, []byte(cell.Text))
			}
		}
		if s.count++; err != nil {
			return err
		}
	}
	return nil
}

var isDay = regexp.MustCompile(`^\d{4}-?\d\d-?\d\d$`)

func hashRow(folder string, row record.Row) uint64 {
	hash := xxh3.HashSeed(row.Raw, xxh3.HashString(folder))
	if row.Raw == nil {
		for _, cell := range row.Cells {
			hash = xxh3.HashStringSeed(cell.Text, hash)
		}
	}
	return hash
}

func (s *sample) addCell(column record.Column, cell record.Cell) error {
	switch to := s.row.at([]byte(column.Name)); {
	case cell.Null:
	case column.Kind == record.JSON:
		s.decoder.ResetBytes([]byte(cell.Text))
		return s.addJSON(to)
	default:
		s.addText(to, []byte(cell.Text))
	}
	return nil
}

func (s *sample) addText(to *place, text []byte) {
	if len(text) == 0 {
		return
	}
	if len(text) > s.texts.Cap()-s.texts.Len() {
		s.texts.Reset()
		s.texts.Grow(max(len(text), textBlock))
	}
	s.texts.Write(text)
	if len(to.values) == cap(to.values) { // Doubling copies less than append would.
		to.values = slices.Grow(to.values, len(to.values))
	}
	to.values = append(to.values, value{s.count, s.texts.String()[s.texts.Len()-len(text):]})
	s.size, s.held = s.size+len(text), s.held+1
}

func (s *sample) addJSON(to *place) error {
	switch d := &s.decoder; d.Next() {
	case jx.Object:
		return d.ObjBytes(func(_ *jx.Decoder, key []byte) error { return s.addJSON(to.at(key)) })
	case jx.Array:
		return d.Arr(func(*jx.Decoder) error { return s.addJSON(to) })
	case jx.Null:
		return d.Null()
	case jx.String:
		text, err := d.StrBytes()
		s.addText(to, text)
		return err
	default:
		raw, err := d.Raw()
		s.addText(to, bytes.TrimSpace(raw))
		return err
	}
}

// share returns the fraction of values that pass a test.
func share(values []value, test func(string) bool) float64 {
	passed := 0
	for _, v := range values {
		if test(v.text) {
			passed++
		}
	}
	return float64(passed) / float64(max(len(values), 1))
}

func distinct(values []value) int {
	seen := map[string]bool{}
	for _, v := range values {
		seen[v.text] = true
	}
	return len(seen)
}

// grouping gives each row of the sample a group number, from 0.
type grouping struct {
	of     []int
	groups int
}

func (s *sample) oneGroup() grouping { return grouping{make([]int, s.count), 1} }

// split divides the groups so that the rows of each also agree on a field.
func (g grouping) split(f *field) grouping {
	type key struct {
		group int
		text  string
	}
	texts := make([]string, len(g.of))
	for _, v := range f.values {
		texts[v.row] = v.text
	}
	numbers, of := map[key]int{}, make([]int, len(g.of))
	for row, group := range g.of {
		number, ok := numbers[key{group, texts[row]}]
		if !ok {
			number = len(numbers)
			numbers[key{group, texts[row]}] = number
		}
		of[row] = number
	}
	return grouping{of, len(numbers)}
}
