package sstio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// storeKeys starts the keys of a store that are not cells.
const storeKeys = "\xff"

// stretchBytes is about how much of a capture's files one survey reads.
const stretchBytes = 16 << 20

// A StoreFile is an SST file of a table's embedded store. Its bounds are inclusive.
type StoreFile struct {
	Path              string
	Size              int64
	FirstKey, LastKey []byte
}

// NewCapture makes a snapshot of a store's own files, without reading a row: it links them into an empty folder, or copies them where
// it cannot. Of files that have the same key, the earlier in the list is the newer. The files still hold deleted rows, and
// the folder has no manifest, so a capture serves one job and cannot be opened again.
func NewCapture(ctx context.Context, url string, table *schema.Table, origin Origin, files []StoreFile, task progress.Task) (*Snapshot, error) {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	s := exportedSnapshot(folder, newManifest(table, origin))
	s.Kind, s.manifest = Capture, nil
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(concurrentUploads)
	for _, file := range files {
		if string(file.FirstKey) >= storeKeys {
			continue
		}
		name := exportedFileName(s.ID, len(s.files))
		s.files = append(s.files, &pb.SnapshotFile{Name: name, Size: file.Size, FirstKey: file.FirstKey, LastKey: file.LastKey})
		group.Go(func() error {
			defer task.Add(file.Size)
			return linkOrCopy(running, file.Path, folder, name)
		})
	}
	return s, group.Wait()
}

const concurrentUploads = 8

func linkOrCopy(ctx context.Context, path string, folder blob.Folder, name string) error {
	if err := ctx.Err(); err != nil || !blob.IsRemote(folder.URL()) && os.Link(path, filepath.Join(folder.URL(), name)) == nil {
		return err
	}
	return folder.Write(ctx, name, func(out io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, file)
		return errors.Join(err, file.Close())
	})
}

// A Stretch is a part of a capture that any process can survey. It travels as JSON.
type Stretch struct {
	FolderURL string
	Files     []*pb.SnapshotFile
	// From and To bound its keys, and To is not among them.
	From, To []byte
}

// Stretches divides a capture, so that the pass over its rows which [Snapshot.Plan] needs can be shared out. Survey
// each, and give the results to [SavePlan]. Other kinds of snapshot have no stretches.
func (s *Snapshot) Stretches(table *schema.Table) (stretches []Stretch) {
	if s.Kind != Capture || len(s.files) == 0 {
		return nil
	}
	var from []byte
	endAt := func(to []byte) {
		files := keyspace{kind: Capture, files: s.files}.within(rocks.Span{Lower: from, Upper: to}).files
		stretches, from = append(stretches, Stretch{FolderURL: s.URL, Files: files, From: from, To: to}), to
	}
	var size int64
	for _, file := range slices.SortedFunc(slices.Values(s.files), byFirstKey) {
		if id, _, err := table.IDKind.SplitKey(file.FirstKey); err == nil && size >= stretchBytes {
			endAt(table.IDKind.AppendKey(nil, id, schema.TombstoneFamily))
			size = 0
		}
		size += file.Size
	}
	endAt([]byte(storeKeys))
	return stretches
}

func byFirstKey(a, b *pb.SnapshotFile) int { return bytes.Compare(a.FirstKey, b.FirstKey) }

// Survey reads the stretch's rows and sums them up, in a few pieces for each range.
func (s Stretch) Survey(ctx context.Context, table *schema.Table) ([]*pb.SnapshotRange, error) {
	folder, err := blob.Open(ctx, s.FolderURL)
	if err != nil {
		return nil, err
	}
	reader := &rowReader{table: table, space: keyspace{folder: folder, kind: Capture, files: s.Files}, families: newFamilyNames(), keepAll: true}
	return reader.survey(ctx, []rocks.Span{{Lower: s.From, Upper: s.To}})
}

// SavePlan works out a capture's ranges from the pieces of all its stretches, in any order, and leaves them in its folder.
func SavePlan(ctx context.Context, url string, table *schema.Table, pieces []*pb.SnapshotRange) error {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return err
	}
	plan := newManifest(table, Origin{})
	plan.Ranges = budgetOf(table).plan(slices.SortedFunc(slices.Values(pieces), byFirstID))
	data, err := encodeManifest(plan)
	if err != nil {
		return err
	}
	return blob.WriteFile(ctx, folder, planName, data)
}

func byFirstID(a, b *pb.SnapshotRange) int { return bytes.Compare(a.FirstId, b.FirstId) }

// savedPlan returns the manifest that has the snapshot's ranges, or nil if it is foreign.
func (s *Snapshot) savedPlan(ctx context.Context) (*pb.SnapshotManifest, error) {
	if s.Kind != Capture || len(s.files) == 0 {
		return s.manifest, nil
	}
	data, err := s.folder.ReadFile(ctx, planName)
	if err != nil {
		return nil, fmt.Errorf("the job ended without planning the ranges; it may have been cancelled: %w", err)
	}
	return decodeManifest(blob.Join(s.URL, planName), data)
}
