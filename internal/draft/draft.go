// Package draft writes a first .proto and winnow.yaml from the data in a file.
package draft

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/record"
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
	// DateFormat is set if a load must be told the order of day and month.
	DateFormat string
}

// ProtoFile returns the name under which Config expects Proto.
func (d *Draft) ProtoFile() string { return d.Name + ".proto" }

// New drafts a project called name. Types hold every value of files; the id and the kinds of index
// field are judged from the first rows.
func New(ctx context.Context, name string, files []filereader.File, options filereader.Options) (*Draft, error) {
	var profiler filereader.Profiler
	rows := sample{values: map[string][]value{}}
	err := filereader.Read(ctx, files, options, func(batch *record.Batch) error {
		if err := profiler.Add(batch); err != nil {
			return err
		}
		if err := profiler.AddFolders(batch); err != nil {
			return err
		}
		return rows.add(batch)
	})
	if err != nil {
		return nil, err
	}
	if rows.count == 0 || len(profiler.Row.Fields) == 0 {
		return nil, errors.New(files[0].Path + " has no rows to draft a project from")
	}
	p := &project{name: name, sample: &rows, indexNames: names{}}
	p.row = p.newMessage(messageName(name), &profiler.Row, "")
	p.chooseID()
	if p.id.values == nil && p.idFrom == nil {
		return nil, errors.New(files[0].Path + " has no short text or number that could identify a row; add an id column")
	}
	p.chooseIndexFields(p.row, "")
	if len(p.index) == 0 {
		p.index = []indexField{{name: p.id.name, kind: "keyword", from: fmt.Sprintf("string(%s)", p.id.name)}}
	}
	return &Draft{Name: name, Proto: p.proto(), Config: p.config(), Query: p.query(), IDNote: p.idNote, DateFormat: p.dateFormat}, nil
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
	dateFormat string
}

// NameFor returns a table's name for a file, a folder or a glob: movies for data/movies-*.json.gz.
func NameFor(path string) string {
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
