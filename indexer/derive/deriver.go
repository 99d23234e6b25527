// Package derive keeps a table's derived cells up to date: cached tokens, and vectors from an embedding endpoint.
package derive

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer/embedding"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/table"
)

const (
	noteFormat = 1

	stepChanges = 64 << 10
	lookUpRows  = 1024
	// A scan stops to note its place and to see to new changes after this many rows, or rounds of full batches.
	stretchRows   = 256 << 10
	stretchRounds = 16
)

// Deriver computes one derived family, for the rows of one index.
type Deriver struct {
	mapping.Derivation
	Index string
	// Fields names the index's fields that use the cells.
	Fields []string

	plan   *mapping.Plan
	inputs []string // The families that the cell depends on.
	recipe string
	client *embedding.Client // Nil for tokens.
}

// Derivers returns those of an index. endpoint returns nil for a model that is not served, which then gets no deriver.
func Derivers(config *pb.IndexConfig, endpoint func(*pb.Embedding) (*embedding.Client, error)) ([]*Deriver, error) {
	plan, err := mapping.Compile(config)
	if err != nil {
		return nil, err
	}
	var derivers []*Deriver
	for _, derivation := range plan.Derivations {
		d := &Deriver{Derivation: derivation, Index: config.Name}
		if d.Embedding != nil {
			if d.client, err = endpoint(d.Embedding); err != nil {
				return nil, err
			} else if d.client == nil {
				continue
			}
		}
		if d.plan, err = plan.Narrow(derivation); err != nil {
			return nil, err
		}
		d.inputs = slices.DeleteFunc(d.plan.FamilyNames(), schema.IsDerived)
		for _, field := range d.plan.Config.Fields {
			d.Fields = append(d.Fields, field.Name)
		}
		described, err := proto.MarshalOptions{Deterministic: true}.Marshal(d.plan.Config)
		if err != nil {
			return nil, err
		}
		d.recipe = fmt.Sprintf("%016x", xxh3.HashSeed(described, d.Function))
		if !slices.ContainsFunc(derivers, d.SameCells) {
			derivers = append(derivers, d)
		}
	}
	return derivers, nil
}

// SameCells reports whether two derivers of one table write the same family.
func (d *Deriver) SameCells(other *Deriver) bool { return d.Family == other.Family }

// The kinds of derived cell.
const (
	Tokens  = "tokens"
	Vectors = "vectors"
)

// Kind is Tokens or Vectors.
func (d *Deriver) Kind() string {
	if d.client == nil {
		return Tokens
	}
	return Vectors
}

// note is how far a deriver has got. It only saves work: whether a cell is fresh is told by the cell.
type note struct {
	Format int `json:"format"`
	// Recipe covers the function and the choice of rows and texts. Under another, every row needs a look.
	Recipe string `json:"recipe"`
	// Position is where in the change log to go on.
	Position table.Position `json:"position"`
	// Scanning says that the rows from ScanFrom on have yet to be looked at.
	Scanning bool      `json:"scanning,omitempty"`
	ScanFrom schema.ID `json:"scan_from,omitempty"`
	// Dimensions is the length of the vectors so far.
	Dimensions int `json:"dimensions,omitempty"`
}

func (d *Deriver) noteName() string { return d.Family + "/" + d.Index }

// Backlog is the work that a deriver has before it.
type Backlog struct {
	// Scanning says that it has yet to look at every row.
	Scanning bool `json:"scanning"`
	// Changes counts those in the log after Position.
	Changes  uint64         `json:"changes"`
	Position table.Position `json:"-"`
}

// Backlog tells what Run would have to do.
func (d *Deriver) Backlog(ctx context.Context, t *table.Table) (Backlog, error) {
	n, end, err := d.readNote(ctx, t)
	return Backlog{Scanning: n.Scanning, Changes: end.Since(n.Position), Position: n.Position}, err
}

// readNote returns the note to go on from, and the end of the log.
func (d *Deriver) readNote(ctx context.Context, t *table.Table) (n note, end table.Position, err error) {
	notes, err := t.DerivedNotes(ctx)
	if err != nil {
		return n, end, err
	}
	first, end, err := t.LogBounds(ctx)
	if err != nil {
		return n, end, err
	}
	if json.Unmarshal(notes[d.noteName()], &n) != nil || n.Recipe != d.recipe || n.Position.Within(first, end) != nil {
		n.Recipe, n.Position, n.Scanning, n.ScanFrom = d.recipe, end, true, nil
	}
	return n, end, version.CheckFormat("the progress of derived family "+d.Family, n.Format, noteFormat)
}

// Options adjusts a run.
type Options struct {
	// All looks at every row again, and so retries those that the endpoint refused.
	All bool
	// Report shows the progress of a scan.
	Report progress.Reporter
	// Tell, unless nil, is given the counts of each stretch of work as it ends.
	Tell func(Counts)
}

// Run computes the cells that are missing or stale. It follows the change log, and scans the table only the first
// time or after the recipe has changed. What it stored before an error stays, and the next run goes on from there.
func (d *Deriver) Run(ctx context.Context, t *table.Table, options Options) (Counts, error) {
	r := &run{Deriver: d, table: t.Showing(d.plan.Table), options: options, task: progress.Discard{}}
	var err error
	if r.note, _, err = d.readNote(ctx, t); err != nil {
		return Counts{}, err
	}
	if options.All {
		r.note.Scanning, r.note.ScanFrom = true, nil
	}
	if r.note.Scanning {
		r.task = options.Report.Start("Deriving "+d.Kind(), 0, progress.Rows)
		defer r.task.Done()
	}
	for err = r.followLog(ctx); err == nil && r.note.Scanning; {
		if err = r.scanStretch(ctx); err == nil {
			err = r.followLog(ctx)
		}
	}
	return r.total, err
}

// run is one call of Run.
type run struct {
	*Deriver
	table   *table.Table
	options Options
	task    progress.Task
	note    note
	total   Counts
}

func (r *run) followLog(ctx context.Context) error {
	_, end, err := r.table.LogBounds(ctx)
	for err == nil && end.Since(r.note.Position) > 0 {
		err = r.work(ctx, func(s *stretch, next *note) (err error) {
			var changes []table.Change
			if changes, next.Position, err = r.table.Changes(ctx, next.Position, stepChanges); err != nil {
				return err
			}
			for ids := range slices.Chunk(table.ChangedIDs(changes, r.inputs), lookUpRows) {
				rows, err := r.table.Get(ctx, ids...)
				for i := 0; err == nil && i < len(rows); i++ {
					err = s.offer(rows[i])
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return err
}

func (r *run) scanStretch(ctx context.Context) error {
	return r.work(ctx, func(s *stretch, next *note) error {
		for row, err := range r.table.Scan(ctx, next.ScanFrom, nil) {
			if err == nil && (s.offered == stretchRows || s.batches == stretchRounds*s.concurrency) {
				next.ScanFrom = row.ID
				return nil
			}
			if err == nil {
				err = s.offer(row)
			}
			if err != nil {
				return err
			}
		}
		next.Scanning, next.ScanFrom = false, nil
		return nil
	})
}

// work sees to the rows that feed offers, and then stores the note as feed left it.
func (r *run) work(ctx context.Context, feed func(s *stretch, next *note) error) error {
	s, next := r.newStretch(ctx), r.note
	err := s.finish(feed(s, &next))
	if r.total.add(s.counts); r.options.Tell != nil {
		r.options.Tell(s.counts)
	}
	if err == nil {
		r.note = next
	} else if s.counts.Computed == 0 {
		return err
	}
	r.note.Format, r.note.Dimensions = noteFormat, s.dimensions
	encoded, noteErr := json.Marshal(r.note)
	if noteErr == nil {
		noteErr = r.table.SetDerivedNote(ctx, r.noteName(), encoded)
	}
	return cmp.Or(err, noteErr)
}
