package cli

import (
	"strings"
	"syscall"
)

// storageAdvice says what to do about each way in which a disk refuses.
var storageAdvice = []struct {
	cause  syscall.Errno
	advice string
}{
	{syscall.ENOSPC, "Free some space on that disk, then run the command again."},
	{syscall.EDQUOT, "Free some space or raise the quota, then run the command again."},
	{syscall.EFBIG, "Raise the limit on a file's size (ulimit -f), then run the command again."},
	{syscall.EMFILE, "Raise the limit on open files (ulimit -n), then run the command again."},
	{syscall.EROFS, "Use a folder on a disk that can be written."},
	{syscall.EACCES, "Check the owner and permissions of that path and of its folders."},
	{syscall.ENOTDIR, "A file stands where that path needs a folder: move it, or use another path."},
}

// adviceFor returns what to do about a failure of storage, or "". It goes by the message, because
// RocksDB, DuckDB and Beam's workers pass on only text.
func adviceFor(err error) string {
	message := strings.ToLower(err.Error())
	if strings.Contains(message, "check the bucket's permissions") {
		return ""
	}
	for _, known := range storageAdvice {
		if strings.Contains(message, ": "+known.cause.Error()) {
			return known.advice
		}
	}
	return ""
}
