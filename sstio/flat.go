package sstio

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/schema/pb"
)

const byteOrder = "leveldb.BytewiseComparator"

// openFlatFolder takes the SST files, at any depth, of a folder with no manifest.
func openFlatFolder(folder blob.Folder, listing []blob.File) (*Snapshot, error) {
	listing = slices.DeleteFunc(listing, func(file blob.File) bool { return isHidden(file.Name) })
	for _, file := range listing {
		if dir, name := path.Split(file.Name); name == ManifestName || name == "CURRENT" {
			return nil, fmt.Errorf("%s is not a snapshot; did you mean %s?", folder.URL(), blob.Join(folder.URL(), dir))
		}
	}
	var files []blob.File
	for _, file := range listing {
		switch dir, name := path.Split(file.Name); {
		case strings.HasPrefix(name, "MANIFEST-"):
			return nil, corruptf(blob.Join(folder.URL(), dir, "CURRENT"), "the file is missing, so the checkpoint is incomplete")
		case exportedName.MatchString(name):
			return nil, corruptf(blob.Join(folder.URL(), dir, ManifestName), "the file is missing, so the export that wrote %s did not finish or was not copied whole", name)
		case isSSTName(name):
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no snapshot at %s: expected an export, .sst files or a RocksDB checkpoint: %w", folder.URL(), fs.ErrNotExist)
	}
	return foreignSnapshot(folder, Files, files), nil
}

// isHidden follows Hadoop, whose jobs keep unfinished output in _temporary.
func isHidden(name string) bool {
	name = "/" + name
	return strings.Contains(name, "/.") || strings.Contains(name, "/_")
}

// A flatFile is a foreign SST file that has been looked into.
type flatFile struct {
	*pb.SnapshotFile
	rocks.Properties
	url string
}

func (f *flatFile) columnFamily() string { return cmp.Or(f.ColumnFamily, rocks.DefaultColumnFamily) }

// examineFiles reads each file's properties and bounds, and sorts them by first key.
func (s *Snapshot) examineFiles(ctx context.Context) ([]flatFile, error) {
	files := make([]flatFile, len(s.files))
	for i, listed := range s.files {
		file := &files[i]
		file.SnapshotFile, file.url = &pb.SnapshotFile{Name: listed.Name, Size: listed.Size}, blob.Join(s.folder.URL(), listed.Name)
		source, err := openSST(ctx, s.folder, listed)
		if err != nil {
			return nil, err
		}
		err = file.examine(source.Source, len(files) == 1)
		source.close()
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(files, func(a, b flatFile) int { return bytes.Compare(a.FirstKey, b.FirstKey) })
	return files, nil
}

func (f *flatFile) examine(source *rocks.Source, alone bool) (err error) {
	f.Properties = source.Properties()
	switch {
	case f.Comparator != "" && f.Comparator != byteOrder:
		return unsupportedf(f.url, "keys are sorted by comparator %s, not in byte order", f.Comparator)
	case f.MergeOperands > 0:
		return unsupportedf(f.url, holdsMergeOperands)
	case f.RangeDeletions > 0 && (!alone || !f.External):
		return unsupportedf(f.url, "holds range deletions, which only a database can apply; give the whole checkpoint")
	}
	var usesBlobs bool
	if f.FirstKey, f.LastKey, err = source.Bounds(); err == nil && !f.External {
		usesBlobs, err = source.UsesBlobs()
	}
	switch {
	case err != nil:
		return fromRocksDB(f.url, nil, err)
	case usesBlobs:
		return unsupportedf(f.url, "keeps values in blob files, which only a database can find; give the whole checkpoint")
	}
	return nil
}

// filesOf picks the files of one column family. Their keys may interleave, as
// when a job partitions by hash, unless one might delete keys of another.
func filesOf(columnFamily string, files []flatFile) ([]*pb.SnapshotFile, error) {
	var picked []*pb.SnapshotFile
	var furthest, furthestDeleting *flatFile // Of the files so far, those with the greatest last key.
	for i := range files {
		file := &files[i]
		if file.columnFamily() != columnFamily || file.Entries == 0 {
			continue
		}
		switch {
		case file.startsWithin(furthestDeleting):
			return nil, errOverlap(furthestDeleting, file)
		case file.Deletions > 0 && file.startsWithin(furthest):
			return nil, errOverlap(file, furthest)
		}
		if furthest == nil || bytes.Compare(file.LastKey, furthest.LastKey) > 0 {
			furthest = file
		}
		if file.Deletions > 0 {
			furthestDeleting = file
		}
		picked = append(picked, file.SnapshotFile)
	}
	return picked, nil
}

func (f *flatFile) startsWithin(earlier *flatFile) bool {
	return earlier != nil && bytes.Compare(f.FirstKey, earlier.LastKey) <= 0
}

func errOverlap(deleting, other *flatFile) error {
	return unsupportedf(deleting.url, "holds deletions and overlaps %s, and without a MANIFEST nothing says which is newer; give the whole checkpoint", other.url)
}
