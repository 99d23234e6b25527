package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/profiling/warehouse"
	"github.com/winnow-project/winnow/schema/config"
)

// Session is a confined session over sources, whose files it holds until Close.
type Session struct {
	*warehouse.Session
	sources map[string]*Source
	mirror  mirror
	outline bool
}

// Open starts a session in a time zone over sources, on this or any other machine.
func Open(ctx context.Context, timezone string, limits warehouse.Limits, sources map[string]*Source) (*Session, error) {
	return (&Session{sources: sources}).open(ctx, timezone, limits)
}

// OpenOutline is Open for a session that will only describe queries. Its sources have all their columns, but may lack rows.
func OpenOutline(ctx context.Context, timezone string, limits warehouse.Limits, sources map[string]*Source) (*Session, error) {
	return (&Session{sources: sources, outline: true}).open(ctx, timezone, limits)
}

func (s *Session) open(ctx context.Context, timezone string, limits warehouse.Limits) (*Session, error) {
	relations := map[string]warehouse.Source{}
	for name, source := range s.sources {
		relation, err := s.relation(ctx, name, source)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("source %s: %w", name, s.mirror.restoreError(err)), s.mirror.close())
		}
		relation.Clean = source.Clean
		relations[name] = relation
	}
	var err error
	if s.Session, err = warehouse.Open(ctx, timezone, limits, relations); err != nil {
		return nil, errors.Join(err, s.mirror.close())
	}
	return s, nil
}

// Parser returns a session that can Inspect queries over a project's sources but not run them. It reads no file.
func Parser(ctx context.Context, project *config.Project) (*warehouse.Session, error) {
	relations := map[string]warehouse.Source{}
	for name, declared := range project.Sources {
		relations[name] = warehouse.Source{Clean: declared.Clean}
	}
	return warehouse.Open(ctx, project.Timezone, Limits(project), relations)
}

// Limits returns what a project lets its queries use.
func Limits(project *config.Project) warehouse.Limits {
	return warehouse.Limits{Timeout: project.Runs.Timeout, Memory: project.Runs.Memory}
}

func (s *Session) relation(ctx context.Context, name string, source *Source) (result warehouse.Source, err error) {
	scratch := source.Scratch
	if _, missing := os.Stat(scratch); missing != nil || source.Snapshot != nil || slices.ContainsFunc(source.URLs(), blob.IsRemote) {
		if scratch, err = s.mirror.folder("source-" + url.PathEscape(name)); err != nil {
			return result, err
		}
	}
	if source.Snapshot != nil {
		return source.Snapshot.relation(scratch)
	}
	layout := *source.Layout
	layout.Files = slices.Clone(layout.Files)
	for i, file := range layout.Files {
		if layout.Files[i].Path, err = s.mirror.place(file.Path); err == nil {
			err = s.mirror.fetch(ctx, file.Path)
		}
		if err != nil {
			return result, err
		}
	}
	relation, err := layout.Relation(ctx, filepath.Join(scratch, tidyDir))
	result = warehouse.Source{SQL: relation.SQL, Paths: relation.Paths, Load: slices.ContainsFunc(layout.Files, slowToScan)}
	if s.outline && !result.Load { // Loading also tries the cleaning on every row.
		result.SQL = relation.Outline
	}
	result.Notes, result.Untyped = typeNotes(name, &layout)
	return result, err
}

// slowToScan reports whether a file is text that no filter on a partition can skip.
func slowToScan(file filereader.FileLayout) bool {
	return isText(file) && len(file.Partitions()) == 0
}

func isText(file filereader.FileLayout) bool {
	return file.Format != "parquet" && len(file.Columns) > 0
}

// Close ends the session. No query may be running.
func (s *Session) Close() error { return errors.Join(s.Session.Close(), s.mirror.close()) }
