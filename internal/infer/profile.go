package infer

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

var plainStyle spelling.Style

// Profiler works out the shape of the rows that it is shown.
type Profiler struct {
	// Row has one field for each column.
	Row Shape
	// Declared holds the types to check rather than infer, by lower-case name.
	Declared map[string]Type
	folders  map[string]bool
	decoder  jx.Decoder
}

// Add observes a batch. It fails, with a *record.Error, at the first bad row.
func (p *Profiler) Add(batch *record.Batch) error {
	shapes, types := make([]*Shape, len(batch.Columns)), make([]Type, len(batch.Columns))
	for i, column := range batch.Columns {
		shapes[i], types[i] = p.Row.Field(column.Name), p.Declared[strings.ToLower(column.Name)]
	}
	for i := range batch.Rows {
		row, at := &batch.Rows[i], cursor{batch, i}
		bad := row.Err
		if bad == nil && batch.Columns == nil {
			bad = p.observeObject(at, row.Raw)
		}
		for c := 0; c < len(row.Cells) && bad == nil; c++ {
			if cell := row.Cells[c]; !cell.Null {
				bad = p.observeCell(shapes[c], types[c], at, batch.Columns[c].Kind, cell.Text)
			}
		}
		if bad != nil {
			bad.Place = batch.Place(i)
			return bad
		}
	}
	return nil
}

// AddFolders observes a batch's key=value folders, except those named like a column of its file.
func (p *Profiler) AddFolders(batch *record.Batch) error {
	folders := record.Batch{File: batch.File, Style: batch.Style, Rows: []record.Row{{Line: 1, Raw: []byte{}}}}
	for i, column := range batch.FolderColumns {
		own := slices.ContainsFunc(p.Row.Fields, func(s *Shape) bool { return strings.EqualFold(s.Name, column.Name) && !p.folders[s.Name] })
		if own {
			continue
		}
		if p.folders == nil {
			p.folders = map[string]bool{}
		}
		p.folders[column.Name] = true
		folders.Columns, folders.Rows[0].Cells = append(folders.Columns, column), append(folders.Rows[0].Cells, batch.FolderCells[i])
	}
	if folders.Columns == nil {
		return nil
	}
	return p.Add(&folders)
}

func (p *Profiler) observeCell(shape *Shape, declared Type, at cursor, kind record.Kind, text string) *record.Error {
	style := &at.batch.Style
	if kind == record.Plain {
		style = &spelling.Style{Dates: style.Dates}
	}
	switch {
	case kind == record.JSON:
		p.decoder.ResetBytes([]byte(text))
		return asBadRow(p.observeJSON(shape, declared, at, 1), shape.Name, []byte(text))
	case declared.List && kind == record.Text && strings.HasPrefix(text, "["):
		return asBadRow(record.BadValue(text, errJSONList), shape.Name, nil)
	case declared.List:
		for _, item := range style.Items(text) {
			if err := declared.check(shape, at, item, style); err != nil {
				return asBadRow(record.BadValue(item, err), shape.Name, nil)
			}
		}
	case declared.Kind == KindObject && text != "" && !jx.Valid([]byte(text)):
		return asBadRow(record.BadJSON([]byte(text)), shape.Name, nil)
	case declared.Kind != 0:
		if err := declared.check(shape, at, text, style); err != nil {
			return asBadRow(record.BadValue(text, err), shape.Name, nil)
		}
	default:
		// Typed text stays text, as in JSON.
		shape.observeText(at, text, kind != record.Plain && at.batch.Rows[at.row].Raw == nil)
	}
	return nil
}

var (
	errJSONList = &spelling.Error{Cause: "is JSON, not items between separators", Fix: "declare the column as json"}
	errNested   = errors.New("does not have the declared type")
)

func asBadRow(err error, column string, text []byte) *record.Error {
	if err == nil {
		return nil
	}
	bad, ok := errors.AsType[*record.Error](err)
	if !ok {
		return record.BadJSON(text)
	}
	if bad.Column == "" {
		bad.Column = column
	}
	return bad
}

func (p *Profiler) observeObject(at cursor, text []byte) *record.Error {
	if !utf8.Valid(text) {
		return record.NotUTF8()
	}
	p.decoder.ResetBytes(text)
	err := p.decoder.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		shape := p.Row.byName[string(key)]
		if shape == nil {
			if len(p.Row.Fields) == filereader.MaxColumns {
				return &record.Error{Cause: fmt.Sprintf("the rows have more than %d different keys", filereader.MaxColumns)}
			}
			shape = p.Row.Field(string(key))
		}
		var declared Type
		if len(p.Declared) > 0 {
			declared = p.Declared[strings.ToLower(shape.Name)]
		}
		if bad := asBadRow(p.observeJSON(shape, declared, at, 1), shape.Name, text); bad != nil {
			return bad
		}
		return nil
	})
	if err == nil && !errors.Is(p.decoder.Skip(), io.EOF) {
		return record.BadJSON(text)
	}
	return asBadRow(err, "", text)
}

func (p *Profiler) observeJSON(shape *Shape, declared Type, at cursor, depth int) error {
	d := &p.decoder
	next := d.Next()
	switch {
	case depth > filereader.MaxNesting:
		return &record.Error{Cause: fmt.Sprintf("the value nests more than %d deep", filereader.MaxNesting)}
	case next == jx.Null || declared.Kind == KindObject && !declared.List:
		shape.Nulls = shape.Nulls || next == jx.Null
		return d.Skip()
	case next == jx.Array && (declared.List || declared.Kind == 0):
		shape.Kinds |= KindList
		items := shape
		if !declared.List {
			items = shape.Items()
		}
		declared.List = false
		return d.Arr(func(*jx.Decoder) error { return p.observeJSON(items, declared, at, depth+1) })
	case next == jx.Object && declared.Kind == 0:
		shape.Kinds |= KindObject
		return d.ObjBytes(func(_ *jx.Decoder, key []byte) error {
			if shape.Open = shape.Open || len(shape.Fields) > filereader.MaxStructFields; shape.Open {
				shape.Fields = nil
				return d.Skip()
			}
			return p.observeJSON(shape.Field(string(key)), declared, at, depth+1)
		})
	}
	return p.observeJSONScalar(shape, declared, at, next, depth == 1)
}

// isSmallCount reports whether valid JSON is a whole number, with no sign, that a float holds exactly.
func isSmallCount(value []byte) bool {
	const exactDigits = 15
	return len(value) <= exactDigits && !slices.ContainsFunc(value, func(c byte) bool { return c < '0' || c > '9' })
}

func (p *Profiler) observeJSONScalar(shape *Shape, declared Type, at cursor, next jx.Type, topLevel bool) error {
	if next == jx.String && shape.Plainly {
		return p.decoder.Skip()
	}
	var raw []byte
	var err error
	style := &at.batch.Style
	if next == jx.String {
		raw, err = p.decoder.StrBytes()
	} else {
		if raw, err = p.decoder.Raw(); err == nil && declared == (Type{}) && shape.Kinds&KindInt != 0 && isSmallCount(raw) {
			shape.Typed++ // It can show nothing new.
			return nil
		}
		style = &spelling.Style{Dates: style.Dates}
	}
	switch text := strings.TrimSpace(string(raw)); {
	case err != nil:
		return err
	case next == jx.String && topLevel && len(at.batch.NullText) > 0 && slices.Contains(at.batch.NullText, string(raw)):
	case declared.List:
		return record.BadValue(text, errNested)
	case declared.Kind != 0:
		if next == jx.String {
			text = string(raw)
		}
		if err := declared.check(shape, at, text, style); err != nil {
			return record.BadValue(text, err)
		}
	case next == jx.String:
		shape.observeText(at, string(raw), true)
	case next == jx.Bool:
		shape.add(at, text, KindBool)
	default:
		shape.add(at, text, max(shape.numberKind(at, text, &plainStyle), KindInt))
	}
	return nil
}
