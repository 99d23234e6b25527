package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/winnow-project/winnow/bench/internal/servers"
)

// A connection has one request under way.
type connection struct {
	*os.File
	sent  time.Time
	reply []byte
}

// load keeps every connection busy for a while, and returns the time of each request. It takes the cores that the server
// has too, so it is one thread that only finds where each reply ends. Goroutines took twice as much of them.
func (b *benchmark) load(ctx context.Context, server *servers.Server, requests [][]byte, duration time.Duration) (times []time.Duration, err error) {
	connections, sockets := make([]connection, b.connections), make([]unix.PollFd, b.connections)
	for i := range connections {
		file, err := dial(server.Address())
		if err != nil {
			return nil, err
		}
		defer file.Close()
		connections[i], sockets[i] = connection{File: file, reply: make([]byte, 0, 1<<20)}, unix.PollFd{Fd: int32(file.Fd()), Events: unix.POLLIN}
	}
	sent, end := 0, time.Now().Add(duration)
	for ; sent < len(connections) && err == nil; sent++ {
		err = connections[sent].send(requests[sent%len(requests)])
	}
	for yielded := time.Now(); len(times) < sent && err == nil && ctx.Err() == nil; {
		// The runtime's monitor would wake every 20 µs to preempt a goroutine that has run for 10 ms.
		if time.Since(yielded) > 5*time.Millisecond {
			runtime.Gosched()
			yielded = time.Now()
		}
		const milliseconds = 1000
		if _, err = unix.Poll(sockets, milliseconds); errors.Is(err, unix.EINTR) {
			err = nil
			continue
		}
		for i := 0; i < len(sockets) && err == nil; i++ {
			c, whole := &connections[i], false
			if sockets[i].Revents != 0 {
				whole, err = c.receive()
			}
			if !whole {
				continue
			}
			times = append(times, time.Since(c.sent))
			if time.Now().Before(end) {
				err = c.send(requests[sent%len(requests)])
				sent++
			}
		}
	}
	return times, errors.Join(err, ctx.Err())
}

// dial returns a socket that Go's own poller does not watch.
func dial(address string) (*os.File, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	watched, err := conn.(*net.TCPConn).File()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	fd, err := unix.Dup(int(watched.Fd()))
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(fd, false)
	return os.NewFile(uintptr(fd), address), err
}

func (c *connection) send(request []byte) error {
	c.sent, c.reply = time.Now(), c.reply[:0]
	_, err := c.Write(request)
	return err
}

// receive reads what has arrived, and reports whether the reply is whole.
func (c *connection) receive() (whole bool, err error) {
	n, err := c.Read(c.reply[len(c.reply):cap(c.reply)])
	c.reply = c.reply[:len(c.reply)+n]
	head, body, found := bytes.Cut(c.reply, []byte("\r\n\r\n"))
	switch {
	case err != nil || !found:
		return false, err
	case !bytes.HasPrefix(head, []byte("HTTP/1.1 200")) || n == 0:
		return false, fmt.Errorf("the server refused a search, or its reply is too long: %.1000s", c.reply)
	}
	for line := range bytes.Lines(head) {
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte("Content-Length")) {
			length, err := strconv.Atoi(string(bytes.TrimSpace(value)))
			return err == nil && len(body) == length, err
		}
	}
	return bytes.HasSuffix(body, []byte("\r\n0\r\n\r\n")), nil // The last chunk.
}
