package api

import "syscall"

// setCork makes a socket keep back what does not fill a packet, or send that. It only saves work, so it may fail.
func setCork(socket syscall.RawConn, value int) {
	_ = socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CORK, value) })
}
