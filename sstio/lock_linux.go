package sstio

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// isOpenDatabase reports whether a process holds RocksDB's lock on the database in dir. It does not take the lock.
func isOpenDatabase(dir string) bool {
	fd, err := unix.Open(filepath.Join(dir, "LOCK"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false // A checkpoint has no such file.
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	held := unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
	// Closing any descriptor of the file would release the lock, if that is this process's own.
	if !held || int(lock.Pid) != os.Getpid() {
		_ = unix.Close(fd)
	}
	return held
}
