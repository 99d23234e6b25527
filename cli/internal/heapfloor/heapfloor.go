// Package heapfloor makes the garbage collector treat a small heap as a larger one.
//
// Go would collect twice while packages are initialized, and then for every few megabytes that a command streams,
// each time marking all that the libraries built at the start. This package imports nothing, so it is initialized early.
package heapfloor

// floor is never touched, so it takes no memory, and has no pointers, so it is not scanned. It costs at most its
// size in garbage that is collected later.
var floor []byte //nolint:unused // The collector counts it.

func init() { floor = make([]byte, 16<<20) }
