package shard

import "sync"

// maxPooledBytes leaves the block of a huge document to the garbage collector.
const maxPooledBytes = 256 << 10

type fetcherBuffers struct {
	text   []byte
	starts []int
}

var idleBuffers = sync.Pool{New: func() any { return new(fetcherBuffers) }}

// Borrow gives a new fetcher the buffers of an earlier one. Those would otherwise be much of what a search allocates.
func (f *Fetcher) Borrow() {
	idle := idleBuffers.Get().(*fetcherBuffers)
	f.buffer, f.starts = idle.text, idle.starts
}

// Release gives the buffers back. What the fetcher returned is no longer valid.
func (f *Fetcher) Release() {
	if cap(f.buffer) <= maxPooledBytes {
		idleBuffers.Put(&fetcherBuffers{f.buffer, f.starts})
	}
	*f = Fetcher{}
}
