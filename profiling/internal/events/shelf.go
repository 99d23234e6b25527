package events

import (
	"bytes"
	"context"
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/sections"
)

// Shelf is where the stages of one job leave data for each other. It survives encoding as JSON.
type Shelf struct {
	// URL is a folder, and Dir the job's own subfolder.
	URL, Dir string
	// InProcess is set if all stages run in this process, so that data of a bounded size need not be written.
	InProcess bool
	// Memory, if it is set, lowers how many bytes of events a writer holds.
	Memory int `json:",omitempty"`
}

// Section is a sequence of bytes in pieces. A shelf may join the pieces, but never cuts one.
type Section [][]byte

var shelved sync.Map // what Keep holds in memory: a file's URL to its []Section

// Keep stores parts under a name, in memory if the shelf allows.
func (s Shelf) Keep(ctx context.Context, name string, parts ...Section) error {
	if !s.InProcess {
		return s.write(ctx, name, parts)
	}
	shelved.Store(blob.Join(s.URL, s.Dir, name), parts)
	return nil
}

func (s Shelf) write(ctx context.Context, name string, parts []Section) error {
	folder, err := blob.Open(ctx, s.URL)
	if err != nil {
		return err
	}
	joined := make([][]byte, len(parts))
	for i, pieces := range parts {
		joined[i] = bytes.Join(pieces, nil)
	}
	return sections.Write(ctx, folder, path.Join(s.Dir, name), joined)
}

// Read hands each piece of one section to decode.
func (s Shelf) Read(ctx context.Context, name string, section int, decode func([]byte) error) error {
	if parts, found := shelved.Load(blob.Join(s.URL, s.Dir, name)); found {
		for _, piece := range parts.([]Section)[section] {
			if err := decode(piece); err != nil {
				return err
			}
		}
		return nil
	}
	folder, err := blob.Open(ctx, s.URL)
	if err != nil {
		return err
	}
	return sections.Read(ctx, folder, path.Join(s.Dir, name), section, decode)
}

// Clear deletes all that is on the shelf.
func (s Shelf) Clear(ctx context.Context) error {
	for name := range shelved.Range {
		if strings.HasPrefix(name.(string), blob.Join(s.URL, s.Dir)+"/") {
			shelved.Delete(name)
		}
	}
	folder, err := blob.Open(ctx, s.URL)
	if err != nil {
		return err
	}
	files, err := folder.List(ctx, s.Dir)
	for _, file := range files {
		err = errors.Join(err, folder.Delete(ctx, file.Name))
	}
	return errors.Join(err, folder.Delete(ctx, s.Dir)) // a local folder outlives its files
}
