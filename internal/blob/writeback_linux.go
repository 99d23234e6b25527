package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback does not wait. A failure shows again when the file is synced.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
