package store

import (
	"context"
	"io"
)

// FileKeeper is a store whose cells are in SST files on this machine, so that a build can take those instead of the rows.
type FileKeeper interface {
	// Files returns files that together hold every write that came before the call, and possibly later ones. Where they have
	// the same key, the earlier in the list is the newer. They never change, and stay until held is closed.
	Files(ctx context.Context) (files []File, held io.Closer, err error)
}

// File is an SST file. Its bounds are inclusive.
type File struct {
	Path              string
	Size              int64
	FirstKey, LastKey []byte
}
