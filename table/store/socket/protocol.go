// Package socket lets other processes use a store that one process owns, through a Unix socket
// that only the owner's user can reach. The client is itself a store, so everything that a table
// can do works through it.
package socket

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/winnow-project/winnow/internal/scratch"
	"github.com/winnow-project/winnow/table/store"
)

const (
	protocolVersion = 2
	socketName      = "socket"

	// maxSocketPath is the longest address that both Linux and macOS accept.
	maxSocketPath = 103

	// waitSlice bounds one remote Wait, so that an abandoned one ends.
	waitSlice = 5 * time.Second
)

type operation int

const (
	opHello operation = iota
	opRead
	opWrite
	opMarks
	opBounds
	opChanges
	opWait
	opTrim
	opView
	opViewRead
	opViewScan
	opIngest
	opStage
	opNextRound
	opCommit
	opRelease
	opFiles
)

// Request is one call on the wire. Each operation uses the fields that its method has.
type Request struct {
	Op       operation
	Handle   int // of a view or an ingest
	Keys     [][]byte
	Batch    store.Batch
	Prefix   string
	Position store.Position
	From, To []byte
	Limit    int
	Last     bool
}

// Reply answers a Request.
type Reply struct {
	Version     int
	Handle      int
	Rows        []store.Row
	Keys        [][]byte
	Refused     []int
	Files       []store.File // with paths from the socket's folder, which each process may see elsewhere
	Marks       map[string][]byte
	Changes     []store.Change
	First       store.Position
	Position    store.Position
	TimedOut    bool
	BadPosition *store.PositionError
}

// withAddress calls use with an address for the socket in dir. A folder that is too deep for a
// socket address is reached through a temporary link.
func withAddress(dir string, use func(address string) error) error {
	if address := filepath.Join(dir, socketName); len(address) <= maxSocketPath {
		return use(address)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	short, err := scratch.NewIn("/tmp", "socket") // TMPDIR may itself be too long
	if err != nil {
		return err
	}
	link := filepath.Join(short.Path, "table")
	if err = os.Symlink(dir, link); err == nil {
		err = use(filepath.Join(link, socketName))
	}
	return errors.Join(err, short.Remove())
}
