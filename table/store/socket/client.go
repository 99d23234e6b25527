package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"syscall"

	"github.com/winnow-project/winnow/table/store"
)

// ErrNotOffered is returned by Dial when no process offers the store.
var ErrNotOffered = errors.New("no process offers the table")

// ErrOwnerGone is the cause of every error after the connection to the owner has ended. A write
// that fails with it may or may not have been committed.
var ErrOwnerGone = errors.New("the process that holds the table has stopped; run the command again")

// ErrOwnerSilent takes the place of ErrOwnerGone if the client ended the connection, after ten seconds with no sign of life.
var ErrOwnerSilent = errors.New("the process that holds the table does not answer")

// Client is a store that another process owns. It implements store.Store, store.Ingester and store.FileKeeper.
type Client struct {
	rpc *rpc.Client
	dir string
	// watched ends when the client is closed, or with ErrOwnerSilent.
	watched context.Context
	end     context.CancelCauseFunc
}

func newClient(conn net.Conn) *Client {
	heard := &heardConn{Conn: conn}
	c := &Client{rpc: rpc.NewClient(heard)}
	c.watched, c.end = context.WithCancelCause(context.Background())
	ping := func() { _, _ = c.call(c.watched, Request{Op: opHello}) } // Only being answered matters.
	go func() {
		if heard.awaitSilence(c.watched, ping) {
			c.end(ErrOwnerSilent)
			_ = conn.Close() // This fails every call, and each says why.
		}
	}()
	return c
}

// Dial connects to the socket in dir.
func Dial(ctx context.Context, dir string) (*Client, error) {
	var conn net.Conn
	_, err := os.Stat(filepath.Join(dir, socketName))
	if err == nil {
		err = withAddress(dir, func(address string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
			return err
		})
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotOffered
	}
	if err != nil {
		return nil, fmt.Errorf("reach the process that holds the table: %w", err)
	}
	c := newClient(conn)
	c.dir = dir
	reply, err := c.call(ctx, Request{Op: opHello})
	switch {
	case err == nil && reply.Version == protocolVersion:
		return c, nil
	case err == nil:
		err = errors.New("another version of Winnow holds the table; restart that process with this version")
	case errors.Is(err, ErrOwnerGone):
		err = ErrNotOffered
	}
	return nil, errors.Join(err, c.Close())
}

func (c *Client) call(ctx context.Context, request Request) (*Reply, error) {
	if err := ctx.Err(); err != nil {
		return &Reply{}, err
	}
	reply := &Reply{}
	call := c.rpc.Go("Store.Call", &request, reply, make(chan *rpc.Call, 1))
	select {
	case <-call.Done:
	case <-ctx.Done():
		go c.releaseLate(call, reply)
		return &Reply{}, ctx.Err()
	}
	var remote rpc.ServerError
	switch {
	case errors.As(call.Error, &remote):
		return reply, remote
	case call.Error != nil && errors.Is(context.Cause(c.watched), ErrOwnerSilent):
		return reply, ErrOwnerSilent
	case call.Error != nil:
		return reply, fmt.Errorf("%w (%w)", ErrOwnerGone, call.Error)
	case reply.BadPosition != nil:
		return reply, reply.BadPosition
	}
	return reply, nil
}

// releaseLate releases a view or ingest that arrives after its caller gave up.
func (c *Client) releaseLate(call *rpc.Call, reply *Reply) {
	if <-call.Done; reply.Handle != 0 {
		_ = remoteHandle{c, reply.Handle}.Close()
	}
}

// Read implements store.Store.
func (c *Client) Read(ctx context.Context, keys [][]byte) ([]store.Row, error) {
	reply, err := c.call(ctx, Request{Op: opRead, Keys: keys})
	return reply.Rows, err
}

// Write implements store.Store.
func (c *Client) Write(ctx context.Context, batch store.Batch) ([]int, error) {
	reply, err := c.call(ctx, Request{Op: opWrite, Batch: batch})
	return reply.Refused, err
}

// Marks implements store.Store.
func (c *Client) Marks(ctx context.Context, prefix string) (map[string][]byte, error) {
	reply, err := c.call(ctx, Request{Op: opMarks, Prefix: prefix})
	return reply.Marks, err
}

// Bounds implements store.Log.
func (c *Client) Bounds(ctx context.Context) (first, end store.Position, err error) {
	reply, err := c.call(ctx, Request{Op: opBounds})
	return reply.First, reply.Position, err
}

// Changes implements store.Log.
func (c *Client) Changes(ctx context.Context, from store.Position, limit int) ([]store.Change, store.Position, error) {
	reply, err := c.call(ctx, Request{Op: opChanges, Position: from, Limit: limit})
	if err != nil {
		return nil, from, err
	}
	return reply.Changes, reply.Position, nil
}

// Wait implements store.Log.
func (c *Client) Wait(ctx context.Context, from store.Position) error {
	for {
		if reply, err := c.call(ctx, Request{Op: opWait, Position: from}); !reply.TimedOut {
			return err
		}
	}
}

// Trim implements store.Log.
func (c *Client) Trim(ctx context.Context, upTo store.Position) error {
	_, err := c.call(ctx, Request{Op: opTrim, Position: upTo})
	return err
}

// View implements store.Store.
func (c *Client) View(ctx context.Context) (store.View, error) {
	reply, err := c.call(ctx, Request{Op: opView})
	if err != nil {
		return nil, err
	}
	return remoteView{remoteHandle{c, reply.Handle}, reply.Position}, nil
}

// Ingest implements store.Ingester.
func (c *Client) Ingest(ctx context.Context) (store.Ingest, error) {
	reply, err := c.call(ctx, Request{Op: opIngest})
	if err != nil {
		return nil, err
	}
	return remoteIngest{remoteHandle{c, reply.Handle}}, nil
}

// Files implements store.FileKeeper.
func (c *Client) Files(ctx context.Context) ([]store.File, io.Closer, error) {
	reply, err := c.call(ctx, Request{Op: opFiles})
	if err != nil {
		return nil, nil, err
	}
	for i, file := range reply.Files {
		reply.Files[i].Path = filepath.Join(c.dir, file.Path)
	}
	return reply.Files, remoteHandle{c, reply.Handle}, nil
}

// Close disconnects. The owner's store stays open.
func (c *Client) Close() error {
	c.end(nil)
	if err := c.rpc.Close(); !errors.Is(err, rpc.ErrShutdown) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

type remoteHandle struct {
	client *Client
	number int
}

func (h remoteHandle) call(ctx context.Context, request Request) (*Reply, error) {
	request.Handle = h.number
	return h.client.call(ctx, request)
}

func (h remoteHandle) Close() error {
	if _, err := h.call(context.Background(), Request{Op: opRelease}); !errors.Is(err, ErrOwnerGone) && !errors.Is(err, ErrOwnerSilent) {
		return err
	}
	return nil
}

type remoteView struct {
	remoteHandle
	position store.Position
}

func (v remoteView) Position() store.Position { return v.position }

func (v remoteView) Read(ctx context.Context, keys [][]byte) ([]store.Row, error) {
	reply, err := v.call(ctx, Request{Op: opViewRead, Keys: keys})
	return reply.Rows, err
}

func (v remoteView) Scan(ctx context.Context, from, to []byte, limit int) ([]store.Row, error) {
	reply, err := v.call(ctx, Request{Op: opViewScan, From: from, To: to, Limit: limit})
	return reply.Rows, err
}

type remoteIngest struct{ remoteHandle }

func (in remoteIngest) Stage(ctx context.Context, updates []store.Update) error {
	_, err := in.call(ctx, Request{Op: opStage, Batch: store.Batch{Updates: updates}})
	return err
}

func (in remoteIngest) NextRound(ctx context.Context, last bool) ([][]byte, error) {
	reply, err := in.call(ctx, Request{Op: opNextRound, Last: last})
	return reply.Keys, err
}

func (in remoteIngest) Commit(ctx context.Context, marks map[string][]byte) error {
	_, err := in.call(ctx, Request{Op: opCommit, Batch: store.Batch{Marks: marks}})
	return err
}
