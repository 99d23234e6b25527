package api

import (
	"context"
	"net"
	"net/http"
	"syscall"
)

type socketKey struct{}

// withSocket lets the requests of a plain TCP connection reach its socket.
func withSocket(ctx context.Context, conn net.Conn) context.Context {
	if tcp, isPlain := conn.(*net.TCPConn); isPlain {
		if socket, err := tcp.SyscallConn(); err == nil {
			return context.WithValue(ctx, socketKey{}, socket)
		}
	}
	return ctx
}

// writeAtOnce is writeBody in as few packets as can be. net/http sends its first 4 KiB apart, which wakes the client twice.
func writeAtOnce(w http.ResponseWriter, r *http.Request, body []byte) error {
	if socket, found := r.Context().Value(socketKey{}).(syscall.RawConn); found {
		setCork(socket, 1)
		defer setCork(socket, 0)
	}
	if err := writeBody(w, http.StatusOK, body); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
