// Package publish makes index packages and audience runs visible whole or not at all.
//
// A writer takes a Lease, writes immutable files and a manifest, and last lists the manifest in
// the folder's catalog by compare-and-swap.
package publish

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/catalog"
)

// IDPattern is a regular expression for what NewID returns.
const IDPattern = `\d{8}-\d{6}-[a-z2-7]{6}`

// NewID returns a unique version id that starts with the time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// Read returns the folder's catalog, which is empty if nothing is published.
func Read(ctx context.Context, folder blob.Folder) (*catalog.Catalog, error) {
	data, err := folder.ReadFile(ctx, catalog.FileName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return catalog.Parse(blob.Join(folder.URL(), catalog.FileName), data)
}

// ReadOwn is Read for a caller whose manifests end in suffix. It refuses a folder of another kind, whose versions
// the caller would take for damaged ones of its own, and replace.
func ReadOwn(ctx context.Context, folder blob.Folder, suffix string) (*catalog.Catalog, error) {
	c, err := Read(ctx, folder)
	if err == nil && slices.ContainsFunc(c.Versions, func(v catalog.Version) bool { return !strings.HasSuffix(v.Manifest, suffix) }) {
		return nil, fmt.Errorf("%s: %w", folder.URL(), ErrShared)
	}
	return c, err
}

// ErrShared is ReadOwn's refusal.
var ErrShared = errors.New("an index's packages and audience runs cannot share a folder: give each its own")

// Update changes the catalog atomically, or not at all if change fails or one of the leases is lost.
// change may be called again after a race.
func Update(ctx context.Context, folder blob.Folder, change func(*catalog.Catalog) error, leases ...*Held) error {
	return folder.Update(ctx, catalog.FileName, func(old []byte) ([]byte, error) {
		c, err := catalog.Parse(blob.Join(folder.URL(), catalog.FileName), old)
		if err != nil {
			return nil, err
		}
		if err := change(c); err != nil {
			return nil, err
		}
		// A pruner removes expired leases, then changes the catalog, and only then deletes files. So either
		// this sees that a lease is gone, or the swap fails, or the pruner sees what was listed.
		for _, held := range leases {
			if err := held.Check(ctx); err != nil {
				return nil, err
			}
		}
		return json.MarshalIndent(c, "", "  ")
	})
}
