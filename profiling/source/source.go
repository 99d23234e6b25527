// Package source finds and types the files of a project's sources, and opens a session over them.
package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

const layoutFile = "layout.json"

// Source is all that a worker needs to query a source. It survives encoding as JSON.
type Source struct {
	// Layout names each file by its path or URL.
	Layout *filereader.Layout `json:"layout"`
	Clean  map[string]string  `json:"clean,omitempty"`
	Date   string             `json:"date,omitempty"`
	// Scratch is a lasting folder for tidy copies. A worker that lacks it uses a temporary one.
	Scratch string `json:"scratch"`
}

// Resolve reads the files that List gave for a source, unless an earlier call has, and types their columns.
func Resolve(ctx context.Context, project *config.Project, name string, files []filereader.File, report progress.Reporter) (*Source, error) {
	declared := project.Sources[name]
	s := &Source{Clean: declared.Clean, Date: declared.Date, Scratch: project.StatePath("sources", url.PathEscape(name))}
	if err := s.infer(ctx, declared, files, report); err != nil {
		return nil, config.Key("sources", name).Errorf("%w", err)
	}
	return s, nil
}

func (s *Source) infer(ctx context.Context, declared config.Source, files []filereader.File, report progress.Reporter) error {
	scratch, err := blob.Open(ctx, s.Scratch)
	if err != nil {
		return err
	}
	var previous *filereader.Layout
	saved, err := scratch.ReadFile(ctx, layoutFile)
	if err != nil || json.Unmarshal(saved, &previous) != nil {
		previous = nil // it only saves time
	}
	local := slices.Clone(files)
	var fetched fetcher
	defer fetched.release()
	for i := range local {
		if local[i].Path, err = fetched.localPath(ctx, local[i].Path); err != nil {
			return err
		}
	}
	s.Layout, err = filereader.Infer(ctx, local, filereader.Source{FileOptions: declared.FileOptions, Columns: declared.Columns}, previous)
	if err != nil {
		return err
	}
	for _, notice := range s.Layout.Notices {
		report.Notice("%s", notice)
	}
	current, err := json.Marshal(s.Layout)
	if err == nil && !slices.Equal(current, saved) {
		err = blob.WriteFile(ctx, scratch, layoutFile, current)
	}
	for i, file := range files {
		s.Layout.Files[i].Path = file.Path
	}
	return err
}

// Session is a confined session over sources, whose files it holds until Close.
type Session struct {
	*warehouse.Session
	sources   map[string]*Source
	fetched   fetcher
	temporary string
}

// Open starts a session in a time zone over sources, on this or any other machine.
func Open(ctx context.Context, timezone string, limits warehouse.Limits, sources map[string]*Source) (*Session, error) {
	s := &Session{sources: sources}
	relations := map[string]warehouse.Source{}
	var err error
	for name, source := range sources {
		if relations[name], err = s.relation(ctx, name, source); err != nil {
			return nil, errors.Join(fmt.Errorf("source %s: %w", name, err), s.Close())
		}
	}
	if s.Session, err = warehouse.Open(ctx, timezone, limits, relations); err != nil {
		return nil, errors.Join(err, s.Close())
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

func (s *Session) relation(ctx context.Context, name string, source *Source) (_ warehouse.Source, err error) {
	layout := *source.Layout
	layout.Files = slices.Clone(layout.Files)
	for i := range layout.Files {
		if layout.Files[i].Path, err = s.fetched.localPath(ctx, layout.Files[i].Path); err != nil {
			return warehouse.Source{}, err
		}
	}
	scratch := source.Scratch
	if _, missing := os.Stat(scratch); missing != nil {
		if s.temporary == "" {
			if s.temporary, err = os.MkdirTemp("", "winnow-sources-"); err != nil {
				return warehouse.Source{}, err
			}
		}
		scratch = filepath.Join(s.temporary, url.PathEscape(name))
	}
	relation, err := layout.Relation(ctx, filepath.Join(scratch, "tidy"))
	result := warehouse.Source{SQL: relation.SQL, Paths: relation.Paths, Clean: source.Clean, Load: slices.ContainsFunc(layout.Files, slowToScan)}
	for _, column := range layout.Columns {
		if column.Note != "" {
			result.Notes = append(result.Notes, fmt.Sprintf("%s.%s: %s", name, column.Name, column.Note))
		}
	}
	return result, err
}

// slowToScan reports whether a file is text that no filter on a partition can skip.
func slowToScan(file filereader.FileLayout) bool {
	return !strings.EqualFold(string(file.Format), "parquet") && len(file.Columns) > 0 && len(file.Partitions()) == 0
}

// Close ends the session. No query may be running.
func (s *Session) Close() (err error) {
	if s.Session != nil {
		err = s.Session.Close()
	}
	s.fetched.release()
	return errors.Join(err, os.RemoveAll(s.temporary))
}
