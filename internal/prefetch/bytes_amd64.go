package prefetch

// Bytes starts to bring up to limit bytes of data into the cache. It never faults.
//
//go:noescape
func Bytes(data []byte, limit int)
