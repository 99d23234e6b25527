package days

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/layout"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// Dir is the subfolder of the runs' folder that has a shelf for each user of this package.
const Dir = "days"

const (
	// leastChoreBytes is how much of a source is worth another worker.
	leastChoreBytes = 8 << 20
	// A layer is written anew once it skips a quarter of what it holds, or has had rows to lose for a month.
	staleFraction = 4
	refreshAfter  = 30 * 24 * time.Hour
)

// Shelf is the layers in a subfolder of Dir, as they were when it was opened.
type Shelf struct {
	folder blob.Folder
	dir    string
	layers map[string]*header
	files  []string
	spared map[string]bool // the layers that Unused leaves out
}

// OpenShelf lists the layers of one user of this package, or for "" those of all.
func OpenShelf(ctx context.Context, folder blob.Folder, user string) (*Shelf, error) {
	s := &Shelf{folder: folder, dir: path.Join(Dir, user), layers: map[string]*header{}, spared: map[string]bool{}}
	files, err := folder.List(ctx, s.dir)
	for _, file := range files {
		if !ownNames.MatchString(file.Name) && !blob.IsTemporary(path.Base(file.Name)) {
			continue
		}
		s.files = append(s.files, file.Name)
		if name, isRows := strings.CutSuffix(file.Name, rowsSuffix); isRows {
			if h, err := readHeader(ctx, folder, name); err == nil && h.rowsBytes() == file.Size {
				s.layers[name] = h
			}
		}
	}
	return s, err
}

// Forget has the shelf's layers count as missing.
func (s *Shelf) Forget() { clear(s.layers) }

// Spare keeps out of Unused the layers of the tables whose origin passes a test, though no plan needs them now.
func (s *Shelf) Spare(test func(Origin) bool) {
	for name, h := range s.layers {
		s.spared[name] = s.spared[name] || test(h.Table.Origin)
	}
}

// Unused returns the files that are of no more use once the chores of all plans are done.
func (s *Shelf) Unused() []string {
	return slices.DeleteFunc(slices.Clone(s.files), func(file string) bool { return s.spared[strings.TrimSuffix(file, path.Ext(file))] })
}

// Plan says where a table's rows are: in Layers, and in those that the Chores will return. It survives encoding as JSON.
type Plan struct {
	Table
	Layers []Layer
	Chores []Chore
	// Parts counts those of the source, and Missing those that the chores read.
	Parts, Missing int
}

// Options say how to plan the chores.
type Options struct {
	Day time.Time
	// Cores is how many each process has. Workers, if it is set, is how many chores a cluster can do at once.
	Cores, Workers int
	Allowance
	// Folder and Dir are set for a visitor, whose layers go there and who changes nothing on the shelf.
	Folder, Dir string
}

// Allow divides the memory limit of a session, which has some limits, among the chores that run at once.
func Allow(ctx context.Context, session *warehouse.Session, limits warehouse.Limits, atOnce int) (Allowance, error) {
	memory, err := session.Memory(ctx)
	share := memory / atOnce
	return Allowance{limits, share / 5, share / 3}, err // The rest is for the rows on their way, and for garbage that is yet to be collected.
}

// candidate is a layer that has some of a source's parts.
type candidate struct {
	Layer
	*header
	used, skipped int64 // bytes of the source
}

// match takes from wanted the parts that a layer has.
func (s *Shelf) match(name string, wanted map[string]bool) candidate {
	c := candidate{Layer: Layer{Folder: s.folder.URL(), Name: name}, header: s.layers[name]}
	for i, part := range c.Parts {
		if wanted[part.Key] {
			c.used += part.Bytes
		} else {
			c.Skip, c.skipped = append(c.Skip, i), c.skipped+part.Bytes
		}
		delete(wanted, part.Key)
	}
	return c
}

func (c candidate) isUsed() bool { return len(c.Skip) < len(c.Parts) }

func keysOf(parts []source.Part) map[string]bool {
	keys := map[string]bool{}
	for _, part := range parts {
		keys[part.Key] = true
	}
	return keys
}

// Plan finds the layers for a table whose source has some parts now.
func (s *Shelf) Plan(table *Table, parts []source.Part, options Options) *Plan {
	wanted := keysOf(parts)
	var found []candidate
	for _, name := range slices.SortedFunc(maps.Keys(s.layers), func(a, b string) int {
		return cmp.Or(len(s.layers[b].Parts)-len(s.layers[a].Parts), cmp.Compare(a, b)) // One that has absorbed another comes first.
	}) {
		if s.layers[name].Table.serves(table) {
			if c := s.match(name, wanted); c.isUsed() {
				found = append(found, c)
			}
		}
	}
	missing := slices.DeleteFunc(slices.Clone(parts), func(part source.Part) bool { return !wanted[part.Key] })
	plan := &Plan{Table: *table, Parts: len(parts), Missing: len(missing)}
	blank := Chore{Folder: cmp.Or(options.Folder, s.folder.URL()), Dir: cmp.Or(options.Dir, s.dir), Day: options.Day, Allowance: options.Allowance}
	plan.divide(blank, missing, options)
	if options.Folder == "" {
		blank.Limits.Threads = options.Cores
		found = plan.tidy(blank, found)
	}
	for _, c := range found {
		plan.Layers, s.spared[c.Name] = append(plan.Layers, c.Layer), true
	}
	if last := len(plan.Chores) - 1; last >= 0 && options.Folder == "" { // The last one's layer lasts the longest.
		plan.Chores[last].Follow = plan.Layers
	}
	return plan
}

// divide makes chores of about equal size. They are as few as may be, since each numbers the ids anew, and every reader must then join them.
func (p *Plan) divide(blank Chore, missing []source.Part, options Options) {
	const hope = 4 // A chore that does outgrow its memory soon finds out, and divides itself.
	rest, workers, cores := source.BytesOf(missing), int64(max(options.Workers, 1)), int64(max(options.Cores, 1))
	chores := min(workers, rest/leastChoreBytes+1)
	if needed := rest/(hope*blank.mostBytes()) + 1; needed > workers {
		atOnce := min(needed, max(workers, cores))
		chores = (needed + atOnce - 1) / atOnce * atOnce
	}
	chores = max(min(chores, int64(len(missing))), 1)
	blank.Limits.Threads = int((cores + chores - 1) / chores)
	for ; len(missing) > 0; chores-- {
		taken, bytes := 1, missing[0].Bytes
		for ; taken < len(missing) && (chores == 1 || bytes+missing[taken].Bytes/2 <= rest/chores); taken++ {
			bytes += missing[taken].Bytes
		}
		blank.Parts, missing, rest = missing[:taken], missing[taken:], rest-bytes
		p.Chores = append(p.Chores, blank)
	}
}

// mostBytes is how much of a source a layer should hold. Its different ids are seldom more than a small share of that.
func (a Allowance) mostBytes() int64 { return 4*int64(min(a.Memory, 2<<30)) + 1 }

// tidy has the chores absorb layers, and returns the others. As in a binary counter, a new layer takes in those that are
// no larger than it has become, so a row is copied a few times in its life and a run reads a few layers.
func (p *Plan) tidy(blank Chore, found []candidate) (others []candidate) {
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(a.used, b.used) })
	for i := range p.Chores {
		chore := &p.Chores[i]
		for bytes := source.BytesOf(chore.Parts); len(found) > 0 && found[0].used <= bytes*3/2 && bytes+found[0].used <= blank.mostBytes(); found = found[1:] {
			chore.Absorb, bytes = append(chore.Absorb, found[0].Layer), bytes+found[0].used
		}
	}
	for _, c := range found {
		canShrink := len(c.Skip) > 0 || !p.serves(&c.Table)
		if c.skipped*staleFraction > c.used+c.skipped || canShrink && blank.Day.Sub(c.Day) > refreshAfter {
			blank.Absorb = []Layer{c.Layer}
			for bytes := c.used; len(others) > 0 && bytes+others[0].used <= blank.mostBytes(); others = others[1:] { // Those follow it.
				blank.Absorb, bytes = append(blank.Absorb, others[0].Layer), bytes+others[0].used
			}
			p.Chores = append(p.Chores, blank)
		} else {
			others = append(others, c)
		}
	}
	return others
}

// Delete removes files that Unused has returned.
func Delete(ctx context.Context, folder blob.Folder, files []string) (err error) {
	for _, file := range files {
		err = errors.Join(err, folder.Delete(ctx, file))
	}
	return err
}

// Version returns a digest of a source that has some parts.
func Version(parts []source.Part) string {
	return layout.KeyOf(slices.Sorted(maps.Keys(keysOf(parts))))
}
