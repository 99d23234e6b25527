package rocksdb

import (
	"os"
	"path/filepath"
	"syscall"
)

// Owner returns the id of the other process that has the store in dir open, or 0 if that is not known.
func Owner(dir string) (pid int) {
	// RocksDB's own lock is of the kind whose holder the system tells.
	file, err := os.Open(filepath.Join(dir, "db", "LOCK"))
	if err != nil {
		return 0
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil {
		return 0
	}
	return int(lock.Pid)
}
