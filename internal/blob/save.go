package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/internal/scratch"
)

// Save writes the one file that a user named, whole or not at all. Like a shell's >, it writes through a
// symbolic link, keeps a file's permissions, and streams into a pipe or a device.
func Save(ctx context.Context, url string, fill func(io.Writer) error) error {
	if strings.HasSuffix(url, "/") {
		return errFolder(url)
	}
	if !IsRemote(url) {
		url = strings.TrimPrefix(url, "file://")
		if old, err := os.Stat(url); err == nil {
			return saveOver(url, old.Mode(), fill)
		}
		return saveLocal(url, func(temporary string) error { return createFile(temporary, fill) })
	}
	dir, name := path.Split(url)
	folder, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	return folder.Write(ctx, name, fill)
}

func errFolder(url string) error { return fmt.Errorf("%s is a folder: name a file", url) }

func saveOver(name string, mode os.FileMode, fill func(io.Writer) error) error {
	switch {
	case mode.IsDir():
		return errFolder(name)
	case !mode.IsRegular():
		stream, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(stream), stream.Close())
	case mode.Perm()&0o222 == 0:
		return fmt.Errorf("%s is read-only", filepath.Base(name))
	}
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	return saveLocal(target, func(temporary string) error {
		if err := createFile(temporary, fill); err != nil {
			return err
		}
		return os.Chmod(temporary, mode.Perm())
	})
}

// saveLocal keeps the file private until it is whole. Nothing prunes a user's folder, so it writes in one that the next save would remove.
func saveLocal(target string, fill func(temporary string) error) error {
	if err := makeDurableDir(filepath.Dir(target)); err != nil {
		return err
	}
	dir, err := scratch.NewIn(filepath.Dir(target), "saving")
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Op, failed.Path = "create", target // The user has never heard of the other.
	}
	if err != nil {
		return err
	}
	err = replace(target, filepath.Join(dir.Path, TemporaryPrefix+"file"), fill)
	return errors.Join(err, dir.Remove())
}
