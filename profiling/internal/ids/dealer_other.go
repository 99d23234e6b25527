//go:build !amd64 || race

package ids

import "sync/atomic"

func publish(word *atomic.Uint64, value uint64) { word.Store(value) }

func (l *lookup) probe(lines []dealtLine, places []uint32) (misses int) {
	return l.probeInGo(lines, places)
}
