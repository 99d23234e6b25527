// Package hive loads the partitions that a warehouse finishes each day into a table.
package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/lake"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/input"
	"github.com/winnow-project/winnow/table/source"
)

const (
	defaultInterval = time.Minute
	// rememberedPartitions is how far back a partition that comes late is noticed.
	rememberedPartitions = 1000
)

// Source is the driver for a folder of partitions. Its Path is absolute, or a URL.
type Source struct {
	config.Hive
	// Location is where a partition's day starts.
	Location *time.Location
}

// Kind implements source.Driver.
func (Source) Kind() string { return "hive" }

// Run implements source.Driver.
func (s Source) Run(ctx context.Context, session *source.Session) error {
	folder, err := blob.Open(ctx, s.Path)
	if err != nil {
		return err
	}
	l := &loader{Source: s, session: session, folder: folder}
	if _, err := session.Resume(&l.loaded); err != nil {
		return err
	}
	for {
		err := l.look(ctx)
		if _, ofPartition := errors.AsType[loadError](err); session.Once || err != nil && !ofPartition {
			return err
		}
		// A partition that does not load is not read again and again: it is tried at the next look, or replaced by a newer one.
		if err := session.SetHealth(ctx, err); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, cmp.Or(s.Every, defaultInterval)); err != nil {
			return err
		}
	}
}

// loader is one session of a Source.
type loader struct {
	Source
	session *source.Session
	folder  blob.Folder
	loaded  place
	waiting bool // for a first partition, as the user has been told
}

type loadError struct{ error }

// look loads whatever is due.
func (l *loader) look(ctx context.Context) error {
	started := time.Now()
	partitions, err := list(ctx, l.folder)
	if err != nil {
		return err
	}
	if len(partitions) == 0 && !l.waiting {
		l.session.Notice("No folder such as dt=2024-05-01 in %s has a %s file yet.", l.Path, marker)
	}
	l.waiting = len(partitions) == 0
	for i := l.firstDue(partitions, l.loaded); i < len(partitions); i++ {
		next := l.placeAt(partitions[:i+1])
		if err := l.load(ctx, next); err != nil {
			return err
		}
		l.loaded = next
	}
	return l.session.Submit(ctx, &source.Chunk{Place: l.loaded, AsOf: started})
}

func list(ctx context.Context, folder blob.Folder) ([]partition, error) {
	files, err := folder.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		if !slices.ContainsFunc(strings.Split(file.Name, "/"), filereader.IsBookkeeping) {
			names = append(names, file.Name)
		}
	}
	err = lake.Check(ctx, folder, names, &lake.Listing{Files: files})
	if _, isLake := errors.AsType[*lake.Error](err); isLake {
		return nil, source.Stopf("%w", err)
	} else if err != nil {
		return nil, err
	}
	return finished(files)
}

// place is the partition that was loaded last.
type place struct {
	partition
	// Earlier has the digests of those just before it, by name, so that an incremental source notices one that is
	// finished late or rewritten. It is nil if that is not known.
	Earlier map[string]string `json:"earlier,omitzero"`
}

// placeAt returns the place after loading the last of some partitions.
func (s Source) placeAt(partitions []partition) place {
	last := len(partitions) - 1
	at := place{partition: partitions[last]}
	if s.Incremental {
		at.Earlier = map[string]string{}
		for _, p := range partitions[max(0, last-rememberedPartitions):last] {
			at.Earlier[p.Name] = p.Digest
		}
	}
	return at
}

// firstDue returns the index of the first partition to load. All after it are due too, since their rows are newer.
func (s Source) firstDue(partitions []partition, loaded place) int {
	first := len(partitions)
	for i, p := range slices.Backward(partitions) {
		order := compareNames(p.Name, loaded.Name)
		if order > 0 || order == 0 && p.Digest != loaded.Digest {
			first = i
		}
		if !s.Incremental {
			break
		}
	}
	if !s.Incremental || loaded.Earlier == nil {
		return first
	}
	oldest := ""
	if len(loaded.Earlier) == rememberedPartitions {
		oldest = slices.MinFunc(slices.Collect(maps.Keys(loaded.Earlier)), compareNames)
	}
	for i, p := range partitions[:first] {
		if p.Name != loaded.Name && compareNames(p.Name, oldest) >= 0 && p.Digest != loaded.Earlier[p.Name] {
			return i
		}
	}
	return first
}

// load commits a partition, and then its name. If a crash comes between the two, loading it again changes nothing.
func (l *loader) load(ctx context.Context, at place) error {
	s, session, folder, p := l.Source, l.session, l.folder, at.partition
	mapping, err := session.Mapping(patch.GivenValues)
	if err != nil {
		return err
	}
	scratch := session.ScratchDir()
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o750)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	root, files, release, err := fetch(ctx, folder, p, scratch)
	defer release()
	if err != nil {
		return err
	}
	// Messages name the files where the user has them.
	original := strings.NewReplacer(root, strings.TrimSuffix(s.Path, "/"), "add --allow-shrink", "set `allow_shrink: true`", "--replace", "loading it")
	var chunk source.Chunk
	result, err := session.Table.Load(ctx, unchanged{folder: folder, partition: p, Input: input.Files{
		Files: files, Location: s.Location, Options: s.FileOptions, Known: mapping.Knows,
	}}, table.LoadOptions{
		Source: session.Source, Mapping: mapping, TempDir: scratch,
		Replace: !s.Incremental, AllowShrink: s.AllowShrink, MaxBadRows: s.MaxBadRows,
		SetAside: func(row table.BadRow) error {
			chunk.Reject(source.DeadLetter{Place: p.Name, Cause: errors.New(original.Replace(row.Error)), Value: []byte(row.Text)})
			if chunk.Full() {
				return session.Submit(ctx, &chunk)
			}
			return nil
		},
	})
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		cause, _, _ := strings.Cut(original.Replace(err.Error()), "\nNothing was loaded") // which goes on about flags
		return loadError{fmt.Errorf("partition %s was not loaded: %s", p.Name, cause)}
	}
	session.NoteUnknown(func(yield func(string) bool) {
		for column := range maps.Keys(result.UnknownColumns) {
			if !strings.Contains("/"+p.Name, "/"+column+"=") && !yield(column) {
				return
			}
		}
	})
	session.Notice("Loaded %s: %d rows, of which %d new and %d changed; %d deleted.", p.Name, result.Rows, result.Added, result.Updated, result.Deleted)
	if result.SkippedRows > 0 {
		session.Notice("%d of its rows, such as %.80q, keep a newer value or deletion.", result.SkippedRows, result.SkippedIDs[:min(len(result.SkippedIDs), 5)])
	}
	chunk.Rows, chunk.Place = result.Rows, at
	return errors.Join(session.Submit(ctx, &chunk), session.Sync(ctx))
}

// fetch returns a partition's files under a local root. Downloads are linked into scratch under their own
// names, since their folders are columns and give their date.
func fetch(ctx context.Context, folder blob.Folder, p partition, scratch string) (root string, files []input.File, release func(), err error) {
	var releases []func()
	release = func() {
		for _, release := range releases {
			release()
		}
	}
	remote := blob.IsRemote(folder.URL())
	root = folder.URL()
	if remote {
		root = filepath.Join(scratch, "files")
	}
	for _, file := range p.files {
		path := filepath.Join(root, filepath.FromSlash(file.Name))
		if remote {
			cached, done, err := folder.LocalPath(ctx, file.Name)
			releases = append(releases, done)
			if err == nil {
				err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.Symlink(cached, path))
			}
			if err != nil {
				return root, nil, release, err
			}
		}
		files = append(files, input.File{Path: path, Size: file.Size})
	}
	return root, files, release, nil
}

// unchanged is the input of a partition, which fails if that was rewritten while it was read.
type unchanged struct {
	table.Input
	folder    blob.Folder
	partition partition
}

func (u unchanged) Read(ctx context.Context, add func(table.Piece) error) error {
	if u.Size() > 0 { // A day with no rows is an empty file, or none.
		if err := u.Input.Read(ctx, add); err != nil {
			return err
		}
	}
	files, err := u.folder.List(ctx, u.partition.Name)
	if err != nil {
		return err
	}
	if now, err := finished(files); err != nil || len(now) != 1 || now[0].Digest != u.partition.Digest {
		return errors.New("it was rewritten while it was being read")
	}
	return nil
}

// Measure implements source.Driver.
func (s Source) Measure(ctx context.Context, _ *source.Stream, stored []byte) (source.Lag, error) {
	var loaded place
	_, err := source.ReadPlace(stored, &loaded)
	lag := source.Lag{Position: loaded.Name, Unit: "partitions"}
	if err != nil {
		return lag, err
	}
	folder, err := blob.Open(ctx, s.Path)
	if err != nil {
		return lag, err
	}
	partitions, err := list(ctx, folder)
	if err == nil && len(partitions) == 0 {
		err = fmt.Errorf("%s has no partition with a %s file", s.Path, marker)
	}
	lag.Behind = int64(len(partitions) - s.firstDue(partitions, loaded))
	return lag, err
}
