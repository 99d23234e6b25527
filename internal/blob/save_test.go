package blob_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
)

func TestSaveLeavesWhatStandsAtThePath(t *testing.T) {
	dir := t.TempDir()
	private, link, pipe := filepath.Join(dir, "private"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	if err := errors.Join(os.WriteFile(private, []byte("older"), 0o600), os.Symlink("private", link), syscall.Mkfifo(pipe, 0o600)); err != nil {
		t.Fatal(err)
	}
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	save := func(path string) error {
		return blob.Save(t.Context(), path, func(w io.Writer) error {
			_, err := io.WriteString(w, "new")
			return err
		})
	}
	for _, path := range []string{link, pipe} {
		if err := save(path); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{private: "-rw-------", link: "L", pipe: "p"} {
		if info, err := os.Lstat(path); err != nil || !strings.HasPrefix(info.Mode().String(), want) {
			t.Errorf("%s is no longer %s (%v)", path, want, err)
		}
	}
	stored, _ := os.ReadFile(private)
	if streamed, _ := io.ReadAll(reader); string(stored) != "new" || string(streamed) != "new" {
		t.Errorf("the file holds %q, and the pipe gave %q", stored, streamed)
	}
	for _, folder := range []string{dir, dir + "/new/"} {
		if err := save(folder); err == nil || !strings.Contains(err.Error(), "is a folder") {
			t.Errorf("saving as %s: %v", folder, err)
		}
	}
}
