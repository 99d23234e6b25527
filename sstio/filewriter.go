package sstio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"os"

	"github.com/linxGnu/grocksdb"
	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	// fileBytes is a quarter of a range, so a worker fetches little that it does not read.
	fileBytes = 16 << 20
	// concurrentFiles keeps a core busy while other files are being synced or uploaded.
	concurrentFiles = 3
	// blockBytes suits scans: few reads, each of which fits the L2 cache.
	blockBytes = 128 << 10
	// sstFormat is the oldest whose footer has a checksum. RocksDB has read it since 8.6.
	sstFormat = 6
)

// A chunk is the pairs of one file, each as two little-endian uint32 sizes, the key and the value.
type chunk []byte

const chunkHeaderBytes = 8

// add returns its copy of value.
func (c *chunk) add(key, value []byte) []byte {
	sized := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(*c, uint32(len(key))), uint32(len(value)))
	*c = append(append(sized, key...), value...)
	return (*c)[len(*c)-len(value):]
}

func (c chunk) pairs() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := c; len(rest) > 0; {
			keyEnd := chunkHeaderBytes + int(binary.LittleEndian.Uint32(rest))
			valueEnd := keyEnd + int(binary.LittleEndian.Uint32(rest[chunkHeaderBytes/2:]))
			if !yield(rest[chunkHeaderBytes:keyEnd], rest[keyEnd:valueEnd]) {
				return
			}
			rest = rest[valueEnd:]
		}
	}
}

// A fileWriter turns full chunks into SST files in the background.
type fileWriter struct {
	chunk      chunk // Being filled.
	chunkBytes int

	ctx    context.Context
	group  *errgroup.Group
	folder blob.Folder
	id     string
	files  []*pb.SnapshotFile
	spare  chan chunk
}

func newFileWriter(ctx context.Context, folder blob.Folder, id string) *fileWriter {
	w := &fileWriter{chunkBytes: fileBytes, folder: folder, id: id, spare: make(chan chunk, concurrentFiles+1)}
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(concurrentFiles)
	return w
}

// flush hands the chunk over and starts another.
func (w *fileWriter) flush() error {
	w.startFile()
	select {
	case w.chunk = <-w.spare:
	default:
		w.chunk = make(chunk, 0, w.chunkBytes+w.chunkBytes/16) // The row that fills it runs over.
	}
	return context.Cause(w.ctx)
}

func (w *fileWriter) startFile() {
	full, file := w.chunk, &pb.SnapshotFile{Name: exportedFileName(w.id, len(w.files))}
	w.files = append(w.files, file)
	w.group.Go(func() error {
		defer func() { w.spare <- full[:0] }()
		err := w.folder.Stage(w.ctx, file.Name, func(path string) (err error) {
			if file.FirstKey, file.LastKey, err = writeSST(path, full, blob.IsRemote(w.folder.URL())); err == nil {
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
	if len(w.chunk) > 0 {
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

// writeSST compresses only what crosses a network: locally, plain blocks are faster to write and to read.
func writeSST(path string, pairs chunk, compress bool) (firstKey, lastKey []byte, err error) {
	blocks := grocksdb.NewDefaultBlockBasedTableOptions()
	defer blocks.Destroy()
	blocks.SetBlockSize(blockBytes)
	blocks.SetFormatVersion(sstFormat)
	blocks.SetNoBlockCache(true)
	options := grocksdb.NewDefaultOptions()
	defer options.Destroy()
	options.SetBlockBasedTableFactory(blocks)
	options.SetCompression(grocksdb.NoCompression)
	if compress {
		options.SetCompression(grocksdb.LZ4Compression)
	}
	environment := grocksdb.NewDefaultEnvOptions()
	defer environment.Destroy()
	writer := grocksdb.NewSSTFileWriter(environment, options)
	defer writer.Destroy()
	if err := writer.Open(path); err != nil {
		return nil, nil, err
	}
	for key, value := range pairs.pairs() {
		if err := writer.Put(key, value); err != nil {
			return nil, nil, err
		}
		if lastKey = key; firstKey == nil {
			firstKey = key
		}
	}
	return bytes.Clone(firstKey), bytes.Clone(lastKey), writer.Finish()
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
