// Package draft writes a first .proto and winnow.yaml from the data in a file.
package draft

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/record"
	"github.com/winnow-project/winnow/internal/spelling"
)

// Draft is a project that loads and indexes some files.
type Draft struct {
	// Name is that of the table and of the index.
	Name          string
	Proto, Config string
	// Query is a word that the index will hold, or empty if there is none.
	Query string
	// IDNote warns of rows that share an id.
	IDNote string
	// Options are those that a load needs: the ones given, and any that the values call for.
	Options config.FileOptions
}

// ProtoFile returns the name under which Config expects Proto.
func (d *Draft) ProtoFile() string { return d.Name + ".proto" }

// New drafts a project called name. Types hold every value of files; the id and the kinds of index
// field are judged from the first rows.
func New(ctx context.Context, name string, files []filereader.File, options filereader.Options) (*Draft, error) {
	shape, rows, err := examine(ctx, files, options)
	if err == nil && options.NullText == "" && rows.textCells {
		if options.NullText, options.Notice = placeholderIn(shape), nil; options.NullText != "" {
			shape, rows, err = examine(ctx, files, options)
		}
	}
	if err != nil {
		return nil, err
	}
	if rows.count == 0 || len(shape.Fields) == 0 {
		return nil, errors.New(files[0].Path + " has no rows to draft a project from")
	}
	p := &project{name: name, sample: rows, indexNames: names{}, options: options.FileOptions}
	p.row = p.newMessage(messageName(name), shape, &rows.row)
	p.chooseID()
	if p.id.values == nil && p.idFrom == nil {
		return nil, errors.New(files[0].Path + " has no short text or number that could identify a row; add an id column")
	}
	p.chooseIndexFields(p.row, "")
	if len(p.index) == 0 {
		p.index = []indexField{{name: p.id.name, kind: "keyword", from: fmt.Sprintf("string(%s)", p.id.name)}}
	}
	return &Draft{Name: name, Proto: p.proto(), Config: p.config(), Query: p.query(), IDNote: p.idNote, Options: p.options}, nil
}

func examine(ctx context.Context, files []filereader.File, options filereader.Options) (*filereader.Shape, *sample, error) {
	var profiler filereader.Profiler
	rows := &sample{}
	err := filereader.Read(ctx, files, options, func(batch *record.Batch) error {
		if err := profiler.Add(batch); err != nil {
			return err
		}
		if err := profiler.AddFolders(batch); err != nil {
			return err
		}
		return rows.add(batch)
	})
	return &profiler.Row, rows, err
}

// placeholderIn returns a word for a missing value that alone kept a column from having a type.
func placeholderIn(row *filereader.Shape) string {
	for _, column := range row.Fields {
		if spoiler := column.Spoiler(); spoiler != nil && spelling.IsPlaceholder(spoiler.Value) {
			return spoiler.Value
		}
	}
	return ""
}

// project is a draft in the making.
type project struct {
	name       string
	sample     *sample
	row        *message
	id         *field
	idFrom     []*field
	idNote     string
	index      []indexField
	indexNames names
	options    config.FileOptions
}

// NameFor returns a table's name for files, folders or globs: movies for data/movies-*.json.gz,
// and for the paths into which a shell expands that.
func NameFor(paths ...string) string {
	path := paths[0]
	for _, other := range paths[1:] {
		for !strings.HasPrefix(other, path) {
			path = path[:strings.LastIndexAny(path[:len(path)-1], "/-_. ")+1]
		}
	}
	path, _ = filepath.Abs(path) // on failure the name is the fallback
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		base := filepath.Base(path)
		if end := strings.IndexAny(base, ".*?[{"); end >= 0 {
			base = base[:end]
		}
		name := []rune(strings.Trim(notInName.ReplaceAllString(base, "_"), "_-"))
		if len(name) > 0 && !strings.Contains(base, "=") {
			return string(name[:min(len(name), maxNameLength)])
		}
	}
	return "data"
}
