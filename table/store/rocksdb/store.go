// Package rocksdb is the embedded store: one RocksDB database, owned by one process at a time.
//
// Everything lives in the default column family, because RocksDB's C interface can ingest files
// into only one column family at once, and a load commits cells and change messages together.
//
//	ROW ':' FAMILY        a cell
//	0xFF "end"            big-endian offset after the newest change
//	0xFF "first"          big-endian offset of the oldest change that is kept
//	0xFF "format"         big-endian format version
//	0xFF "id"             the store's id
//	0xFF "log/" OFFSET    a block of change messages that ends at the big-endian OFFSET
//	0xFF "mark/" NAME     a mark
package rocksdb

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/table/store"
)

const formatVersion = 1

const (
	systemPrefix = "\xff"
	endKey       = systemPrefix + "end"
	firstKey     = systemPrefix + "first"
	formatKey    = systemPrefix + "format"
	idKey        = systemPrefix + "id"
	logPrefix    = systemPrefix + "log/"
	markPrefix   = systemPrefix + "mark/"
)

// Short commands leave their writes in the write-ahead log (avoid_flush_during_recovery), since a
// table file for each would soon force a compaction. See Store.settle. That log may end in a torn
// write, but other damage to it is an error: by default RocksDB would drop the writes after it.
// Table files go to disk as they grow (bytes_per_sync), so that a commit's sync never queues behind a whole one.
// LZ4 is as hasty as in a load (compression_opts), since it is most of what a compaction costs.
const databaseOptions = "compression=kLZ4Compression;compression_opts.level=-4;" +
	"avoid_flush_during_recovery=true;wal_recovery_mode=kTolerateCorruptedTailRecords;" +
	"write_buffer_size=64M;max_background_jobs=2;bytes_per_sync=1M;" +
	"max_open_files=512;max_file_opening_threads=2;keep_log_file_num=2;info_log_level=WARN_LEVEL;" +
	"stats_dump_period_sec=0;stats_persist_period_sec=0;allow_fallocate=false;" +
	"block_based_table_factory.block_size=8K;block_based_table_factory.block_cache=8M"

// ErrLocked is returned by Open while another process, or another Store, owns the database.
var ErrLocked = errors.New("the table is in use by another process")

// Store implements store.Store and store.Ingester.
type Store struct {
	dir     string
	id      string
	owner   *flock.Flock
	db      *grocksdb.DB // nil after a failed attempt to open it again
	options *grocksdb.Options
	durable *grocksdb.WriteOptions

	// Calls into RocksDB hold alive for reading, so that Close and reopen cannot free it under them.
	alive     sync.RWMutex
	closed    chan struct{}
	closeOnce sync.Once
	views     sync.Map // of the open *view, for Close to release

	recent    *recentRows
	requests  chan *writeRequest
	writeLock semaphore
	ingesting semaphore
	ingested  atomic.Bool
	log       atomic.Pointer[logState]
	commits   atomic.Uint64         // the number of visible commits, which is the stamp of a read
	fault     atomic.Pointer[error] // why writes are refused, or nil
	reopened  atomic.Uint64         // how often the database has been opened again

	// Guarded by writeLock.
	written    map[string]bool // during an ingest, the rows written in its current round
	nextReopen time.Time       // the database is not opened again before this
}

// Open opens the store in dir, and creates it if there is none.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	s := &Store{
		dir:       dir,
		owner:     flock.New(filepath.Join(dir, "lock")),
		closed:    make(chan struct{}),
		requests:  make(chan *writeRequest),
		writeLock: make(semaphore, 1),
		ingesting: make(semaphore, 1),
		recent:    newRecentRows(),
	}
	s.log.Store(&logState{replaced: make(chan struct{})})
	locked, err := s.owner.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrLocked
	}
	if err := s.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the table in %s: %w", dir, err), s.release())
	}
	go s.commitLoop()
	go s.keepRecovering()
	go s.keepTrimmingMemory()
	return s, nil
}

func (s *Store) open() error {
	if err := os.RemoveAll(s.stagingDir()); err != nil {
		return err
	}
	options, err := grocksdb.GetOptionsFromString(rowPrefix(), databaseOptions+";"+filterOptions)
	if err != nil {
		return err
	}
	s.options = options
	s.durable = grocksdb.NewDefaultWriteOptions()
	s.durable.SetSync(true)
	// RocksDB would take a database that has lost its CURRENT file for a new one, and empty it.
	s.options.SetCreateIfMissing(s.countFiles(".sst")+s.countFiles(".log") == 0)
	return s.openDatabase()
}

func (s *Store) openDatabase() (err error) {
	if s.db, err = grocksdb.OpenDb(s.options, s.databaseDir()); err != nil {
		return err
	}
	header := map[string][]byte{}
	err = s.iterate(nil, []byte(logPrefix), func(c *cursor) error {
		for c.seek([]byte(systemPrefix)); c.key != nil; c.next() {
			header[string(c.key)] = bytes.Clone(c.value())
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(header) == 0 {
		if header, err = s.create(); err != nil {
			return err
		}
	}
	return s.adopt(header)
}

func (s *Store) create() (map[string][]byte, error) {
	header := map[string][]byte{
		formatKey: encodeNumber(formatVersion),
		idKey:     []byte(strings.ToLower(rand.Text()[:16])),
		firstKey:  encodeNumber(0),
		endKey:    encodeNumber(0),
	}
	batch := grocksdb.NewWriteBatch()
	defer batch.Destroy()
	for key, value := range header {
		batch.Put([]byte(key), value)
	}
	return header, s.db.Write(s.durable, batch)
}

func (s *Store) adopt(header map[string][]byte) error {
	var numbers [3]uint64
	for i, key := range []string{formatKey, firstKey, endKey} {
		if len(header[key]) != 8 {
			return fmt.Errorf("it is damaged: key %q is missing or malformed", key)
		}
		numbers[i] = binary.BigEndian.Uint64(header[key])
		if err := version.CheckFormat("it", int(numbers[0]), formatVersion); err != nil {
			return err
		}
	}
	if s.id == "" { // It never changes, and is read with no lock.
		s.id = string(header[idKey])
	}
	s.publish(logState{first: numbers[1], end: numbers[2]})
	return nil
}

func encodeNumber(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func (s *Store) databaseDir() string { return filepath.Join(s.dir, "db") }
func (s *Store) stagingDir() string  { return filepath.Join(s.dir, "staging") }

func (s *Store) countFiles(extension string) (count int) {
	files, _ := os.ReadDir(s.databaseDir()) // RocksDB reports a folder that it cannot read
	for _, file := range files {
		if filepath.Ext(file.Name()) == extension {
			count++
		}
	}
	return count
}

// whileOwned runs call unless the store is closed, and keeps it open meanwhile. Calls must not nest.
func (s *Store) whileOwned(call func() error) error {
	s.alive.RLock()
	defer s.alive.RUnlock()
	select {
	case <-s.closed:
		return store.ErrClosed
	default:
		return call()
	}
}

// use is whileOwned for a call that needs the database.
func (s *Store) use(call func() error) error {
	return s.whileOwned(func() error {
		if s.db == nil {
			return s.Fault()
		}
		return call()
	})
}

// semaphore is a lock that a waiter can give up on.
type semaphore chan struct{}

func (s *Store) acquire(ctx context.Context, lock semaphore) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closed:
		return store.ErrClosed
	}
}

func (lock semaphore) release() { <-lock }

// Close waits for the calls in progress and gives up ownership.
func (s *Store) Close() (err error) {
	s.closeOnce.Do(func() {
		close(s.closed)
		s.alive.Lock()
		defer s.alive.Unlock()
		s.releaseViews(store.ErrClosed)
		if s.Fault() == nil {
			err = s.settle()
		}
		err = errors.Join(err, s.release())
	})
	return err
}

func (s *Store) releaseViews(cause error) {
	for open := range s.views.Range {
		if v, ok := open.(*view); ok {
			v.release(cause)
		}
	}
}

// settle keeps the next Open quick, and gives a store that is only ever opened by short commands
// the time to compact.
func (s *Store) settle() error {
	const maxReplayBytes, maxReplayFiles = 4 << 20, 32
	unflushed, _ := s.db.GetIntProperty("rocksdb.cur-size-all-mem-tables")
	if unflushed < maxReplayBytes && s.countFiles(".log") < maxReplayFiles && !s.ingested.Load() {
		return nil
	}
	wait := grocksdb.NewWaitForCompactOptions()
	defer wait.Destroy()
	wait.SetFlush(true)
	return s.db.WaitForCompact(wait)
}

func (s *Store) release() error {
	s.closeDatabase()
	if s.options != nil {
		s.durable.Destroy()
		s.options.Destroy()
	}
	return s.owner.Unlock()
}
