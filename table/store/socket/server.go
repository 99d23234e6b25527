package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/winnow-project/winnow/table/store"
)

// Owned is a store that can be offered.
type Owned interface {
	store.Store
	store.Ingester
	store.FileKeeper
}

// Server offers a store until it is closed.
type Server struct {
	path     string
	listener *net.UnixListener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Offer serves owned on a socket in dir, which it makes private to this user. The caller owns the
// store, so a socket that is already there was left by a process that died.
func Offer(dir string, owned Owned) (*Server, error) {
	s := &Server{path: filepath.Join(dir, socketName)}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), os.RemoveAll(s.path)); err != nil {
		return nil, err
	}
	err := withAddress(dir, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("offer the table on %s: %w", s.path, err)
	}
	s.listener.SetUnlinkOnClose(false)
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			switch {
			case err == nil:
				s.running.Go(func() { serve(ctx, conn, owned, dir) })
			case errors.Is(err, net.ErrClosed):
				return
			default:
				time.Sleep(50 * time.Millisecond) // out of file descriptors, for now
			}
		}
	})
	if err := os.Chmod(s.path, 0o600); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close disconnects the clients. It leaves the store open.
func (s *Server) Close() error { return s.CloseAfter(0) }

// CloseAfter is like Close, but gives the clients that are connected some time to finish.
func (s *Server) CloseAfter(grace time.Duration) error {
	defer s.stop()
	cutOff := time.AfterFunc(grace, s.stop)
	defer cutOff.Stop()
	err := errors.Join(os.RemoveAll(s.path), s.listener.Close())
	s.running.Wait()
	return err
}

// session is one connection. Whatever it holds is released as soon as the client is gone, even
// while its calls wait, because a load may hold the write lock that they are waiting for.
type session struct {
	*heardConn
	ctx   context.Context
	end   context.CancelFunc
	owned Owned
	dir   string

	mu       sync.Mutex
	handles  map[int]handle
	next     int
	released sync.WaitGroup
}

type handle struct {
	held    io.Closer
	ctx     context.Context // ends with release
	release context.CancelFunc
}

func serve(ctx context.Context, conn net.Conn, owned Owned, dir string) {
	s := &session{heardConn: &heardConn{Conn: conn}, owned: owned, dir: dir, handles: map[int]handle{}}
	s.ctx, s.end = context.WithCancel(ctx)
	context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	server := rpc.NewServer()
	if err := server.RegisterName("Store", s); err == nil {
		server.ServeConn(s)
	}
	s.end()
	s.released.Wait()
}

func (s *session) Read(p []byte) (int, error) {
	n, err := s.heardConn.Read(p)
	if err != nil {
		s.end()
	}
	return n, err
}

func (s *session) hold(held io.Closer) int {
	ctx, release := context.WithCancel(s.ctx)
	s.released.Go(func() {
		<-ctx.Done()
		_ = held.Close() // nobody is left to tell
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next++
	s.handles[s.next] = handle{held, ctx, release}
	return s.next
}

// endIfSilent keeps a client that is suspended in the last round of a load from holding up every other write.
func (s *session) endIfSilent(ctx context.Context) {
	if s.awaitSilence(ctx, func() {}) {
		s.end()
	}
}

// Call is the one remote method.
func (s *session) Call(request *Request, reply *Reply) error {
	var err error
	if request.Handle != 0 {
		err = s.callHandle(request, reply)
	} else {
		err = s.callStore(request, reply)
	}
	if errors.As(err, &reply.BadPosition) {
		return nil
	}
	return err
}

func (s *session) callStore(request *Request, reply *Reply) (err error) {
	switch request.Op {
	case opHello:
		reply.Version = protocolVersion
	case opRead:
		reply.Rows, err = s.owned.Read(s.ctx, request.Keys)
	case opWrite:
		reply.Refused, err = s.owned.Write(s.ctx, request.Batch)
	case opMarks:
		reply.Marks, err = s.owned.Marks(s.ctx, request.Prefix)
	case opBounds:
		reply.First, reply.Position, err = s.owned.Bounds(s.ctx)
	case opChanges:
		reply.Changes, reply.Position, err = s.owned.Changes(s.ctx, request.Position, request.Limit)
	case opWait:
		ctx, cancel := context.WithTimeout(s.ctx, waitSlice)
		defer cancel()
		if err = s.owned.Wait(ctx, request.Position); errors.Is(err, context.DeadlineExceeded) {
			reply.TimedOut, err = true, nil
		}
	case opTrim:
		err = s.owned.Trim(s.ctx, request.Position)
	case opView:
		var view store.View
		if view, err = s.owned.View(s.ctx); err == nil {
			reply.Handle, reply.Position = s.hold(view), view.Position()
		}
	case opIngest:
		var ingest store.Ingest
		if ingest, err = s.owned.Ingest(s.ctx); err == nil {
			reply.Handle = s.hold(ingest)
		}
	case opFiles:
		err = s.holdFiles(reply)
	default:
		err = fmt.Errorf("unknown operation %d", request.Op)
	}
	return err
}

func (s *session) holdFiles(reply *Reply) error {
	files, held, err := s.owned.Files(s.ctx)
	if err != nil {
		return err
	}
	for i := range files {
		if files[i].Path, err = filepath.Rel(s.dir, files[i].Path); err != nil {
			return errors.Join(err, held.Close())
		}
	}
	reply.Handle, reply.Files = s.hold(held), files
	return nil
}

func (s *session) callHandle(request *Request, reply *Reply) (err error) {
	s.mu.Lock()
	h, open := s.handles[request.Handle]
	if request.Op == opRelease {
		delete(s.handles, request.Handle)
	}
	s.mu.Unlock()
	view, isView := h.held.(store.View)
	ingest, isIngest := h.held.(store.Ingest)
	switch op := request.Op; {
	case op == opRelease:
		if open {
			err = h.held.Close()
			h.release()
		}
	case op == opViewRead && isView:
		reply.Rows, err = view.Read(s.ctx, request.Keys)
	case op == opViewScan && isView:
		reply.Rows, err = view.Scan(s.ctx, request.From, request.To, request.Limit)
	case op == opStage && isIngest:
		err = ingest.Stage(s.ctx, request.Batch.Updates)
	case op == opNextRound && isIngest:
		reply.Keys, err = ingest.NextRound(s.ctx, request.Last)
		if err == nil && request.Last {
			go s.endIfSilent(h.ctx)
		}
	case op == opCommit && isIngest:
		err = ingest.Commit(s.ctx, request.Batch.Marks)
	default:
		err = store.ErrClosed
	}
	return err
}
