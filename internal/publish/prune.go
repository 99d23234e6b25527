package publish

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/catalog"
)

// Retention tells Prune what a folder must keep.
type Retention struct {
	// Dirs are the subfolders whose files belong to versions. Prune deletes nothing elsewhere.
	Dirs []string
	// Names matches the paths that writers make within those. A user may keep other files in a folder of the same name.
	Names *regexp.Regexp
	// Keep returns the versions to keep. The current one is kept regardless.
	Keep func(*catalog.Catalog) []catalog.Version
	// Files names the files that a version needs besides its manifest.
	Files func(catalog.Version) ([]string, error)
	// Scrub, if set, may rewrite the files of the kept versions. It is called last, and only if no writer
	// is at work. alone fails if one may have begun since.
	Scrub func(kept []catalog.Version, alone func() error) error
}

// owns reports whether a writer made the file at name within one of r.Dirs.
func (r Retention) owns(name string) bool {
	return r.Names.MatchString(name) || blob.IsTemporary(name)
}

// Prune unlists the versions that are not kept, then deletes the files that no kept version or running writer needs.
func Prune(ctx context.Context, folder blob.Folder, retention Retention) (catalog.Pruned, error) {
	var pruned catalog.Pruned
	held, err := announce(ctx, folder, prunerLeases, nil)
	if err != nil {
		return pruned, err
	}
	defer held.Release()
	leased, err := held.leasedPrefixes(ctx)
	if err != nil {
		return pruned, err
	}
	pruned.Busy = len(leased) > 0
	needed := map[string]bool{}
	var remaining []catalog.Version
	err = Update(ctx, folder, func(c *catalog.Catalog) error {
		kept := catalog.Catalog{Versions: slices.Clone(retention.Keep(c))}
		pruned.Versions = []string{}
		c.Prunes++
		c.Versions = slices.DeleteFunc(c.Versions, func(v catalog.Version) bool {
			drop := v.ID != c.Current && kept.Find(v.ID) == nil
			if drop {
				pruned.Versions = append(pruned.Versions, v.ID)
			}
			return drop
		})
		remaining = c.Versions
		return markNeeded(needed, c.Versions, retention)
	})
	if err != nil {
		return pruned, err
	}
	var checked int64
	for _, dir := range retention.Dirs {
		files, err := folder.List(ctx, dir)
		if err != nil {
			return pruned, err
		}
		for _, file := range files {
			if needed[file.Name] || !retention.owns(strings.TrimPrefix(file.Name, dir+"/")) || held.inUse(file, leased) {
				continue
			}
			// Writers wait only while the lease lasts, and may then reuse the file. A check each second spares the store.
			if second := time.Now().Unix(); second != checked {
				if err := held.Check(ctx); err != nil {
					return pruned, err
				}
				checked = second
			}
			if err := folder.Delete(ctx, file.Name); err != nil {
				return pruned, err
			}
			pruned.Files++
			pruned.Bytes += file.Size
		}
	}
	if retention.Scrub == nil || pruned.Busy {
		return pruned, nil
	}
	return pruned, retention.Scrub(remaining, func() error { return held.Check(ctx) })
}

func markNeeded(needed map[string]bool, versions []catalog.Version, retention Retention) error {
	for _, v := range versions {
		files, err := retention.Files(v)
		if err != nil {
			return err
		}
		for _, name := range append(files, v.Manifest) {
			needed[name] = true
		}
	}
	return nil
}

func (h *Held) inUse(file blob.File, leased []string) bool {
	if blob.IsTemporary(path.Base(file.Name)) && len(leased) > 0 && !h.outlived(file) {
		return true
	}
	return slices.ContainsFunc(leased, func(prefix string) bool { return strings.HasPrefix(file.Name, prefix) })
}
