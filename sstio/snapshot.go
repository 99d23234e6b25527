// Package sstio reads and writes snapshots: a table's cells in sorted RocksDB files.
//
// [Open] accepts an export made by [Writer], SST files that someone else wrote,
// or a RocksDB checkpoint, and never writes to any of them. [Snapshot.Plan] cuts
// the rows into ranges, which can be sent to other machines and read there.
// Package sstbeam does that in a Beam pipeline.
package sstio

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/pb"
)

// Kind says how a snapshot is stored.
type Kind string

// The kinds of snapshot. Files and Checkpoint are foreign: their cell metadata is opaque.
const (
	Export     Kind = "export"     // SST files and a Winnow manifest.
	Files      Kind = "files"      // One SST file, or a folder of them.
	Checkpoint Kind = "checkpoint" // A RocksDB database folder.
	Capture    Kind = "capture"    // The files of a table's own store. See NewCapture.
)

func (k Kind) foreign() bool { return k != Export && k != Capture }

// A Snapshot is a list of files. It holds nothing open.
type Snapshot struct {
	// URL is absolute.
	URL  string
	Kind Kind
	// ID is random for an export, and otherwise a hash of the files' names, sizes and times.
	ID string
	// Table names the table of an export.
	Table string
	// Time is when an export was taken, and otherwise when the newest file was written.
	Time time.Time
	// Position is where an export stands in its table's change log.
	Position []byte

	folder   blob.Folder
	files    []*pb.SnapshotFile
	manifest *pb.SnapshotManifest // Nil unless it is an export.
}

// Open finds the snapshot at a path or URL, which names a folder or a single SST file.
func Open(ctx context.Context, url string) (*Snapshot, error) {
	if isFile(url) {
		return openFile(ctx, url)
	}
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	// The manifest is written last, so it must be read before the folder is listed.
	manifest, manifestErr := folder.ReadFile(ctx, ManifestName)
	if manifestErr != nil && !errors.Is(manifestErr, fs.ErrNotExist) {
		return nil, manifestErr
	}
	listing, err := folder.List(ctx, "")
	switch {
	case err != nil:
		return nil, err
	case manifestErr == nil:
		return openExport(folder, manifest, listing)
	case slices.ContainsFunc(listing, func(f blob.File) bool { return f.Name == "CURRENT" }):
		if !blob.IsRemote(url) && isOpenDatabase(folder.URL()) {
			return nil, fmt.Errorf("%s is a database that a program has open, so its rows may change while they are read: "+
				"have that program take a checkpoint, or stop it", folder.URL())
		}
		return foreignSnapshot(folder, Checkpoint, slices.DeleteFunc(listing, func(f blob.File) bool { return !databaseFile.MatchString(f.Name) })), nil
	}
	return openFlatFolder(folder, listing)
}

func isFile(url string) bool {
	if blob.IsRemote(url) {
		return isSSTName(url)
	}
	info, err := os.Stat(strings.TrimPrefix(url, "file://"))
	return err == nil && !info.IsDir()
}

func isSSTName(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".sst" || extension == ".ldb"
}

func openFile(ctx context.Context, url string) (*Snapshot, error) {
	dir, name := path.Split(url)
	folder, err := blob.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	file, err := folder.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	s := foreignSnapshot(folder, Files, []blob.File{file})
	s.URL = blob.Join(folder.URL(), name)
	return s, nil
}

func openExport(folder blob.Folder, data []byte, listing []blob.File) (*Snapshot, error) {
	manifest, err := decodeManifest(blob.Join(folder.URL(), ManifestName), data)
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(listing))
	for _, file := range listing {
		sizes[file.Name] = file.Size
	}
	for _, file := range manifest.Files {
		size, found := sizes[file.Name]
		if err := checkSize(folder, file, size, found); err != nil {
			return nil, err
		}
	}
	return exportedSnapshot(folder, manifest), nil
}

func checkSize(folder blob.Folder, file *pb.SnapshotFile, size int64, found bool) error {
	switch url := blob.Join(folder.URL(), file.Name); {
	case !found:
		return &CorruptError{File: url, Key: file.FirstKey, Err: errors.New("the file is missing")}
	case size != file.Size:
		return &CorruptError{File: url, Key: file.FirstKey, Err: fmt.Errorf("the file has %d bytes instead of %d", size, file.Size)}
	}
	return nil
}

func exportedSnapshot(folder blob.Folder, manifest *pb.SnapshotManifest) *Snapshot {
	return &Snapshot{
		URL: folder.URL(), Kind: Export, ID: manifest.Id, Table: manifest.Table.GetName(),
		Time: time.Unix(0, manifest.TimeUnixNano).UTC(), Position: manifest.Position,
		folder: folder, files: manifest.Files, manifest: manifest,
	}
}

func foreignSnapshot(folder blob.Folder, kind Kind, files []blob.File) *Snapshot {
	s := &Snapshot{URL: folder.URL(), Kind: kind, folder: folder}
	var identity []byte
	for _, file := range files {
		s.files = append(s.files, &pb.SnapshotFile{Name: file.Name, Size: file.Size})
		identity = fmt.Appendf(identity, "%q %d %d\n", file.Name, file.Size, file.Modified.UnixNano())
		if file.Modified.After(s.Time) {
			s.Time = file.Modified.UTC()
		}
	}
	s.ID = fmt.Sprintf("%.8x", sha256.Sum256(identity))
	return s
}

// Rows returns the number of rows in an export. A foreign snapshot's are known only from its plan.
func (s *Snapshot) Rows() (rows int64) {
	for _, r := range s.manifest.GetRanges() {
		rows += r.Rows
	}
	return rows
}

// FileCount returns the number of files that hold the snapshot's data.
func (s *Snapshot) FileCount() int { return len(s.files) }

// Size returns the bytes in the snapshot's files.
func (s *Snapshot) Size() (size int64) {
	for _, file := range s.files {
		size += file.Size
	}
	return size
}
