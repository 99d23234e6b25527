package blob

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// TemporaryPrefix starts the names of files that are still being written, or whose writer was killed.
	TemporaryPrefix = ".tmp-"
	// LockName is the file that serializes updates in a local folder. List leaves it out.
	LockName = ".lock"

	writeBufferBytes = 256 << 10
	writebackBytes   = 2 << 20
	lockRetry        = 2 * time.Millisecond
)

type localFolder string

func (f localFolder) URL() string { return string(f) }

func (f localFolder) path(name string) string {
	return filepath.Join(string(f), filepath.FromSlash(name))
}

func (f localFolder) ReadFile(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(f.path(name))
}

func (f localFolder) LocalPath(ctx context.Context, name string) (string, func(), error) {
	_, err := f.Stat(ctx, name)
	return f.path(name), func() {}, err
}

func (f localFolder) Stat(_ context.Context, name string) (File, error) {
	info, err := os.Stat(f.path(name))
	if err != nil {
		return File{}, err
	}
	return File{Name: name, Size: info.Size(), Modified: info.ModTime()}, nil
}

func (f localFolder) List(ctx context.Context, dir string) ([]File, error) {
	var files []File
	err := fs.WalkDir(os.DirFS(string(f)), filepath.ToSlash(filepath.Clean(dir)), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != LockName {
			var file File
			if file, err = f.Stat(ctx, name); err == nil {
				files = append(files, file)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

var temporaryName = regexp.MustCompile("^" + regexp.QuoteMeta(TemporaryPrefix) + "[A-Z2-7]{26,}$")

// IsTemporary reports whether Stage gave a file this name.
func IsTemporary(name string) bool { return temporaryName.MatchString(name) }

func (f localFolder) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	return f.Stage(ctx, name, func(path string) error { return createFile(path, fill) })
}

// WriteExpendable is Write for a file that only saves work, and whose reader can tell if a power cut has damaged it. It waits for no disk.
func WriteExpendable(ctx context.Context, folder Folder, name string, fill func(io.Writer) error) error {
	local, isLocal := folder.(localFolder)
	if !isLocal {
		return folder.Write(ctx, name, fill)
	}
	dir := filepath.Dir(local.path(name))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return fillAndRename(local.path(name), filepath.Join(dir, TemporaryPrefix+rand.Text()), func(path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return errors.Join(writeBuffered(file, fill), file.Close())
	})
}

func createFile(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(writeBuffered(&eagerFile{file: file}, fill), file.Close())
}

func writeBuffered(out io.Writer, fill func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(out, writeBufferBytes)
	if err := fill(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// eagerFile sends its data on to the disk as it goes, so that the final sync has little to wait for.
type eagerFile struct {
	file          *os.File
	written, sent int64
}

func (e *eagerFile) Write(data []byte) (int, error) {
	n, err := e.file.Write(data)
	if e.written += int64(n); e.written-e.sent >= writebackBytes {
		startWriteback(e.file, e.sent, e.written-e.sent)
		e.sent = e.written
	}
	return n, err
}

func (f localFolder) Stage(_ context.Context, name string, fill func(path string) error) error {
	target := f.path(name)
	dir := filepath.Dir(target)
	if err := makeDurableDir(dir); err != nil {
		return err
	}
	return replace(target, filepath.Join(dir, TemporaryPrefix+rand.Text()), fill)
}

// replace is fillAndRename that makes the file durable.
func replace(target, temporary string, fill func(path string) error) error {
	err := fillAndRename(target, temporary, func(path string) error {
		if err := fill(path); err != nil {
			return err
		}
		return SyncPath(path)
	})
	if err != nil {
		return err
	}
	return SyncPath(filepath.Dir(target))
}

// fillAndRename has fill create a temporary file, and puts that in the target's place.
func fillAndRename(target, temporary string, fill func(path string) error) error {
	err := fill(temporary)
	if err == nil {
		err = os.Rename(temporary, target)
	}
	if err != nil {
		_ = os.Remove(temporary)
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temporary {
			failed.Path = target // The user has never heard of the other.
		}
	}
	return err
}

func (f localFolder) Update(ctx context.Context, name string, change func([]byte) ([]byte, error)) (err error) {
	if err := makeDurableDir(string(f)); err != nil {
		return err
	}
	lock := flock.New(f.path(LockName))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	old, err := f.ReadFile(ctx, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	changed, err := change(old)
	if err != nil {
		return err
	}
	return WriteFile(ctx, f, name, changed)
}

func (f localFolder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// makeDurableDir is os.MkdirAll that also syncs each new folder's entry in its parent.
func makeDurableDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDurableDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncPath(filepath.Dir(dir))
}

// SyncPath makes a local file durable, or the entries of a folder.
func SyncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
