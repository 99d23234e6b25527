// Package edit changes a project's files on behalf of people who also edit them by hand.
//
// A file is replaced whole or not at all. In YAML, only the lines of the changed entry are rewritten.
package edit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/winnow-project/winnow/internal/blob"
)

const lockRetry = 10 * time.Millisecond

// ErrConflict reports that what was to be changed is no longer as its editor last saw it.
var ErrConflict = errors.New("someone else's edit would be lost")

// Revision identifies some content. That of something absent, which is nil, is "".
func Revision(content []byte) string {
	if content == nil {
		return ""
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}

// Expect returns ErrConflict unless the revision that an editor saw is the current one.
func Expect(what, seen, current string) error {
	switch {
	case seen == current:
		return nil
	case seen == "":
		return fmt.Errorf("%s already exists, and %w: choose another name", what, ErrConflict)
	case current == "":
		return fmt.Errorf("%s was deleted after you opened it, and %w", what, ErrConflict)
	}
	return fmt.Errorf("%s was changed after you opened it, and %w", what, ErrConflict)
}

// Change is what one file was read as, and what it becomes. No file is nil.
type Change struct {
	Path     string
	Old, New []byte
}

// Files makes the changes that plan returns, in order. If one cannot be made, those before it are undone.
// Calls that name the same lock file take turns, in any number of processes.
func Files(ctx context.Context, lockPath string, plan func() ([]Change, error)) (err error) {
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o755); err != nil {
		return err
	}
	lock := flock.New(lockPath)
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	changes, err := plan()
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return Revision(c.New) == Revision(c.Old) })
	// A text editor takes no lock, and validating a change can take seconds.
	for _, change := range changes {
		if now, err := Read(change.Path); err != nil {
			return err
		} else if !bytes.Equal(now, change.Old) {
			return fmt.Errorf("%s was changed while this edit was checked, and %w: save again", filepath.Base(change.Path), ErrConflict)
		}
	}
	ctx = context.WithoutCancel(ctx) // A browser that leaves must not leave half of the changes.
	for i, change := range changes {
		if err := replace(ctx, change.Path, change.New); err != nil {
			for _, made := range slices.Backward(changes[:i]) {
				err = errors.Join(err, replace(ctx, made.Path, made.Old))
			}
			return err
		}
	}
	return nil
}

// Read returns a file's content, or nil if there is no such file.
func Read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// replace writes through a symbolic link, and keeps the file's permissions.
func replace(ctx context.Context, path string, content []byte) error {
	if content == nil {
		return os.Remove(path)
	}
	return blob.Save(ctx, path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
