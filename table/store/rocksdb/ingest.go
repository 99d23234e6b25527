package rocksdb

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/table/store"
)

// ingest writes one SST file for each Stage call, and hands RocksDB all of them in one call. The
// change messages wait in a spool file, since their offsets are known only under the write lock.
type ingest struct {
	store *Store
	// reopened is the store's count at the first round. What is staged may be out of date once that has grown.
	reopened uint64

	// Stage holds phase for reading; the other methods hold it for writing.
	phase  sync.RWMutex
	round  int
	frozen bool // the write lock is held
	done   bool

	mu      sync.Mutex
	files   []stagedFile
	spool   *os.File // of blocks, each after its big-endian length
	changes uint64   // in the spool
}

type stagedFile struct {
	path     string
	round    int
	firstKey []byte
}

// Ingest implements store.Ingester.
func (s *Store) Ingest(ctx context.Context) (store.Ingest, error) {
	if err := s.acquire(ctx, s.ingesting); err != nil {
		return nil, err
	}
	in := &ingest{store: s}
	err := os.MkdirAll(s.stagingDir(), 0o750)
	if err == nil {
		in.spool, err = os.Create(filepath.Join(s.stagingDir(), "changes"))
	}
	if err != nil {
		s.ingesting.release()
		return nil, err
	}
	if _, err := in.NextRound(ctx, false); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *ingest) Stage(ctx context.Context, updates []store.Update) error {
	in.phase.RLock()
	defer in.phase.RUnlock()
	if in.done {
		return store.ErrClosed
	}
	if err := ctx.Err(); err != nil || !slices.ContainsFunc(updates, func(u store.Update) bool { return len(u.Cells) > 0 }) {
		return err
	}
	var spooled []byte
	var changes uint64
	path, err := in.writeFile(formatFor(updates), func(put putFunc) error {
		var key []byte
		var builder blockBuilder
		for i := range updates {
			for _, cell := range updates[i].Cells {
				key = appendCellKey(key[:0], updates[i].Key, cell.Family)
				if err := put(key, cell.Value); err != nil {
					return err
				}
			}
			if builder.add(&updates[i]); builder.full() || (i == len(updates)-1 && builder.count > 0) {
				changes += builder.count
				block := builder.finish(time.Time{})
				spooled = append(binary.BigEndian.AppendUint32(spooled, uint32(len(block))), block...)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.files = append(in.files, stagedFile{path, in.round, bytes.Clone(updates[0].Key)})
	in.changes += changes
	_, err = in.spool.Write(spooled)
	return err
}

// ingestBatchBytes spreads the cost of a call into C over many cells, and stays in the processor's cache.
const ingestBatchBytes = 64 << 10

// Both formats have the blocks of databaseOptions.
var (
	compressedFormat = rocks.Format{BlockBytes: 8 << 10, Acceleration: 4}
	plainFormat      = rocks.Format{BlockBytes: 8 << 10}
)

// formatFor compresses the cells only if a sample of them shrinks by two fifths. Prose would shrink by
// a quarter, at a cost to the load, to each build and to each look-up.
func formatFor(updates []store.Update) rocks.Format {
	const places, bytesPerPlace = 8, 1 << 10
	var sample []byte
	for place := range places {
		end := len(sample) + bytesPerPlace
		for i := place * len(updates) / places; i < (place+1)*len(updates)/places && len(sample) < end; i++ {
			for _, cell := range updates[i].Cells {
				sample = append(sample, cell.Value[:min(len(cell.Value), plainFormat.BlockBytes)]...)
			}
		}
	}
	if size := s2.EstimateBlockSize(sample); size < 0 || 5*size > 3*len(sample) {
		return plainFormat
	}
	return compressedFormat
}

// putFunc adds a pair to an SST file, or a deletion if the value is empty.
type putFunc func(key, value []byte) error

func (in *ingest) writeFile(format rocks.Format, fill func(putFunc) error) (path string, err error) {
	err = in.store.use(func() error {
		file, err := os.CreateTemp(in.store.stagingDir(), "*.sst")
		if err != nil {
			return err
		}
		path = file.Name()
		if err := errors.Join(file.Chmod(0o640), file.Close()); err != nil {
			return err
		}
		return rocks.WriteFile(path, format, func(write func(rocks.Batch) error) error {
			batch := make(rocks.Batch, 0, 2*ingestBatchBytes)
			err := fill(func(key, value []byte) error {
				if batch.Add(key, value); len(batch) < ingestBatchBytes {
					return nil
				}
				full := batch
				batch = batch[:0]
				return write(full)
			})
			if err != nil {
				return err
			}
			return write(batch)
		})
	})
	return path, err
}

func (in *ingest) NextRound(ctx context.Context, last bool) ([][]byte, error) {
	in.phase.Lock()
	defer in.phase.Unlock()
	if in.done || in.frozen {
		return nil, store.ErrClosed
	}
	s := in.store
	if err := s.beginWrite(ctx); err != nil {
		return nil, err
	}
	if in.round == 0 {
		in.reopened = s.reopened.Load()
	}
	if in.reopened != s.reopened.Load() {
		s.writeLock.release()
		return nil, errReopened
	}
	written := s.written
	s.written = map[string]bool{}
	if in.frozen = last; !last {
		s.writeLock.release()
	}
	in.round++
	keys := make([][]byte, 0, len(written))
	for key := range written {
		keys = append(keys, []byte(key))
	}
	slices.SortFunc(keys, bytes.Compare)
	if last || len(keys) == 0 {
		return keys, nil
	}
	// Ingesting flushes the memtable while writers wait, so keep it small.
	return keys, s.use(func() error {
		options := grocksdb.NewDefaultFlushOptions()
		defer options.Destroy()
		if err := s.db.Flush(options); err != nil {
			return s.fail(err)
		}
		return nil
	})
}

func (in *ingest) Commit(_ context.Context, marks map[string][]byte) error {
	in.phase.Lock()
	defer in.phase.Unlock()
	if in.done || !in.frozen {
		return errors.New("an ingest is committed once, in its last round")
	}
	defer in.thaw()
	s := in.store
	state := *s.log.Load()
	state.end += in.changes
	logFile, err := in.writeFile(compressedFormat, func(put putFunc) error { return in.putLog(put, state.end, marks) })
	if err != nil {
		return err
	}
	// Where files overlap, RocksDB lets the later one win.
	slices.SortFunc(in.files, func(a, b stagedFile) int {
		return cmp.Or(cmp.Compare(a.round, b.round), bytes.Compare(a.firstKey, b.firstKey))
	})
	var paths []string
	for _, file := range in.files {
		paths = append(paths, file.path)
	}
	return s.use(func() error {
		options := grocksdb.NewDefaultIngestExternalFileOptions()
		defer options.Destroy()
		options.SetMoveFiles(true)
		if err := s.db.IngestExternalFile(append(paths, logFile), options); err != nil {
			return s.fail(err)
		}
		s.countWriteOfAnyRow()
		s.ingested.Store(true)
		s.publish(state)
		return nil
	})
}

// putLog writes the new end of the log, the spooled blocks and the marks, which is key order.
func (in *ingest) putLog(put putFunc, end uint64, marks map[string][]byte) error {
	if err := put([]byte(endKey), encodeNumber(end)); err != nil {
		return err
	}
	if _, err := in.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	spool, now := bufio.NewReaderSize(in.spool, 256<<10), time.Now()
	var block []byte
	for offset := end - in.changes; offset < end; {
		var size uint32
		if err := binary.Read(spool, binary.BigEndian, &size); err != nil {
			return err
		}
		block = slices.Grow(block[:0], int(size))[:size]
		if _, err := io.ReadFull(spool, block); err != nil {
			return err
		}
		offset += blockCount(block)
		setBlockTime(block, now)
		if err := put(logKey(offset), block); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(marks)) {
		if err := put([]byte(markPrefix+name), marks[name]); err != nil {
			return err
		}
	}
	return nil
}

// thaw ends the last round and lets the other writers go on.
func (in *ingest) thaw() {
	in.done, in.frozen = true, false
	in.store.written = nil
	in.store.writeLock.release()
}

func (in *ingest) Close() error {
	in.phase.Lock()
	defer in.phase.Unlock()
	if in.spool == nil {
		return nil
	}
	s := in.store
	if !in.done && (in.frozen || s.acquire(context.Background(), s.writeLock) == nil) {
		in.thaw()
	}
	defer s.ingesting.release()
	err := in.spool.Close()
	in.done, in.spool = true, nil
	// Once the store is closed, the folder may be its next owner's.
	if removeErr := s.whileOwned(func() error { return os.RemoveAll(s.stagingDir()) }); !errors.Is(removeErr, store.ErrClosed) {
		err = errors.Join(err, removeErr)
	}
	return err
}
