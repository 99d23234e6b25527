package indexer

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/store"
)

const versionHolds = "index/"

// holdPrefix and a version's id name the hold that keeps the change log readable for that version.
func (r *Repository) holdPrefix() string { return versionHolds + r.Place + "@" }

// checkFollows fails if deltas from the table would give the package wrong documents.
func (p *pending) checkFollows(ctx context.Context) error {
	if err := p.table.CheckVouched(ctx, p.Manifest.Source.GetId(), PositionOf(p.Manifest)); err != nil {
		return err
	}
	return p.encoders.plan.CheckReads(p.table.Schema)
}

func needsBuild(err error) bool {
	_, unreadable := errors.AsType[*store.PositionError](err)
	return unreadable || errors.Is(err, mapping.ErrOutgrown) || errors.Is(err, mapping.ErrMissingStep)
}

// holdPosition keeps the change log readable from the package's position, and reports whether it can take deltas at all.
func (p *pending) holdPosition(ctx context.Context) (follows bool, err error) {
	position := PositionOf(p.Manifest)
	if p.table == nil || position.IsZero() {
		return false, nil
	}
	if err = p.checkFollows(ctx); err == nil {
		err = p.table.Hold(ctx, p.repository.holdPrefix()+p.Manifest.Id, position)
	}
	if needsBuild(err) {
		p.repository.Report.Notice("Version %s cannot take deltas: %v", p.Manifest.Id, err)
		return false, nil
	}
	return err == nil, err
}

// moveHold is holdPosition for a published package, whose earlier hold still keeps all that it needs.
func (p *pending) moveHold(ctx context.Context) {
	_, err := p.holdPosition(ctx)
	p.repository.Tidied(err)
}

// HeldPlaces returns the Place of each repository with a version that follows t, and the name of one of its holds.
func HeldPlaces(ctx context.Context, t *table.Table) (map[string]string, error) {
	holds, err := t.Holds(ctx, versionHolds)
	places := map[string]string{}
	for name := range holds {
		if place, _, ok := VersionOfHold(name); ok {
			places[place] = name
		}
	}
	return places, err
}

// VersionOfHold returns the Place and the id of the version that a hold is for, if it is for one.
func VersionOfHold(hold string) (place, id string, ok bool) {
	rest, ok := strings.CutPrefix(hold, versionHolds)
	end := strings.LastIndex(rest, "@")
	if !ok || end < 0 {
		return "", "", false
	}
	return rest[:end], rest[end+1:], true
}

// ReleaseHolds lets the change log be trimmed past versions that were pruned or deleted, and builds that were refused or killed.
func (r *Repository) ReleaseHolds(ctx context.Context, t *table.Table) error {
	holds, err := t.Holds(ctx, r.holdPrefix())
	if err != nil {
		return err
	}
	var ended []string
	for name := range holds {
		id := strings.TrimPrefix(name, r.holdPrefix())
		if strings.Contains(id, "@") { // Of a folder whose name starts with this one's.
			continue
		}
		if _, err := r.folder.Stat(ctx, builtManifest(id)); errors.Is(err, fs.ErrNotExist) {
			ended = append(ended, id)
		} else if err != nil {
			return err
		}
	}
	// A build lists its version before it deletes its built manifest, so the catalog is read second.
	versions, err := r.Catalog(ctx)
	for i := 0; err == nil && i < len(ended); i++ {
		if versions.Find(ended[i]) == nil {
			err = t.Release(ctx, r.holdPrefix()+ended[i])
		}
	}
	return err
}
