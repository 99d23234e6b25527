package sstio

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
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
// snapshot that was there before. It is not safe for concurrent use.
type Writer struct {
	ctx      context.Context
	table    *schema.Table
	folder   blob.Folder
	manifest *pb.SnapshotManifest
	files    *fileWriter
	planner  planner

	replaced     []byte // The manifest that was there at the start.
	replacedRows int64
	obsolete     []string // The files of earlier exports, finished or not.
	// keepFiles is set once the manifest may have been written.
	keepFiles bool
	err       error

	lastKey    []byte
	row        Row
	rowStart   int // In the current batch.
	rowLastKey []byte
	rowDeleted bool
}

// NewWriter starts an export to a folder that is new, empty or holds an earlier export of the table.
func NewWriter(ctx context.Context, url string, table *schema.Table, origin Origin) (*Writer, error) {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	if origin.Time.IsZero() {
		origin.Time = time.Now()
	}
	var id [8]byte
	_, _ = rand.Read(id[:]) // It cannot fail.
	budget := budgetOf(table)
	w := &Writer{
		ctx: ctx, table: table, folder: folder, planner: planner{budget: budget, families: newFamilyNames()},
		manifest: &pb.SnapshotManifest{
			FormatVersion: manifestFormat, Id: hex.EncodeToString(id[:]), Table: table.Spec,
			Position: bytes.Clone(origin.Position), TimeUnixNano: origin.Time.UnixNano(),
			MaxRangeRows: budget.rows, MaxRangeBytes: budget.bytes,
		},
	}
	if err := w.surveyFolder(); err != nil {
		return nil, err
	}
	w.files = newFileWriter(ctx, folder, w.manifest.Id)
	return w, nil
}

// IsExportFile reports whether an export, finished or not, writes a file of this name in its folder.
func IsExportFile(name string) bool {
	return name == ManifestName || exportedName.MatchString(name) || strings.HasPrefix(name, blob.TemporaryPrefix)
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
func (w *Writer) Add(key, value []byte) error {
	if w.err != nil {
		return w.err
	}
	if err := w.add(key, value); err != nil && w.err == nil {
		w.err = fmt.Errorf("table %s: at key %s: %w", w.table.Name, quoteKey(key), err)
	}
	return w.err
}

func (w *Writer) add(key, value []byte) error {
	if bytes.Compare(key, w.lastKey) <= 0 {
		return fmt.Errorf("out of order after key %s", quoteKey(w.lastKey))
	}
	w.lastKey = append(w.lastKey[:0], key...)
	id, family, err := w.table.IDKind.SplitKey(key)
	if err != nil {
		return err
	}
	if !bytes.Equal(id, w.row.ID) {
		w.finishRow()
		w.row.reset(id)
		if err := w.table.IDKind.Check(id); err != nil {
			return err
		}
	}
	meta, payload, err := schema.SplitCell(value)
	if err != nil {
		return err
	}
	deleted, err := schema.IsDeleted(meta)
	if string(family) == schema.TombstoneFamily {
		w.rowDeleted = deleted
		return err
	}
	if err != nil || deleted || w.rowDeleted {
		return err
	}
	number, derived, err := w.planner.families.lookUp(family)
	w.row.count(derived, payload)
	var stored []byte
	w.rowLastKey, stored = w.files.batch.Add(key, value)
	w.row.cells = append(w.row.cells, cell{number, stored[len(value)-len(payload):]})
	return err
}

func (w *Writer) finishRow() {
	if w.row.exists {
		w.planner.add(&w.row)
		w.files.lastKey = w.rowLastKey
	} else {
		w.files.batch = w.files.batch[:w.rowStart]
	}
	if len(w.files.batch) >= w.files.batchBytes {
		w.err = w.files.flush()
	}
	w.rowStart, w.rowDeleted = len(w.files.batch), false
}

// Commit writes the manifest, and then removes the snapshot that it replaces. It
// fails if another export to the folder has committed since this one started.
func (w *Writer) Commit() (*Snapshot, error) {
	if w.err == nil {
		w.finishRow()
	}
	if w.err == nil {
		w.manifest.Ranges = w.planner.finish()
		w.manifest.Files, w.err = w.files.finish()
	}
	if w.err == nil {
		w.err = w.writeManifest()
	}
	if w.err != nil {
		return nil, w.err
	}
	w.err = errWriterClosed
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
	w.err = errWriterClosed
	if w.keepFiles {
		return nil
	}
	return w.files.discard()
}
