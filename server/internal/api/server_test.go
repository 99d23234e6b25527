package api_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/server/internal/servertest"
)

const (
	videoProto = `syntax = "proto3";
message Video { int64 id = 1; string title = 2; int64 views = 3; string kind = 4; }
`
	videoProject = `tables:
  video: {proto: video.proto, message: Video, id: id, families: {text: [title, kind], stats: [views]}}
indexes:
  videos:
    table: video
    fields: {title: {type: text}, views: {type: int}, kind: {type: keyword}}
`
)

// newProject writes the video project, with more sections.
func newProject(t *testing.T, more string) string {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "video.proto"), videoProto)
	writeFile(t, filepath.Join(dir, "winnow.yaml"), videoProject+more)
	return dir
}

// writeFile replaces a file in one step, as editors do.
func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(t, os.Rename(path+".new", path))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, answer servertest.Answer, status int, parts ...string) {
	t.Helper()
	if answer.Status != status {
		t.Fatalf("got %d %s, want %d", answer.Status, answer.Body, status)
	}
	for _, part := range parts {
		if !strings.Contains(answer.Body, part) {
			t.Fatalf("got %s, want it to hold %s", answer.Body, part)
		}
	}
}

// eventually counts attempts rather than time, so that a machine that stalls does not fail it.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for range 3000 {
		if holds() {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("gave up waiting until " + what)
}
