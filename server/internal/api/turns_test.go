package api

import (
	"io"
	"sync"
	"testing"
)

func TestTurnsLeaveEveryPipeIdleAndEmpty(t *testing.T) {
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			for range 50 {
				giveTurn()
			}
		})
	}
	callers.Wait()
	for range cap(idlePipes()) {
		p := <-idlePipes()
		defer func() { idlePipes() <- p }()
		first := make([]byte, 1)
		_, _ = io.WriteString(p.writer, "x")
		if _, err := p.reader.Read(first); err != nil || first[0] != 'x' {
			t.Errorf("a pipe still had %q: %v", first, err)
		}
	}
}
