package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/table"
)

const feedHolds = "feed/"

// resendMark ends the name of a consumer's hold while it is being sent every document. Otherwise a hash of the index's config does.
const resendMark = "resend00"

// Feed updates the index, and passes on the documents that changed since the consumer's last feed. One that has left
// the index has nil Fields. A new consumer gets every document, as does any after a build with another config.
// Its place moves only once done succeeds, so each change is passed on at least once.
func (r *Repository) Feed(ctx context.Context, t *table.Table, consumer string, visit func(index.JSONDocument) error, done func() error) error {
	if _, err := r.Update(ctx, t); err != nil {
		return err
	}
	return r.FeedPublished(ctx, t, consumer, visit, done)
}

// FeedHolds starts the names of the holds that are a consumer's place in the feed of an index.
func FeedHolds(name, consumer string) string { return feedHolds + name + "/" + consumer + "@" }

// FeedOfHold returns the FeedHolds that a hold is one of, if it is a feed's.
func FeedOfHold(hold string) (prefix string, ok bool) {
	return hold[:strings.LastIndex(hold, "@")+1], strings.HasPrefix(hold, feedHolds) && strings.Contains(hold, "@")
}

// RestartFeed makes the next feed of the consumer with these FeedHolds send every document and every removal,
// for which it needs none of the changes so far.
func RestartFeed(ctx context.Context, t *table.Table, prefix string) error {
	holds, err := consumerHolds(ctx, t, prefix)
	if err != nil {
		return err
	}
	_, end, err := t.LogBounds(ctx)
	if err != nil {
		return err
	}
	return replaceHolds(ctx, t, holds, prefix+resendMark, end)
}

// consumerHolds leaves out the holds of consumers whose names only start with this one's.
func consumerHolds(ctx context.Context, t *table.Table, prefix string) (map[string]table.Position, error) {
	holds, err := t.Holds(ctx, prefix)
	maps.DeleteFunc(holds, func(name string, _ table.Position) bool { return len(name) != len(prefix)+len(resendMark) })
	return holds, err
}

func replaceHolds(ctx context.Context, t *table.Table, old map[string]table.Position, hold string, position table.Position) error {
	err := t.Hold(ctx, hold, position)
	for name := range old {
		if err == nil && name != hold {
			err = t.Release(ctx, name)
		}
	}
	return err
}

// FeedPublished is Feed without the update, for where a follower is publishing the deltas.
func (r *Repository) FeedPublished(ctx context.Context, t *table.Table, consumer string, visit func(index.JSONDocument) error, done func() error) (err error) {
	current, err := index.OpenStorage(r.Storage(ctx))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, current.Close()) }()
	if PositionOf(current.Manifest).IsZero() {
		return ErrNoPosition
	}
	config, err := proto.MarshalOptions{Deterministic: true}.Marshal(current.Manifest.Config)
	if err != nil {
		return err
	}
	prefix := FeedHolds(current.Manifest.Config.Name, consumer)
	own := fmt.Sprintf("%s%08x", prefix, uint32(xxh3.Hash(config)))
	holds, err := consumerHolds(ctx, t, prefix)
	if err != nil {
		return err
	}
	if len(holds) == 1 && holds[own].Equal(PositionOf(current.Manifest)) {
		return done()
	}

	f := &feed{table: t, current: current, visit: visit}
	if f.plan, err = mapping.Compile(current.Manifest.Config); err != nil {
		return err
	}
	if from, known := holds[own]; known && len(holds) == 1 {
		err = f.changes(ctx, from)
	} else {
		err = f.resend(ctx, holds, prefix+resendMark)
	}
	if err == nil {
		err = done()
	}
	if err != nil {
		return err
	}
	return replaceHolds(ctx, t, holds, own, PositionOf(current.Manifest))
}

// Dump passes on every document of a package, in id order.
func Dump(ctx context.Context, p *index.Package, visit func(index.JSONDocument) error) error {
	return visitAll(ctx, p.JSONDocuments(), visit)
}

func visitAll(ctx context.Context, documents iter.Seq2[index.JSONDocument, error], visit func(index.JSONDocument) error) error {
	for document, err := range documents {
		if err == nil {
			err = visit(document)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

type feed struct {
	table   *table.Table
	current *index.Package
	plan    *mapping.Plan
	visit   func(index.JSONDocument) error
}

func (f *feed) changes(ctx context.Context, from table.Position) (err error) {
	for end := PositionOf(f.current.Manifest); !from.SameLog(end) || end.Since(from) > 0; {
		var changes []table.Change
		if changes, from, err = f.table.Changes(ctx, from, maxDeltaChanges); err != nil {
			return err
		}
		if err := visitAll(ctx, f.current.GetEach(table.ChangedIDs(changes, f.plan.FamilyNames())), f.visit); err != nil {
			return err
		}
	}
	return nil
}

// resend passes on every document, after the removal of all that earlier feeds, finished or not, may have
// sent and the index lacks. It adds its own hold to holds.
func (f *feed) resend(ctx context.Context, holds map[string]table.Position, hold string) error {
	earlier := slices.Collect(maps.Values(holds))
	if _, held := holds[hold]; !held {
		holds[hold] = PositionOf(f.current.Manifest)
		if err := f.table.Hold(ctx, hold, holds[hold]); err != nil {
			return err
		}
	}
	if len(earlier) > 0 {
		end := PositionOf(f.current.Manifest)
		oldest := slices.MaxFunc(earlier, func(a, b table.Position) int { return cmp.Compare(end.Since(a), end.Since(b)) })
		if err := f.changes(ctx, oldest); err != nil {
			return err
		}
		if err := f.rowsLeftOut(ctx); err != nil {
			return err
		}
	}
	return Dump(ctx, f.current, f.visit)
}

func (f *feed) rowsLeftOut(ctx context.Context) error {
	for id, err := range f.table.KnownIDs(ctx) {
		if err != nil {
			return err
		}
		_, found, err := f.current.Locate(id)
		if err == nil && !found {
			err = f.visit(index.JSONDocument{ID: f.plan.Table.IDKind.Format(id)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
