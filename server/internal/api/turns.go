package api

import (
	"os"
	"sync"
)

type pipe struct{ reader, writer *os.File }

// idlePipes has a few. While all are in use, others are giving their turns anyway.
var idlePipes = sync.OnceValue(func() chan pipe {
	idle := make(chan pipe, 8)
	for range cap(idle) {
		if reader, writer, err := os.Pipe(); err == nil {
			idle <- pipe{reader, writer}
		}
	}
	return idle
})

// giveTurn lets the requests that have arrived on other connections start. While every core is busy, Go looks at the network
// only every 10 ms, so a client whose next request is always there would keep its core from the others for that long.
// Waiting for a byte through a pipe makes it look now, which runtime.Gosched does not.
func giveTurn() {
	select {
	case p := <-idlePipes():
		p.awaitOwnByte()
		idlePipes() <- p
	default:
	}
}

// awaitOwnByte ignores failures, which cost only the turn.
func (p pipe) awaitOwnByte() {
	var token [1]byte
	sent := 0
	if raw, err := p.reader.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) (done bool) {
			if sent > 0 {
				return true
			}
			sent, _ = p.writer.Write(token[:])
			return sent == 0
		})
	}
	_, _ = p.reader.Read(token[:sent])
}
