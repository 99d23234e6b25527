package days

import (
	"context"
	"path"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
)

// Prune leaves nothing on any shelf of a folder that a project's sources no longer have.
func Prune(ctx context.Context, folder blob.Folder, project *config.Project) error {
	s, err := OpenShelf(ctx, folder, "")
	if err != nil || len(s.files) == 0 {
		return err
	}
	parser, err := source.Parser(ctx, project)
	if err != nil {
		return err
	}
	defer parser.Close()
	allowance, err := Allow(ctx, parser, source.Limits(project), 1)
	if err != nil {
		return err
	}
	known := map[string][]source.Part{}
	partsOf := func(name string) []source.Part {
		if _, found := known[name]; !found {
			known[name] = currentParts(ctx, project, name)
		}
		return known[name]
	}
	for name, h := range s.layers {
		c := s.match(name, keysOf(partsOf(h.Table.Source)))
		current := c.isUsed()
		for joined, version := range h.Table.Joined {
			current = current && Version(partsOf(joined)) == version
		}
		if s.spared[name] = current && len(c.Skip) == 0; current && len(c.Skip) > 0 {
			chore := Chore{Absorb: []Layer{c.Layer}, Folder: folder.URL(), Dir: path.Dir(name), Day: h.Day, Allowance: allowance}
			_, _ = chore.Run(ctx, &h.Table, nil) // If it fails, the next run reads those parts again.
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return Delete(ctx, folder, s.Unused())
}

// currentParts returns none for a source that is gone or cannot be read.
func currentParts(ctx context.Context, project *config.Project, name string) []source.Part {
	files, err := source.List(ctx, project, name)
	if err != nil {
		return nil
	}
	resolved, err := source.Resolve(ctx, project, name, files, progress.Discard{})
	if err != nil {
		return nil
	}
	return resolved.Parts()
}
