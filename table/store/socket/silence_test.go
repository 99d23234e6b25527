package socket

import (
	"context"
	"errors"
	"net"
	"net/rpc"
	"testing"
	"testing/synctest"
	"time"

	"github.com/winnow-project/winnow/table/store"
)

// slowStore takes an hour to write, and has one load.
type slowStore struct {
	Owned
	load *openLoad
}

type openLoad struct {
	store.Ingest
	closed chan struct{}
}

func (slowStore) Write(context.Context, store.Batch) ([]int, error) {
	time.Sleep(time.Hour)
	return nil, nil
}

func (s slowStore) Ingest(context.Context) (store.Ingest, error)    { return s.load, nil }
func (*openLoad) NextRound(context.Context, bool) ([][]byte, error) { return nil, nil }

func (l *openLoad) Close() error {
	close(l.closed)
	return nil
}

func connect(t *testing.T) (net.Conn, *openLoad) {
	near, far := net.Pipe()
	load := &openLoad{closed: make(chan struct{})}
	go serve(t.Context(), far, slowStore{load: load}, "")
	return near, load
}

func TestALongCallIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, load := connect(t)
		client := newClient(conn)
		defer client.Close()
		ingest, err := client.Ingest(t.Context())
		if err == nil {
			_, err = ingest.NextRound(t.Context(), true)
		}
		if err == nil {
			_, err = client.Write(t.Context(), store.Batch{})
		}
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-load.closed:
			t.Error("the load was ended")
		default:
		}
	})
}

func TestAnOwnerThatReadsNothingIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, _ := net.Pipe()
		client := newClient(conn)
		if _, err := client.Write(t.Context(), store.Batch{}); !errors.Is(err, ErrOwnerSilent) {
			t.Errorf("the write returned %v", err)
		}
		if err := client.Close(); err != nil {
			t.Error(err)
		}
	})
}

func TestASuspendedLoadDoesNotKeepTheWriteLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, load := connect(t)
		client := rpc.NewClient(conn) // It sends no pings.
		var begun Reply
		err := client.Call("Store.Call", &Request{Op: opIngest}, &begun)
		if err == nil {
			err = client.Call("Store.Call", &Request{Op: opNextRound, Handle: begun.Handle, Last: true}, &Reply{})
		}
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-load.closed:
		case <-time.After(time.Minute):
			t.Error("the load is still open")
		}
	})
}
