package runs

import (
	"context"
	"path"
	"slices"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema/catalog"
)

// clearAbandonedWork deletes what the stages of killed jobs passed to each other, unless a job is running.
// It only frees space, so it ignores failures.
func (s *Store) clearAbandonedWork(ctx context.Context) {
	files, err := s.folder.List(ctx, WorkDir)
	if err != nil || len(files) == 0 {
		return
	}
	pruned, err := publish.Prune(ctx, s.folder, publish.Retention{
		Dirs: []string{WorkDir}, Names: ownNames,
		Keep:  func(c *catalog.Catalog) []catalog.Version { return c.Versions },
		Files: func(catalog.Version) ([]string, error) { return nil, nil },
	})
	if err != nil || pruned.Files == 0 {
		return
	}
	var dirs []string
	for _, file := range files {
		dirs = append(dirs, path.Dir(file.Name))
	}
	for _, dir := range slices.Compact(dirs) { // A local folder outlives its files, and goes only if it is empty.
		_ = s.folder.Delete(ctx, dir)
	}
}
