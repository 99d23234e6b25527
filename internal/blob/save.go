package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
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
			return saveOver(ctx, url, old.Mode(), fill)
		}
	}
	dir, name := path.Split(url)
	folder, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	return folder.Write(ctx, name, fill)
}

func errFolder(url string) error { return fmt.Errorf("%s is a folder: name a file", url) }

func saveOver(ctx context.Context, name string, mode os.FileMode, fill func(io.Writer) error) error {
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
	return localFolder(filepath.Dir(target)).Stage(ctx, filepath.Base(target), func(temporary string) error {
		// The file is private until it is whole.
		if err := os.WriteFile(temporary, nil, 0o600); err != nil {
			return err
		}
		if err := createFile(temporary, fill); err != nil {
			return err
		}
		return os.Chmod(temporary, mode.Perm())
	})
}
