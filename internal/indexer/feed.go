package indexer

import (
	"context"
	"errors"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/table"
)

// Feed updates the index, and passes on the documents that changed since the consumer's last feed. One that has left
// the index has nil Fields. A new consumer gets every document. Its place moves only once done succeeds, so
// each change is passed on at least once.
func (r *Repository) Feed(ctx context.Context, t *table.Table, consumer string, visit func(index.Document) error, done func() error) (err error) {
	updated, err := r.Update(ctx, t)
	if err != nil {
		return err
	}
	current, err := index.OpenStorage(r.Storage(ctx))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, current.Close()) }()
	hold := "feed/" + updated.Manifest.Config.Name + "/" + consumer
	holds, err := t.Holds(ctx, hold)
	if err != nil {
		return err
	}
	if from, known := holds[hold]; known {
		err = feedChanges(ctx, t, current, from, visit)
	} else {
		err = Dump(ctx, current, visit)
	}
	if err == nil {
		err = done()
	}
	if err != nil {
		return err
	}
	return t.Hold(ctx, hold, PositionOf(current.Manifest))
}

// Dump passes on every document of a package, in id order.
func Dump(ctx context.Context, p *index.Package, visit func(index.Document) error) error {
	for document, err := range p.Documents() {
		if err == nil {
			err = visit(document)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func feedChanges(ctx context.Context, t *table.Table, p *index.Package, from table.Position, visit func(index.Document) error) error {
	plan, err := mapping.Compile(p.Manifest.Config)
	if err != nil {
		return err
	}
	for end := PositionOf(p.Manifest); !from.SameLog(end) || end.Since(from) > 0; {
		var changes []table.Change
		if changes, from, err = t.Changes(ctx, from, maxDeltaChanges); err != nil {
			return err
		}
		for _, id := range table.ChangedIDs(changes, plan.FamilyNames()) {
			document := index.Document{ID: plan.Table.IDKind.Format(id)}
			found, err := p.Get(document.ID)
			if err != nil {
				return err
			}
			if found != nil {
				document = *found
			}
			if err := visit(document); err != nil {
				return err
			}
		}
	}
	return nil
}
