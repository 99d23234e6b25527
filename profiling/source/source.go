// Package source finds and types the files of a project's sources, and opens a session over them.
package source

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
)

const layoutFile = "layout.json"

// Source is all that a worker needs to query a source. It survives encoding as JSON.
type Source struct {
	// One of Layout and Snapshot is set. Layout names each file by its path or URL.
	Layout   *filereader.Layout `json:"layout,omitempty"`
	Snapshot *Snapshot          `json:"snapshot,omitempty"`
	Clean    map[string]string  `json:"clean,omitempty"`
	Date     string             `json:"date,omitempty"`
	// Scratch is a lasting folder for tidy copies. A worker that lacks it uses a temporary one.
	Scratch string `json:"scratch"`
}

// URLs returns what a worker reads for the source.
func (s *Source) URLs() []string {
	if s.Snapshot != nil {
		return []string{s.Snapshot.URL}
	}
	urls := make([]string, len(s.Layout.Files))
	for i, file := range s.Layout.Files {
		urls[i] = file.Path
	}
	return urls
}

// CountsQuickly reports whether the source's rows can be counted without reading them.
func (s *Source) CountsQuickly() bool {
	return s.Snapshot != nil || slices.ContainsFunc(s.Layout.Files, slowToScan) || !slices.ContainsFunc(s.Layout.Files, isText)
}

// IsFolder reports whether a column's value is always that of its file's key=value folder.
func (s *Source) IsFolder(column string) bool {
	for cleaned := range s.Clean {
		if strings.EqualFold(cleaned, column) {
			return false
		}
	}
	isOwn := func(own filereader.FileColumn) bool { return !own.Folder && strings.EqualFold(own.Name, column) }
	return s.Layout != nil && !slices.ContainsFunc(s.Layout.Files, func(file filereader.FileLayout) bool { return slices.ContainsFunc(file.Columns, isOwn) })
}

// Resolve types the columns of the files that List gave for a source. It reads only those that no earlier call has.
func Resolve(ctx context.Context, project *config.Project, name string, files []filereader.File, report progress.Reporter) (_ *Source, err error) {
	declared := project.Sources[name]
	s := &Source{Clean: declared.Clean, Date: declared.Date, Scratch: project.StatePath(scratchDir, url.PathEscape(name))}
	if declared.Snapshot != "" {
		s.Snapshot, err = planSnapshot(ctx, project, declared)
	} else {
		err = s.infer(ctx, filereader.Source{FileOptions: declared.FileOptions, Columns: declared.Columns}, files, report)
	}
	if err != nil {
		return nil, config.Key("sources", name).Errorf("%w", err)
	}
	return s, nil
}

func (s *Source) infer(ctx context.Context, declared filereader.Source, files []filereader.File, report progress.Reporter) error {
	scratch, err := blob.Open(ctx, s.Scratch)
	if err != nil {
		return err
	}
	var previous filereader.Layout
	saved, err := scratch.ReadFile(ctx, layoutFile)
	if err != nil || json.Unmarshal(saved, &previous) != nil || !sameJSON(previous.Source, declared) {
		previous = filereader.Layout{} // it only saves time
	}
	var m mirror
	s.Layout, err = inferMirrored(ctx, &m, declared, files, &previous)
	if err = errors.Join(m.restoreError(err), m.close()); err != nil {
		return err
	}
	for i, file := range files {
		s.Layout.Files[i].Path = file.Path
	}
	for _, notice := range s.Layout.Notices {
		report.Notice("%s", m.restore(notice))
	}
	current, err := json.Marshal(s.Layout)
	if err != nil || slices.Equal(current, saved) {
		return err
	}
	return blob.WriteFile(ctx, scratch, layoutFile, current)
}

// inferMirrored fetches only the remote files that previous does not cover.
func inferMirrored(ctx context.Context, m *mirror, declared filereader.Source, files []filereader.File, previous *filereader.Layout) (_ *filereader.Layout, err error) {
	known := map[string]filereader.File{}
	for i, file := range previous.Files {
		known[file.Path] = file.File
		if previous.Files[i].Path, err = m.place(file.Path); err != nil {
			return nil, err
		}
	}
	local := slices.Clone(files)
	for i, file := range files {
		if local[i].Path, err = m.place(file.Path); err != nil {
			return nil, err
		}
		if !previous.IsCurrent() || !file.SameVersion(known[file.Path]) {
			if err := m.fetch(ctx, file.Path); err != nil {
				return nil, err
			}
		}
	}
	return filereader.Infer(ctx, local, declared, previous)
}

func sameJSON(a, b any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && slices.Equal(first, second)
}
