package project

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// exportStamp names a scheduled snapshot's folder, so that names sort by time.
const exportStamp = "20060102T150405Z"

// ExportIfDue writes a snapshot of a table to TO/TABLE/TIME if the newest one there is as old as the
// interval, and deletes those that are no longer kept. It returns the time of the newest.
func (s *Tables) ExportIfDue(ctx context.Context, name string, schedule config.ScheduledExport, now time.Time) (newest time.Time, err error) {
	folder, err := blob.Open(ctx, blob.Join(s.config.Resolve(schedule.To), name))
	if err != nil {
		return newest, err
	}
	files, err := listExports(ctx, folder)
	if err != nil {
		return newest, err
	}
	var finished []string
	for _, stamp := range slices.Sorted(maps.Keys(files)) {
		if slices.Contains(files[stamp], sstio.ManifestName) {
			finished = append(finished, stamp)
			newest, _ = time.Parse(exportStamp, stamp) // listExports has checked it.
		} else if err := s.deleteExport(ctx, name, folder, stamp, files[stamp]); err != nil {
			return newest, err
		}
	}
	if !now.Before(newest.Add(schedule.Every)) {
		newest = now.UTC().Truncate(time.Second)
		finished = append(finished, newest.Format(exportStamp))
		if _, err := s.Export(ctx, name, blob.Join(folder.URL(), newest.Format(exportStamp))); err != nil {
			return time.Time{}, err
		}
	}
	for _, stamp := range finished[:max(0, len(finished)-cmp.Or(schedule.Keep, config.DefaultKeptExports))] {
		if err := s.deleteExport(ctx, name, folder, stamp, files[stamp]); err != nil {
			return newest, err
		}
	}
	return newest, nil
}

// listExports returns the files that exports wrote in each subfolder that is named by a time.
func listExports(ctx context.Context, folder blob.Folder) (map[string][]string, error) {
	listed, err := folder.List(ctx, "")
	files := map[string][]string{}
	for _, file := range listed {
		stamp, name, _ := strings.Cut(file.Name, "/")
		if _, err := time.Parse(exportStamp, stamp); err == nil && sstio.IsExportFile(name) {
			files[stamp] = append(files[stamp], name)
		}
	}
	return files, err
}

func (s *Tables) deleteExport(ctx context.Context, name string, folder blob.Folder, stamp string, files []string) error {
	// The manifest goes first, so that what a crash leaves counts as unfinished.
	for _, file := range slices.Concat([]string{sstio.ManifestName}, files, []string{blob.LockName}) {
		if err := folder.Delete(ctx, stamp+"/"+file); err != nil {
			return err
		}
	}
	url := blob.Join(folder.URL(), stamp)
	if !blob.IsRemote(url) {
		_ = os.Remove(url) // It stays if someone has put other files in it.
	}
	return s.With(ctx, name, func(t *table.Table) error { return t.Release(ctx, table.SnapshotHoldPrefix+url) })
}
