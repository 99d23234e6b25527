package events

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/schema/config"
)

const sourceDir = "events"

// A Project is a Winnow project whose source "events" is links to the files of some Data.
type Project struct {
	Data
	Folder string
	// IDColumns holds the entity of each column in which aliases are resolved.
	IDColumns map[string]string
}

// Write writes winnow.yaml, with the source beside the given sections, and the templates.
func (p Project) Write(sections map[string]any, templates map[string]string) error {
	source := map[string]any{"path": sourceDir, "date": "dt"}
	if p.IDColumns != nil {
		source["ids"] = p.IDColumns
	}
	if p.Layout == OneFile {
		source["date"] = "ts"
	}
	sections["sources"] = map[string]any{"events": source}
	text, err := yaml.Marshal(sections)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(p.Folder, profiling.TemplateDir), 0o755); err != nil {
		return err
	}
	for name, sql := range templates {
		if err := os.WriteFile(filepath.Join(p.Folder, profiling.TemplateDir, name+".sql"), []byte(sql+"\n"), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(p.Folder, config.FileName), text, 0o644)
}

// Reset leaves the project with no state at all, and with its first days.
func (p Project) Reset(days int) error {
	for _, dir := range []string{config.StateDir, sourceDir} {
		if err := os.RemoveAll(filepath.Join(p.Folder, dir)); err != nil {
			return err
		}
	}
	if p.Layout == OneFile {
		return p.linkFile(days)
	}
	for day := range days {
		if err := p.linkDay(day); err != nil {
			return err
		}
	}
	return nil
}

// AddDay adds a day's partition, or replaces the one file by a file that has that day too.
func (p Project) AddDay(day int) error {
	if p.Layout == OneFile {
		return p.linkFile(day + 1)
	}
	return p.linkDay(day)
}

// LiveThrough starts anew without the last days. Before it adds each of them, it runs a command for the day before.
func (p Project) LiveThrough(ctx context.Context, mornings int, command ...string) error {
	if p.Layout == OneFile { // The cache has only the last two files.
		mornings = 1
	}
	err := p.Reset(Days - mornings)
	for day := Days - mornings; day < Days && err == nil; day++ {
		if _, err = p.Winnow(ctx, append(command, "--date", Day(day-1))...); err == nil {
			err = p.AddDay(day)
		}
	}
	return err
}

func (p Project) linkFile(days int) error {
	return link(filepath.Join(p.dir, fileOf(days)), filepath.Join(p.Folder, sourceDir, "events.parquet"))
}

func (p Project) linkDay(day int) error {
	if err := p.linkTree(p.dir, folderOf(day)); err != nil || !p.IsLake() {
		return err
	}
	return p.linkTree(filepath.Join(p.dir, commitsDir, folderOf(day)), "")
}

// linkTree links the files of a folder within root to the same places within the source.
func (p Project) linkTree(root, folder string) error {
	return filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return link(path, filepath.Join(p.Folder, sourceDir, strings.TrimPrefix(path, root)))
	})
}

// link makes a symbolic link, since a hard one would change the file's ctime under every other project.
// It also brings the file into the page cache, so that no engine waits for the disk.
func link(target, name string) error {
	if err := errors.Join(os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o755), os.Symlink(target, name)); err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, file)
	return errors.Join(err, file.Close())
}

// A Cost is what a process took, and the bytes that the project keeps after it.
type Cost struct {
	measure.Result
	Disk int64
}

// Winnow measures a command.
func (p Project) Winnow(ctx context.Context, args ...string) (Cost, error) {
	result, err := measure.Run(measure.Winnow(ctx, p.Folder, args...), 0)
	if err != nil {
		return Cost{}, err
	}
	disk, err := measure.FolderSize(filepath.Join(p.Folder, config.StateDir))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return Cost{Result: result, Disk: disk}, err
}

// Median returns the run with the middle wall time. There must be a run.
func Median(runs []Cost) Cost {
	results := make([]measure.Result, len(runs))
	for i, run := range runs {
		results[i] = run.Result
	}
	return Cost{Result: measure.Median(results), Disk: runs[0].Disk}
}

// Cells returns the wall time, CPU time, peak memory and disk as four table cells.
func (c Cost) Cells() []string {
	if c.Disk == 0 {
		return append(c.Result.Cells(), "")
	}
	return append(c.Result.Cells(), measure.Megabytes(c.Disk))
}
