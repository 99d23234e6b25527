package kvrocks

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
)

// posingAs stands before a node of release 2.14, and makes it claim another.
func posingAs(t *testing.T, release, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		node, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(node, client)
			_ = node.Close()
		}()
		for reply := make([]byte, 1<<16); err == nil; {
			var n int
			if n, err = node.Read(reply); err == nil {
				_, err = client.Write(bytes.ReplaceAll(reply[:n], []byte("version:2.14"), []byte("version:"+release)))
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestANodeThatAnswersBeforeItCommitsIsRefused(t *testing.T) {
	nodes, options := start(t, 1, durable)
	options.Addresses = []string{posingAs(t, "2.12", nodes[0].Address)}
	if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "upgrade it to 2.13") {
		t.Errorf("got %v", err)
	}
	for _, release := range []string{"2.13", "3.00", "next"} {
		options.Addresses = []string{posingAs(t, release, nodes[0].Address)}
		open(t, options)
	}
}

func TestANodeIsCheckedAgainWhenItComesBack(t *testing.T) {
	const limit = "rocksdb.write_options.write_batch_max_bytes"
	nodes, options := start(t, 1, durable)
	s := open(t, options)
	nodes[0].Kill()
	check(t, nodes[0].Start())
	check(t, nodes[0].Do("config", "set", limit, "4096"))
	if _, _, err := s.Bounds(t.Context()); err == nil || !strings.Contains(err.Error(), "set "+limit+" to 0") {
		t.Errorf("got %v", err)
	}
}
