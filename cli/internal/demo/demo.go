// Package demo writes a sample project with generated data.
package demo

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed project
var project embed.FS

// marker tells a demo's folder from any other.
const marker = "data/.generated"

// Write creates the project in dir, which must be new, empty or an earlier demo. It overwrites nothing.
func Write(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
		return nil
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: name a new folder for the demo", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, err := fs.Sub(project, "project")
	if err != nil {
		return err
	}
	var videos, events bytes.Buffer
	return errors.Join(
		writeVideos(&videos),
		writeEvents(&events),
		os.CopyFS(dir, files),
		os.MkdirAll(filepath.Join(dir, "data"), 0o755),
		os.WriteFile(filepath.Join(dir, "data", "videos.jsonl"), videos.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, "data", "events.csv"), events.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, marker), nil, 0o644),
	)
}
