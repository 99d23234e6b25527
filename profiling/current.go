package profiling

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/source"
)

const runAgain = "run `winnow audience run` again"

// CheckCurrent fails if a definition that an expression needs is not the one that a run used.
// It returns the sources that the expression depends on.
func (d *Definitions) CheckCurrent(m *runs.Manifest, node *expr.Node) (sources []string, err error) {
	needsUniverse := node.NeedsUniverse()
	uses, err := runs.Expand(node, func(name string) (*expr.Node, error) {
		inner, err := d.Expression(name)
		needsUniverse = needsUniverse || inner != nil && inner.NeedsUniverse()
		return inner, err
	})
	if err != nil {
		return nil, err
	}
	day, err := time.Parse(time.DateOnly, m.Day)
	if err != nil {
		return nil, err
	}
	for _, use := range uses {
		if err := d.checkSet(m, use.Name, day); err != nil {
			return nil, err
		}
		sources = append(sources, m.Sets[use.Name].Sources...)
	}
	if entity := m.Sets[uses[0].Name].Entity; needsUniverse {
		name := runs.UniverseName(entity)
		switch set := m.Sets[name]; {
		case set == nil && !d.hasUniverse(entity): // evaluating says what to declare
		case set == nil || !d.hasUniverse(entity):
			return nil, changed("the "+name, m)
		default:
			if r, err := d.universeRecipe(entity, day); err != nil {
				return nil, err
			} else if r.definition(d.Project, set.Sources) != set.Definition {
				return nil, changed("the "+name, m)
			}
			sources = append(sources, set.Sources...)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources), nil
}

func (d *Definitions) checkSet(m *runs.Manifest, name string, day time.Time) error {
	set := m.Sets[name]
	_, isTag := d.Project.Tags[name]
	node, err := d.Expression(name)
	switch {
	case err != nil:
		return err
	case !isTag && node == nil && set != nil:
		return fmt.Errorf("the %s %s has been deleted since run %s", set.Kind, name, m.ID)
	case !isTag && node == nil:
		return d.unknownSet(name)
	case set == nil:
		return fmt.Errorf("%s has been added since run %s: %s", name, m.ID, runAgain)
	case node != nil && node.String() != set.Definition:
		return changed("the expression of "+name, m)
	case node != nil:
		return nil
	}
	r, err := d.tagRecipe(name, day)
	if err == nil && r.definition(d.Project, set.Sources) != set.Definition {
		err = changed("the template, parameters or sources of "+name, m)
	}
	return err
}

func changed(what string, m *runs.Manifest) error {
	return fmt.Errorf("%s changed after run %s: %s", what, m.ID, runAgain)
}

// CheckFiles fails if a file that a run read from these sources has been edited or removed. New files are no fault.
func (d *Definitions) CheckFiles(ctx context.Context, m *runs.Manifest, sources []string) error {
	for _, name := range sources {
		advice := fmt.Sprintf("%s, or pass --date %s to read that run as it is", runAgain, m.Day)
		files, err := source.List(ctx, d.Project, name)
		if err != nil {
			return fmt.Errorf("%w; %s", err, advice)
		}
		now, then := d.record(name, files).Files, m.Sources[name].Files
		for _, path := range sortedKeys(then) {
			if now[path] != then[path] {
				return fmt.Errorf("%s, a file of source %s, changed after run %s: %s", path, name, m.ID, advice)
			}
		}
	}
	return nil
}

// record describes the files that a source has now.
func (d *Definitions) record(name string, files []filereader.File) *runs.Source {
	s := &runs.Source{Files: make(map[string]string, len(files)), Touches: map[string]int64{}}
	for _, file := range files {
		path := d.recordedPath(file)
		s.Files[path] = fmt.Sprint(file.Size, " ", file.ModTime.UTC().Format(time.RFC3339Nano))
		if file.Touched != 0 {
			s.Touches[path] = file.Touched
		}
	}
	s.Key = digest(sourceDefinition(d.Project.Sources[name]), s.Files, s.Touches, d.Project.Location.String())
	return s
}

// recordedPath is relative for a file in the project, so that the project can move.
func (d *Definitions) recordedPath(file filereader.File) string {
	return strings.TrimPrefix(file.Path, d.Project.Dir+string(filepath.Separator))
}
