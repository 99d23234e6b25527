package sstio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Origin says which state of a table an export holds.
type Origin struct {
	// Position is the place in the table's change log at which deltas start.
	Position []byte
	// Time orders exports. The zero value means now.
	Time time.Time
}

// A Writer exports a snapshot. Until Commit, readers of the folder see the
// snapshot that was there before. Only NewPart is safe for concurrent use.
type Writer struct {
	ctx      context.Context
	table    *schema.Table
	folder   blob.Folder
	manifest *pb.SnapshotManifest
	files    *fileWriter

	replaced     []byte // The manifest that was there at the start.
	replacedRows int64
	obsolete     []string // The files of earlier exports, finished or not.
	// keepFiles is set once the manifest may have been written.
	keepFiles bool

	own   *Part // Takes what Add is given.
	mutex sync.Mutex
	parts []*Part
}

// NewWriter starts an export to a folder that is new, empty or holds an earlier export of the table.
func NewWriter(ctx context.Context, url string, table *schema.Table, origin Origin) (*Writer, error) {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	w := &Writer{ctx: ctx, table: table, folder: folder, manifest: newManifest(table, origin)}
	if err := w.surveyFolder(); err != nil {
		return nil, err
	}
	w.files = newFileWriter(ctx, folder, w.manifest.Id)
	w.own = w.NewPart()
	return w, nil
}

// IsExportFile reports whether an export or a capture, finished or not, writes a file of this name in its folder.
func IsExportFile(name string) bool {
	return name == ManifestName || name == planName || exportedName.MatchString(name) || strings.HasPrefix(name, blob.TemporaryPrefix)
}

// surveyFolder notes what Commit will replace. The files of an export that is
// still running may be among it: of the two, only the first to commit succeeds.
func (w *Writer) surveyFolder() (err error) {
	if w.replaced, err = w.folder.ReadFile(w.ctx, ManifestName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Exporting again is how a damaged manifest is put right.
	if manifest, err := decodeManifest(w.folder.URL(), w.replaced); err == nil {
		earlier := exportedSnapshot(w.folder, manifest)
		w.replacedRows = earlier.Rows()
		if earlier.Table != w.table.Name {
			return fmt.Errorf("%s holds a snapshot of table %s, which one of table %s would replace; give each table a folder of its own",
				w.folder.URL(), earlier.Table, w.table.Name)
		}
	}
	listing, err := w.folder.List(w.ctx, "")
	for _, file := range listing {
		switch {
		case strings.Contains(file.Name, "/") || file.Name == ManifestName:
		case IsExportFile(file.Name):
			w.obsolete = append(w.obsolete, file.Name)
		case isSSTName(file.Name) || file.Name == "CURRENT":
			return fmt.Errorf("%s holds %s, which no export wrote; export to another folder", w.folder.URL(), file.Name)
		}
	}
	return err
}

// Add takes the next of the table's cells, in key order, and copies it. Deleted
// cells and rows are left out of the snapshot. After an error, Commit fails.
func (w *Writer) Add(key, value []byte) error { return w.own.Add(key, value) }

// Commit writes the manifest, and then removes the snapshot that it replaces. It
// fails if another export to the folder has committed since this one started.
func (w *Writer) Commit() (_ *Snapshot, err error) {
	defer func() { w.own.err = cmp.Or(err, errWriterClosed) }()
	var pieces []*pb.SnapshotRange
	for _, part := range w.parts {
		if err := part.Finish(); err != nil {
			return nil, err
		}
		pieces = append(pieces, part.surveyor.finish()...)
	}
	if w.manifest.Files, err = w.files.finish(); err != nil {
		return nil, err
	}
	slices.SortFunc(pieces, byFirstID)
	w.manifest.Ranges = w.own.surveyor.budget.plan(pieces)
	if err := w.writeManifest(); err != nil {
		return nil, err
	}
	for _, name := range w.obsolete {
		_ = w.folder.Delete(w.ctx, name) // Readers ignore it, and the next export tries again.
	}
	return exportedSnapshot(w.folder, w.manifest), nil
}

var errWriterClosed = errors.New("the snapshot writer is closed")

func (w *Writer) writeManifest() error {
	// The snapshot may be all that is left of a table whose state was lost.
	if len(w.manifest.Ranges) == 0 && w.replacedRows > 0 {
		return fmt.Errorf("table %s has no rows, so the snapshot of %d in %s stays; to replace it all the same, remove it first",
			w.table.Name, w.replacedRows, w.folder.URL())
	}
	data, err := encodeManifest(w.manifest)
	if err != nil {
		return err
	}
	return w.folder.Update(w.ctx, ManifestName, func(old []byte) ([]byte, error) {
		w.keepFiles = bytes.Equal(old, w.replaced) || bytes.Equal(old, data)
		if !w.keepFiles {
			return nil, fmt.Errorf("another export to %s finished first, and its snapshot stays", w.folder.URL())
		}
		return data, nil
	})
}

// Close removes the files of an export that was not committed.
func (w *Writer) Close() error {
	w.own.err = errWriterClosed
	if w.keepFiles {
		return nil
	}
	return w.files.discard()
}
