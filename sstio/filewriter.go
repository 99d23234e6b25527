package sstio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/schema/pb"
)

// fileBytes is a quarter of a range, so a worker fetches little that it does not read.
const fileBytes = 16 << 20

// A fileWriter turns batches into SST files in the background. It is safe for concurrent use.
type fileWriter struct {
	batchBytes int
	format     rocks.Format

	ctx    context.Context
	group  *errgroup.Group
	folder blob.Folder
	id     string
	spare  sync.Pool // Of *rocks.Batch.

	mutex sync.Mutex
	files []*pb.SnapshotFile
}

func newFileWriter(ctx context.Context, folder blob.Folder, id string) *fileWriter {
	w := &fileWriter{batchBytes: fileBytes, format: rocks.Format{BlockBytes: 64 << 10}, folder: folder, id: id} // Large blocks suit scans.
	// Compression pays only across a network: locally, plain blocks are faster to write and to read.
	if blob.IsRemote(folder.URL()) {
		w.format.Acceleration = 1
	}
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(runtime.GOMAXPROCS(0) + 1) // The cores stay busy while a file is being synced or uploaded.
	return w
}

// newBatch has room for the row that fills it to run over.
func (w *fileWriter) newBatch() rocks.Batch {
	if spare, ok := w.spare.Get().(*rocks.Batch); ok {
		return (*spare)[:0]
	}
	return make(rocks.Batch, 0, w.batchBytes+w.batchBytes/16)
}

// start takes a batch that is not empty, and returns the error of any earlier file.
func (w *fileWriter) start(full rocks.Batch, lastKey []byte) error {
	firstKey, _, _ := full.First()
	w.mutex.Lock()
	file := &pb.SnapshotFile{Name: exportedFileName(w.id, len(w.files)), FirstKey: bytes.Clone(firstKey), LastKey: bytes.Clone(lastKey)}
	w.files = append(w.files, file)
	w.mutex.Unlock()
	w.group.Go(func() error {
		defer w.spare.Put(&full)
		err := w.folder.Stage(w.ctx, file.Name, func(path string) (err error) {
			if err = rocks.WriteFile(path, w.format, func(write func(rocks.Batch) error) error { return write(full) }); err == nil {
				file.Size, file.Crc32C, err = checksumFile(path)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("writing %s: %w", blob.Join(w.folder.URL(), file.Name), err)
		}
		return nil
	})
	return context.Cause(w.ctx)
}

func (w *fileWriter) finish() ([]*pb.SnapshotFile, error) {
	slices.SortFunc(w.files, byFirstKey)
	return w.files, w.group.Wait()
}

func (w *fileWriter) discard() (err error) {
	_ = w.group.Wait() // Add or Commit has reported any error.
	for _, file := range w.files {
		err = errors.Join(err, w.folder.Delete(context.WithoutCancel(w.ctx), file.Name))
	}
	w.files = nil
	return err
}

func checksumFile(path string) (size int64, checksum uint32, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	hash := crc32.New(castagnoli)
	size, err = io.Copy(hash, file)
	return size, hash.Sum32(), err
}
