package rocksdb

// #include <malloc.h>
import "C"

import "time"

const memoryTrimInterval = 5 * time.Second

// keepTrimmingMemory gives freed memory back until the store is closed. Goroutines reach RocksDB from many
// threads, and each thread's arena in glibc would keep all the cached blocks that it ever held.
func (s *Store) keepTrimmingMemory() {
	for {
		select {
		case <-time.After(memoryTrimInterval):
			C.malloc_trim(0)
		case <-s.closed:
			return
		}
	}
}
