package sstio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio/internal/rocks"
)

const (
	// fileBytes is a quarter of a range, so a worker fetches little that it does not read.
	fileBytes = 16 << 20
	// concurrentFiles keeps a core busy while other files are being synced or uploaded.
	concurrentFiles = 3
)

// A fileWriter turns full batches into SST files in the background.
type fileWriter struct {
	batch      rocks.Batch // Being filled.
	lastKey    []byte      // In the batch.
	batchBytes int

	ctx    context.Context
	group  *errgroup.Group
	folder blob.Folder
	id     string
	files  []*pb.SnapshotFile
	spare  chan rocks.Batch
}

func newFileWriter(ctx context.Context, folder blob.Folder, id string) *fileWriter {
	w := &fileWriter{batchBytes: fileBytes, folder: folder, id: id, spare: make(chan rocks.Batch, concurrentFiles+1)}
	w.batch = w.newBatch()
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(concurrentFiles)
	return w
}

// newBatch has room for the row that fills it to run over.
func (w *fileWriter) newBatch() rocks.Batch {
	return make(rocks.Batch, 0, w.batchBytes+w.batchBytes/16)
}

// flush hands the batch over and starts another.
func (w *fileWriter) flush() error {
	w.startFile()
	select {
	case w.batch = <-w.spare:
	default:
		w.batch = w.newBatch()
	}
	return context.Cause(w.ctx)
}

func (w *fileWriter) startFile() {
	full := w.batch
	firstKey, _, _ := full.First()
	file := &pb.SnapshotFile{Name: exportedFileName(w.id, len(w.files)), FirstKey: bytes.Clone(firstKey), LastKey: bytes.Clone(w.lastKey)}
	w.files = append(w.files, file)
	w.group.Go(func() error {
		defer func() { w.spare <- full[:0] }()
		err := w.folder.Stage(w.ctx, file.Name, func(path string) (err error) {
			// Compression pays only across a network: locally, plain blocks are faster to write and to read.
			if err = full.WriteFile(path, blob.IsRemote(w.folder.URL())); err == nil {
				file.Size, file.Crc32C, err = checksumFile(path)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("writing %s: %w", blob.Join(w.folder.URL(), file.Name), err)
		}
		return nil
	})
}

func (w *fileWriter) finish() ([]*pb.SnapshotFile, error) {
	if len(w.batch) > 0 {
		w.startFile()
	}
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
