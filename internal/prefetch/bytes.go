package prefetch

import "unsafe"

// Start asks for the first lines of some bytes. The processor foresees the rest once those are read.
func Start(data []byte) {
	const lineBytes, mostLines = 64, 32
	var lines [mostLines]uintptr
	count := min((len(data)+lineBytes-1)/lineBytes, mostLines)
	for i := range lines[:count] {
		lines[i] = uintptr(unsafe.Pointer(unsafe.SliceData(data))) + uintptr(i*lineBytes)
	}
	Lines(lines[:count])
}
