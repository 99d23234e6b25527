package table

import (
	"bytes"
	"context"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// Source is who writes. The zero Source is a user's own put, delete or load.
type Source struct {
	Name string
	// Families are the only ones that the source writes or deletes: the other fields of its rows are
	// left out. A source that lists none owns every family, and the row.
	Families []string
	// OwnsRow makes the source's deletes hide the whole row, and lets its writes bring the row back.
	OwnsRow bool
}

const checkpointPrefix = "source/"

// Checkpoint returns what a source last committed as Batch.Checkpoint or LoadOptions.Checkpoint, or nil.
func (t *Table) Checkpoint(ctx context.Context, source string) ([]byte, error) {
	return t.mark(ctx, checkpointPrefix+source)
}

// CellsOf passes on, in id order, each row that has live cells in a source's families, even under a tombstone.
// Whoever wrote them, it gets their metadata, which like the id is valid only during the call.
func (t *Table) CellsOf(ctx context.Context, source Source, visit func(id schema.ID, cells []schema.Meta) error) error {
	a, err := t.newAuthor(source, true)
	if err != nil {
		return err
	}
	e := t.newEditor()
	var cells []schema.Meta
	return t.scanStored(ctx, nil, nil, func(stored store.Row) error {
		if err := e.begin(stored); err != nil {
			return err
		}
		cells = cells[:0]
		for i := range e.cells {
			if a.owns[i] && e.cells[i].live() {
				cells = append(cells, e.cells[i].meta)
			}
		}
		if len(cells) == 0 {
			return nil
		}
		return visit(t.id(stored.Key), cells)
	})
}

func checkpointMarks(source Source, checkpoint []byte) map[string][]byte {
	if checkpoint == nil {
		return nil
	}
	return map[string][]byte{checkpointPrefix + source.Name: checkpoint}
}

// author is a source about to write: what it may touch, and the metadata that it leaves.
type author struct {
	owns    []bool // by family
	ownsRow bool
	// meta.Time is 0 for a bulk write of unknown age.
	meta schema.Meta
}

func (t *Table) newAuthor(source Source, streamed bool) (author, error) {
	a := author{
		owns:    make([]bool, len(t.Schema.Families)),
		ownsRow: source.OwnsRow || len(source.Families) == 0,
		meta:    schema.Meta{Source: source.Name, Streamed: streamed},
	}
	known := make([]string, len(a.owns))
	for i, family := range t.Schema.Families {
		known[i], a.owns[i] = family.Name, len(source.Families) == 0
	}
	for _, name := range source.Families {
		i := t.Schema.FamilyIndex(name)
		if i < 0 {
			return a, suggest.Unknown("family", name, known)
		}
		a.owns[i] = true
	}
	return a, nil
}

// yieldsTo is the rule of precedence: it reports whether the author must leave a cell as it is.
func (a *author) yieldsTo(cell *cellState) bool {
	ours, theirs := &a.meta, &cell.meta
	switch {
	case !cell.stored:
		return false
	case ours.Source == theirs.Source && len(ours.Position) > 0 && len(theirs.Position) > 0:
		return bytes.Compare(ours.Position, theirs.Position) < 0
	case ours.Streamed:
		return false
	case theirs.Streamed:
		return ours.Time == 0 || ours.Time <= theirs.Time
	default:
		return ours.Time != 0 && theirs.Time != 0 && ours.Time < theirs.Time
	}
}
