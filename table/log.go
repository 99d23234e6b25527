package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// Position is an opaque place in a table's change log. Reading from one that was trimmed, or that
// is another store's, gives a *store.PositionError.
type Position = store.Position

// Change says that some families of a row are no longer what they were. Look the row up to learn more.
type Change struct {
	ID       schema.ID
	Families []string  // shared between changes; do not modify
	Time     time.Time // of the commit
}

// ChangedIDs returns, in order, the rows of which one of families changed.
func ChangedIDs(changes []Change, families []string) []schema.ID {
	var ids []schema.ID
	for _, change := range changes {
		if slices.ContainsFunc(change.Families, func(family string) bool { return slices.Contains(families, family) }) {
			ids = append(ids, change.ID)
		}
	}
	return schema.SortIDs(ids)
}

// ChangeMessage is a Change as JSON.
type ChangeMessage struct {
	ID       string   `json:"id"`
	Families []string `json:"cf_changed"`
}

// ChangeMessage returns the form in which a change is published.
func (t *Table) ChangeMessage(change Change) ChangeMessage {
	return ChangeMessage{ID: t.Schema.IDKind.Format(change.ID), Families: change.Families}
}

// LogBounds returns the oldest position that can be read, and the one after the newest change.
func (t *Table) LogBounds(ctx context.Context) (first, end Position, err error) {
	return t.store.Bounds(ctx)
}

// Changes returns up to limit changes after from, and the position after them. It returns none
// only at the end of the log. A row that is read afterwards is at least as new as its changes.
func (t *Table) Changes(ctx context.Context, from Position, limit int) ([]Change, Position, error) {
	logged, next, err := t.store.Changes(ctx, from, limit)
	if err != nil {
		return nil, from, fmt.Errorf("table %s: %w", t.Schema.Name, err)
	}
	changes := make([]Change, len(logged))
	for i, change := range logged {
		changes[i] = Change{ID: t.id(change.Key), Families: change.Families, Time: change.Time}
	}
	return changes, next, nil
}

// Wait returns as soon as there is a change after from.
func (t *Table) Wait(ctx context.Context, from Position) error { return t.store.Wait(ctx, from) }

// Hold durably records a position under a name, and keeps the log readable from there until the
// hold is moved or released. It is how a consumer remembers its place.
func (t *Table) Hold(ctx context.Context, name string, position Position) error {
	if err := t.checkPosition(ctx, position); err != nil {
		return err
	}
	if err := t.setMark(ctx, store.PinPrefix+name, []byte(position.String())); err != nil {
		return err
	}
	err := t.checkPosition(ctx, position)
	if errors.Is(err, store.ErrTrimmed) { // a trim came between the check and the mark
		err = errors.Join(err, t.Release(ctx, name))
	}
	return err
}

func (t *Table) checkPosition(ctx context.Context, position Position) error {
	first, end, err := t.store.Bounds(ctx)
	if err != nil {
		return err
	}
	return position.Within(first, end)
}

// Release removes a hold, if there is one.
func (t *Table) Release(ctx context.Context, name string) error {
	return t.setMark(ctx, store.PinPrefix+name, nil)
}

// Holds returns the holds whose names start with prefix.
func (t *Table) Holds(ctx context.Context, prefix string) (map[string]Position, error) {
	marks, err := t.store.Marks(ctx, store.PinPrefix+prefix)
	if err != nil {
		return nil, err
	}
	holds := make(map[string]Position, len(marks))
	for name, value := range marks {
		if holds[strings.TrimPrefix(name, store.PinPrefix)], err = store.ParsePosition(string(value)); err != nil {
			return nil, err
		}
	}
	return holds, nil
}

// Trim discards the changes that are behind every hold, except for about the newest keep.
func (t *Table) Trim(ctx context.Context, keep uint64) error {
	_, end, err := t.store.Bounds(ctx)
	if err != nil {
		return err
	}
	upTo := Position{Store: end.Store}
	for _, offset := range end.Offsets {
		upTo.Offsets = append(upTo.Offsets, offset-min(offset, keep/uint64(len(end.Offsets))))
	}
	if err := t.store.Trim(ctx, upTo); err != nil {
		return err
	}
	return t.forgetVouched(ctx)
}
