package sstio

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/internal/scratch"
	"github.com/winnow-project/winnow/schema/pb"
)

// databaseFile matches the files that RocksDB reads from a database folder.
var databaseFile = regexp.MustCompile(`^(CURRENT|IDENTITY|MANIFEST-\d+|\d+\.(sst|ldb|log|blob))$`)

// localCheckpoint returns a local folder that holds the given files of a checkpoint.
func localCheckpoint(ctx context.Context, folder blob.Folder, files []*pb.SnapshotFile) (dir string, release func(), err error) {
	if !blob.IsRemote(folder.URL()) {
		return folder.URL(), func() {}, nil
	}
	links, err := scratch.New("checkpoint")
	if err != nil {
		return "", nil, err
	}
	var releases []func()
	releaseAll := func() {
		_ = links.Remove()
		for _, release := range releases {
			release()
		}
	}
	for _, file := range files {
		path, release, err := fetch(ctx, folder, file)
		if err == nil {
			releases = append(releases, release)
			err = os.Symlink(path, filepath.Join(links.Path, file.Name))
		}
		if err != nil {
			releaseAll()
			return "", nil, err
		}
	}
	return links.Path, releaseAll, nil
}

// openDatabase opens one column family of a checkpoint.
func openDatabase(ctx context.Context, folder blob.Folder, files []*pb.SnapshotFile, columnFamily string) (openSource, error) {
	dir, release, err := localCheckpoint(ctx, folder, files)
	if err != nil {
		return openSource{}, err
	}
	source, err := rocks.OpenDatabase(dir, columnFamily)
	if err != nil {
		release()
		return openSource{}, fromRocksDB(folder.URL(), nil, err)
	}
	return openSource{source, release}, nil
}

// examineCheckpoint lists a checkpoint's column families, and makes sure that
// its MANIFEST is whole.
//
// RocksDB takes a MANIFEST that was cut short for one that was being written,
// and quietly opens an older state. The sign of that is an SST file that the
// MANIFEST does not list.
func (s *Snapshot) examineCheckpoint(ctx context.Context) ([]string, error) {
	dir, release, err := localCheckpoint(ctx, s.folder, s.files)
	if err != nil {
		return nil, err
	}
	defer release()
	columnFamilies, live, err := rocks.Describe(dir)
	if err != nil {
		return nil, fromRocksDB(s.URL, nil, err)
	}
	slices.Sort(live)
	for _, file := range s.files {
		if _, listed := slices.BinarySearch(live, file.Name); !listed && isSSTName(file.Name) {
			return nil, corruptf(blob.Join(s.URL, file.Name), "the MANIFEST does not list this file, so it was cut short or the database was not closed; take a checkpoint")
		}
	}
	return columnFamilies, nil
}
