package draft

import (
	"strings"

	"github.com/go-faster/jx"

	"github.com/winnow-project/winnow/internal/record"
)

const (
	maxSampleRows   = 200_000
	maxSampleBytes  = 64 << 20
	maxSampleValues = 2_000_000
	// pathSeparator comes before each key of a path, which list positions are left out of.
	pathSeparator = "\x00"
)

// sample holds the scalar values of the first rows, by path.
type sample struct {
	values            map[string][]value
	count, size, held int
	// textCells is set if the rows are delimited text, where a cell may hold a list.
	textCells bool
}

type value struct {
	row  int
	text string
}

func (s *sample) add(batch *record.Batch) error {
	for _, row := range batch.Rows {
		if s.count == maxSampleRows || s.size > maxSampleBytes || s.held > maxSampleValues {
			return nil
		}
		s.textCells = row.Cells != nil && row.Raw != nil
		var err error
		if batch.Columns == nil {
			err = s.addJSON("", jx.DecodeBytes(row.Raw))
		}
		for i := 0; i < len(row.Cells) && err == nil; i++ {
			err = s.addCell(batch.Columns[i], row.Cells[i])
		}
		for i, cell := range batch.FolderCells {
			if own := s.values[pathSeparator+batch.FolderColumns[i].Name]; !cell.Null && (len(own) == 0 || own[len(own)-1].row < s.count) {
				s.addText(pathSeparator+batch.FolderColumns[i].Name, cell.Text)
			}
		}
		if s.count++; err != nil {
			return err
		}
	}
	return nil
}

func (s *sample) addCell(column record.Column, cell record.Cell) error {
	switch {
	case cell.Null:
	case column.Kind == record.JSON:
		return s.addJSON(pathSeparator+column.Name, jx.DecodeStr(cell.Text))
	default:
		s.addText(pathSeparator+column.Name, cell.Text)
	}
	return nil
}

func (s *sample) addText(path, text string) {
	if text != "" {
		s.values[path] = append(s.values[path], value{s.count, text})
		s.size, s.held = s.size+len(text), s.held+1
	}
}

func (s *sample) addJSON(path string, d *jx.Decoder) error {
	switch d.Next() {
	case jx.Object:
		return d.Obj(func(d *jx.Decoder, key string) error { return s.addJSON(path+pathSeparator+key, d) })
	case jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return s.addJSON(path, d) })
	case jx.Null:
		return d.Null()
	case jx.String:
		text, err := d.Str()
		s.addText(path, text)
		return err
	default:
		raw, err := d.Raw()
		s.addText(path, strings.TrimSpace(string(raw)))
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
