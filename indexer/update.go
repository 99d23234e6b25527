package indexer

import (
	"context"
	"errors"
	"fmt"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/table"
)

// ErrNoPosition means that a package was built from a snapshot that no Winnow table exported.
var ErrNoPosition = errors.New("its snapshot is not an export of the table, so it cannot take deltas: " +
	"load the data with `winnow table load`, and build from the table")

// errOutdated means that someone else has changed the current package since it was opened here.
var errOutdated = errors.New("the current package has changed")

// head is the current package with the changes that are pending.
type head struct {
	*pending
	// published is the manifest that the package continues, and revision is that one's.
	published string
	revision  int64
}

func (r *Repository) openHead(ctx context.Context, t *table.Table) (*head, error) {
	current, manifest, err := r.Current(ctx)
	if err != nil {
		return nil, err
	}
	if PositionOf(manifest).IsZero() {
		return nil, fmt.Errorf("index %s, version %s: %w", manifest.Config.Name, manifest.Id, ErrNoPosition)
	}
	p, err := r.openPending(ctx, t, manifest)
	return &head{pending: p, published: current.Manifest, revision: manifest.Revision}, err
}

// commit publishes the package if it has changed. merges are the leases on shards that the package did not write itself.
func (h *head) commit(ctx context.Context, merges ...*publish.Held) error {
	if h.Manifest.Revision == h.revision {
		return nil
	}
	name, err := h.save(ctx)
	if err != nil {
		return err
	}
	err = publish.Update(ctx, h.repository.folder, func(c *catalog.Catalog) error {
		if err := h.checkCurrent(c); err != nil {
			return err
		}
		c.Find(c.Current).Manifest = name
		return nil
	}, append(merges, h.files.lease)...)
	if err == nil {
		h.published, h.revision = name, h.Manifest.Revision
	}
	return err
}

func (h *head) checkCurrent(c *catalog.Catalog) error {
	if current := c.Find(c.Current); current == nil || current.Manifest != h.published {
		return errOutdated
	}
	return nil
}

// Updated is the outcome of an update.
type Updated struct {
	Manifest *pb.IndexManifest
	// Changes counts those read from the log. Stats counts the rows that they led to.
	Changes uint64
	Stats   *pb.BuildStats
}

// Update publishes the changes that t has had since the current package's position.
func (r *Repository) Update(ctx context.Context, t *table.Table) (Updated, error) {
	_, end, err := t.LogBounds(ctx)
	if err != nil {
		return Updated{}, err
	}
	for {
		updated, err := r.updateTo(ctx, t, end)
		if err == nil {
			r.Tidied(r.tidy(ctx, t))
			return updated, nil
		}
		if !errors.Is(err, errOutdated) {
			return Updated{}, err
		}
	}
}

// updateTo is content with a package that has reached end, or it might never get a turn beside a busy follower.
func (r *Repository) updateTo(ctx context.Context, t *table.Table, end table.Position) (Updated, error) {
	h, err := r.openHead(ctx, t)
	if err != nil {
		return Updated{}, err
	}
	defer func() { r.Tidied(h.close()) }()
	from := PositionOf(h.Manifest)
	if err = h.checkPosition(ctx); err == nil && end.Since(from) > 0 {
		err = h.catchUp(ctx)
	}
	if err == nil {
		err = h.commit(ctx)
	}
	if err == nil {
		h.moveHold(ctx)
	}
	return Updated{Manifest: h.Manifest, Changes: PositionOf(h.Manifest).Since(from), Stats: &h.stats}, err
}

func (h *head) checkPosition(ctx context.Context) error {
	err := h.checkFollows(ctx)
	if needsBuild(err) {
		return fmt.Errorf("index %s: %w, with `winnow index build`", h.Manifest.Config.Name, err)
	}
	return err
}
