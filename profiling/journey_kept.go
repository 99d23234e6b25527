package profiling

import (
	"context"
	"slices"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/days"
	"github.com/winnow-project/winnow/profiling/internal/events"
	"github.com/winnow-project/winnow/profiling/internal/merge"
)

// keptEvents says how a job reads its events from kept days.
// Its tasks are the watches, if there are any, and then the chores of each table.
type keptEvents struct {
	Scans  []events.KeptScan
	Tables []keptTable

	sqlTasks int // that the job has without kept days
}

// sourcesOfForms names the streams' sources if all have the form that kept days need.
// That saves starting DuckDB only to parse them, which is a tenth of a later question's time.
func (d *Definitions) sourcesOfForms(streams events.Streams) (names []string, plain bool) {
	for _, alike := range streams.ByTemplate() {
		form, err := merge.ParseEventForm(alike[0])
		if err != nil {
			return nil, false
		}
		for _, table := range form.Tables {
			if _, declared := d.Project.Sources[table.Name]; !declared {
				return nil, false
			}
			names = append(names, table.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

func (j *JourneyJob) planKept(ctx context.Context, d *Definitions, workers int) (err error) {
	k := &eventKeeper{Definitions: d, origins: newOrigins(j.Timezone, j.Sources), Options: Options{Day: j.StatDate, Splits: workers}}
	defer k.close()
	scans, refusal := k.add(ctx, j.Scope.Entity, j.Queries, j.Property)
	if refusal != nil {
		return ctx.Err()
	}
	if k.folder, err = blob.Open(ctx, j.Shelf.URL); err != nil {
		return err
	}
	if j.unused, err = k.plan(ctx); err != nil {
		return err
	}
	if err := k.planMoves(ctx, &j.People, j.Shelf.Dir); err != nil {
		return err
	}
	j.Kept = &keptEvents{Scans: scans, Tables: k.tables, sqlTasks: j.Tasks}
	j.Tasks = min(len(j.Watches), 1)
	for _, table := range k.tables {
		j.Tasks += len(table.Chores)
	}
	j.Tasks = max(j.Tasks, 1) // A stage with no input never starts.
	return nil
}

// GiveUpKeptDays has the job read its sources instead, and reports whether that is a change. Kept days
// only save work, so a job that has failed is then to be run again: it gives the answer, or names the real fault.
func (j *JourneyJob) GiveUpKeptDays() bool {
	if j.Kept == nil {
		return false
	}
	j.Tasks, j.Kept, j.unused = j.Kept.sqlTasks, nil, nil
	return true
}

// watchStored does the first task of a job with kept days, if it can without a session.
func (j *JourneyJob) watchStored(ctx context.Context) (flags []string, found bool) {
	if j.Kept == nil {
		return nil, false
	}
	for _, watch := range j.Watches {
		watched := watch.runStored(ctx, j.Sources, j.Timezone)
		if watched == nil {
			return nil, false
		}
		flags = append(flags, watched.Flags...)
	}
	return flags, true
}

func (j *JourneyJob) doChore(ctx context.Context, chore int) (Scanned, error) {
	for number, table := range j.Kept.Tables {
		if chore < len(table.Chores) {
			layers, err := table.runChore(ctx, chore, j.Sources, &j.People)
			return Scanned{scanned{Layers: map[int][]days.Layer{number: layers}}}, err
		}
		chore -= len(table.Chores)
	}
	return Scanned{}, nil
}

func (j *JourneyJob) readKept(ctx context.Context, share JourneyShare, read func(*events.KeptReader) error) (err error) {
	tables := make([]*days.Reader, len(j.Kept.Tables))
	for number, table := range j.Kept.Tables {
		if tables[number], err = table.open(ctx, slices.Concat(table.Layers, share.All.Layers[number]), &j.People); err != nil {
			return err
		}
		defer tables[number].Close()
		tables[number].Nameless = j.Segments == nil && len(tables) == 1
	}
	reader, err := j.KeptReader(j.Kept.Scans, func(number int) (*days.Reader, error) { return tables[number], nil })
	if err != nil {
		return err
	}
	return read(reader)
}

// deleteUnused leaves to the next job what it cannot delete.
func (j *JourneyJob) deleteUnused(ctx context.Context) {
	if folder, err := blob.Open(ctx, j.Shelf.URL); err == nil {
		_ = days.Delete(ctx, folder, j.unused)
	}
}
