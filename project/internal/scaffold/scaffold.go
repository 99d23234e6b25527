// Package scaffold writes a first .proto and winnow.yaml from the data in a file.
package scaffold

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/infer"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/spelling"
)

// Scaffold is a project that loads and indexes some files.
type Scaffold struct {
	// Name is that of the table and of the index.
	Name          string
	Proto, Config string
	// Query is a word that the index will hold, or empty if there is none.
	Query string
	// Notes tell the user of rows that were passed over or share an id, and the like.
	Notes []string
	// Options are those that a load needs: the ones given, and any that the values call for.
	Options config.FileOptions
}

// ProtoFile returns the name under which Config expects Proto.
func (s *Scaffold) ProtoFile() string { return s.Name + ".proto" }

// Options says how to read the files.
type Options struct {
	filereader.Options
	// MaxBadRows is how many malformed rows may be passed over.
	MaxBadRows int64
}

// New makes a project called name. Types hold every value of files; the id and the kinds of index
// field are judged from a sample.
func New(ctx context.Context, name string, files []filereader.File, options Options) (*Scaffold, error) {
	e := &examiner{files: files, Options: options}
	shape, rows, err := e.examine(ctx)
	if err != nil {
		return nil, err
	}
	if rows.count == 0 || len(shape.Fields) == 0 {
		return nil, errors.New(files[0].Path + " has no rows to make a project from")
	}
	p := newProject(name, shape, rows, e.FileOptions)
	if int64(rows.count) < e.goodRows {
		if err := e.sampleByID(ctx, rows, p.idParts()); err != nil {
			return nil, err
		}
		p = newProject(name, shape, rows, e.FileOptions)
	}
	if p.id == nil {
		return nil, errors.New(files[0].Path + " has no short text or number that tells its rows apart; add an id column or, " +
			"if the rows are within JSON objects, " + spelling.Option("rows_at", "KEY"))
	}
	p.chooseIndexFields(p.row, "")
	if len(p.index) == 0 {
		p.index = []indexField{{name: p.id.name, kind: "keyword", from: fmt.Sprintf("string(%s)", p.id.name)}}
	}
	made := &Scaffold{Name: name, Proto: p.proto(), Config: p.config(), Query: p.query(), Options: p.options}
	if e.RowsAt != options.RowsAt {
		made.Notes = append(made.Notes, fmt.Sprintf("The rows are at %s. To take each outermost object as a row instead, use --rows-at=.", e.RowsAt))
	}
	if e.badRows > 0 {
		made.Notes = append(made.Notes, fmt.Sprintf("Bad rows passed over: %d. The load lists them.", e.badRows))
	}
	for _, column := range shape.Fields {
		if spoiler := column.Spoiler(); spoiler != nil && !column.Plainly && column.Typed > column.Strays && column.Name != p.id.column {
			made.Notes = append(made.Notes, fmt.Sprintf("The column %q is text because of %q at %s.", column.Name, spoiler.Value, spoiler.Place))
		}
	}
	made.Notes = append(made.Notes, p.idNotes...)
	return made, nil
}

// newProject works out the table. Its id is nil if nothing would do.
func newProject(name string, shape *infer.Shape, rows *sample, options config.FileOptions) *project {
	p := &project{name: name, sample: rows, indexNames: names{}, options: options}
	p.row = p.newMessage(messageName(name), shape, &rows.row)
	p.chooseID()
	return p
}

// project is a scaffold in the making.
type project struct {
	name       string
	sample     *sample
	row        *message
	id         *field
	idFrom     []*field
	idNotes    []string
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
