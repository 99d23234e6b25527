package rocksdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/linxGnu/grocksdb"
)

// After one failed write, even in the background, RocksDB refuses all others until the database is
// opened again. The store does that by itself, once the disk takes writes. Until then it serves reads.

const (
	recoveryInterval = 500 * time.Millisecond
	// probeBytes is enough for the small files that opening a database writes.
	probeBytes = 256 << 10
	// reopenRest, times what reopening took, passes before the next one, since reads wait meanwhile.
	reopenRest = 10
)

// ErrUnwritable is the cause of a write that failed in the database, and of those that are refused until the
// store has recovered. The one that failed may turn out to have been committed.
var ErrUnwritable = errors.New("cannot be written")

var errReopened = errors.New("the table was opened again after a failure of its disk; run the command again")

// Fault returns why the store refuses writes for now, or nil.
func (s *Store) Fault() error {
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (s *Store) fail(cause error) error {
	fault := fmt.Errorf("the table in %s %w: %w", s.dir, ErrUnwritable, cause)
	s.fault.Store(&fault)
	return fault
}

// beginWrite takes the write lock, unless the store has a fault from which it cannot recover yet.
func (s *Store) beginWrite(ctx context.Context) error {
	if err := s.acquire(ctx, s.writeLock); err != nil {
		return err
	}
	if s.Fault() != nil && s.mayRecover() {
		s.reopen()
	}
	fault := s.Fault()
	if fault != nil {
		s.writeLock.release()
	}
	return fault
}

// keepRecovering keeps Fault true while nobody writes.
func (s *Store) keepRecovering() {
	ticks := time.NewTicker(recoveryInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
		case <-s.closed:
			return
		}
		if s.Fault() == nil && s.property("rocksdb.background-errors") == 0 {
			continue
		}
		if s.beginWrite(context.Background()) == nil {
			_ = s.use(s.writeNothing) // A failure becomes the fault.
			s.writeLock.release()
		}
	}
}

// writeNothing is the only way to learn whether an error in the background has stopped writes, and what it was.
func (s *Store) writeNothing() error {
	batch := grocksdb.NewWriteBatch()
	defer batch.Destroy()
	options := grocksdb.NewDefaultWriteOptions()
	defer options.Destroy()
	options.DisableWAL(true)
	if err := s.db.Write(options, batch); err != nil {
		return s.fail(err)
	}
	return nil
}

// property returns 0 while there is no database.
func (s *Store) property(name string) (value uint64) {
	_ = s.use(func() error {
		value, _ = s.db.GetIntProperty(name)
		return nil
	})
	return value
}

// mayRecover reports whether opening the database again is likely to work and to help.
func (s *Store) mayRecover() bool {
	if time.Now().Before(s.nextReopen) || strings.Contains(s.Fault().Error(), "Corruption: ") {
		return false
	}
	// Opening may have to flush what the write-ahead log holds.
	return s.hasRoomFor(s.property("rocksdb.cur-size-all-mem-tables")+probeBytes) && s.probe() == nil
}

func (s *Store) hasRoomFor(size uint64) bool {
	var disk syscall.Statfs_t
	if syscall.Statfs(s.dir, &disk) != nil {
		return false
	}
	free := disk.Bavail
	if os.Geteuid() == 0 {
		free = disk.Bfree
	}
	return free*uint64(disk.Bsize) >= size
}

// probe meets what free space does not show: a quota, a limit of the process, or a disk that has become read-only.
func (s *Store) probe() error {
	file, err := os.Create(filepath.Join(s.dir, "probe"))
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, probeBytes))
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

// reopen clears the fault or replaces it. The caller holds the write lock.
func (s *Store) reopen() {
	s.alive.Lock()
	defer s.alive.Unlock()
	select {
	case <-s.closed:
		return
	default:
	}
	started := time.Now()
	s.releaseViews(errReopened)
	s.closeDatabase()
	s.reopened.Add(1)
	// The write that failed may be in the write-ahead log, so every row that was read before is in doubt.
	s.countWriteOfAnyRow()
	s.options.SetCreateIfMissing(false)
	if err := s.openDatabase(); err != nil {
		_ = s.fail(err) // Callers read Fault.
		s.closeDatabase()
	} else {
		s.fault.Store(nil)
	}
	s.nextReopen = time.Now().Add(reopenRest * time.Since(started))
}

func (s *Store) closeDatabase() {
	if s.db != nil {
		s.db.Close()
		s.db = nil
	}
}
