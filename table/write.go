package table

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/store"
)

// Mutation is an upsert or a delete of one row.
type Mutation struct {
	ID schema.ID
	// Families is a patch.Patch's. See Upsert.
	Families [][]byte
	Delete   bool
	// Time is when the change happened. It defaults to now, or in a bulk batch to unknown.
	Time time.Time
	// Position, if set, orders one source's writes to a row, compared as bytes. A cell that the
	// source wrote from a later position is left alone, so a replay brings back no old value.
	Position []byte
	// Lane, if set, names the part of the source within which positions compare, such as a topic's partition.
	// Cells record it in place of the source's name.
	Lane string
	// IfVersion, if set, must equal the row's version, which is 0 for a row that does not exist.
	IfVersion *uint64
}

// Upsert returns a mutation with its own copy of p, which a converter would otherwise reuse.
func Upsert(p *patch.Patch) Mutation {
	size := len(p.ID)
	for _, family := range p.Families {
		size += len(family)
	}
	data := append(make([]byte, 0, size), p.ID...)
	m := Mutation{ID: slices.Clip(data), Families: make([][]byte, len(p.Families))}
	for i, family := range p.Families {
		if family != nil {
			data = append(data, family...)
			m.Families[i] = slices.Clip(data[len(data)-len(family):])
		}
	}
	return m
}

// UpsertJSON returns the mutation that sets the fields of a JSON object. The object holds the id
// unless id is given. Keys that the schema lacks are left out, and returned.
func (t *Table) UpsertJSON(id schema.ID, object []byte) (m Mutation, unknown []string, err error) {
	converter, _ := t.converters.Get().(*patch.Converter)
	var p *patch.Patch
	if id == nil {
		p, err = converter.JSON(object)
	} else {
		p, err = converter.JSONWithID(id, object)
	}
	if err != nil {
		return m, nil, err
	}
	m = Upsert(p)
	for name := range converter.Unknown() {
		unknown = append(unknown, name)
	}
	if slices.Sort(unknown); unknown == nil { // or it would report these keys again
		t.converters.Put(converter)
	}
	return m, unknown, nil
}

// Batch is a series of mutations from one source.
type Batch struct {
	Source    Source
	Mutations []Mutation
	// Bulk gives the mutations the precedence of a load, for a backfill that races a stream.
	Bulk bool
	// Checkpoint, unless nil, is stored for the source once every mutation is. An empty one is removed.
	Checkpoint []byte
}

// Outcome is what became of a mutation.
type Outcome struct {
	// Version is the row's version afterwards, or 0 if it does not exist.
	Version uint64
	// Changed is false if readers see no difference.
	Changed bool
	// Conflict says that IfVersion did not hold, so that nothing was done.
	Conflict bool
	// Skipped counts the cells that kept their value because it takes precedence.
	Skipped int
}

// Write applies a batch, and returns an outcome for each mutation once all are durable. The
// mutations of one row apply in order and commit together; different rows may commit separately.
func (t *Table) Write(ctx context.Context, batch Batch) ([]Outcome, error) {
	a, err := t.newAuthor(batch.Source, !batch.Bulk)
	if err != nil {
		return nil, err
	}
	rows, err := t.groupByRow(len(batch.Mutations), func(i int) schema.ID { return batch.Mutations[i].ID })
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(batch.Mutations))
	e, now := t.newEditor(), time.Now()
	var packed packedPatches
	edit := func(row int, stored store.Row) (store.Update, error) {
		err := e.begin(stored)
		for i := rows.first[row]; i >= 0 && err == nil; i = rows.next[i] {
			m := &batch.Mutations[i]
			a.meta.Time, a.meta.Position = cellTime(m.Time, now), m.Position
			a.meta.Source = cmp.Or(m.Lane, batch.Source.Name)
			if m.Time.IsZero() && !batch.Bulk {
				a.meta.Time = now.UnixMicro()
			}
			packed = packed[:0].append(m.Families, a.owns)
			outcomes[i], err = e.mutate(&a, m, packed)
		}
		return e.finish(false), err
	}
	if err := t.compareAndSwap(ctx, rows.keys, checkpointMarks(batch.Source, batch.Checkpoint), edit); err != nil {
		return nil, err
	}
	return outcomes, nil
}

// cellTime is 0 for an unknown time. It is never in the future, or no later write could beat it.
func cellTime(when, now time.Time) int64 {
	if when.IsZero() {
		return 0
	}
	return max(1, min(when.UnixMicro(), now.UnixMicro()))
}

func (e *editor) mutate(a *author, m *Mutation, patches packedPatches) (outcome Outcome, err error) {
	before, skipped := e.visibleVersion(), e.skipped
	switch {
	case m.IfVersion != nil && *m.IfVersion != before:
		outcome.Conflict = true
	case !m.Delete:
		err = e.upsert(a, patches)
	case a.ownsRow && e.outranked(a, func(family int, _ *cellState) bool { return a.owns[family] }):
		e.skipped++
	default:
		e.delete(a)
	}
	outcome.Version, outcome.Skipped = e.visibleVersion(), e.skipped-skipped
	outcome.Changed = outcome.Version != before
	return outcome, err
}

func (e *editor) visibleVersion() uint64 {
	if e.exists() {
		return e.version
	}
	return 0
}

// rowGroups chains the items of a batch that belong to the same row.
type rowGroups struct {
	keys  [][]byte
	first []int // by row
	next  []int // by item; -1 ends the chain
}

func (t *Table) groupByRow(items int, idOf func(int) schema.ID) (rowGroups, error) {
	groups := rowGroups{next: make([]int, items)}
	last := make(map[string]int, items)
	for i := range items {
		id := idOf(i)
		if err := t.Schema.IDKind.Check(id); err != nil {
			return groups, err
		}
		if previous, seen := last[string(id)]; seen {
			groups.next[previous] = i
		} else {
			groups.keys, groups.first = append(groups.keys, t.key(id)), append(groups.first, i)
		}
		last[string(id)], groups.next[i] = i, -1
	}
	return groups, nil
}
