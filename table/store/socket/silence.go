package socket

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// A call may rightly take minutes, so a client pings its owner meanwhile, and each side listens for any bytes at all.
// Silence is counted in beats and not by the clock, so that a process that was itself suspended blames nobody.
const (
	beat        = time.Second
	silentBeats = 10
)

// heardConn notes that bytes have arrived.
type heardConn struct {
	net.Conn
	heard atomic.Bool
}

func (c *heardConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}

// awaitSilence reports whether the other side fell silent before ctx ended. It starts ping after each beat in which it did not.
func (c *heardConn) awaitSilence(ctx context.Context, ping func()) bool {
	beats := time.NewTicker(beat)
	defer beats.Stop()
	for silent := 0; silent < silentBeats; {
		select {
		case <-beats.C:
		case <-ctx.Done():
			return false
		}
		silent++
		if c.heard.Swap(false) {
			silent = 0
			go ping()
		}
	}
	return true
}
