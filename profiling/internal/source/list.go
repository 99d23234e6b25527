package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/lake"
)

func (*Files) list(ctx context.Context, d declaration) ([]filereader.File, error) {
	var files []filereader.File
	var local []string
	listed := map[string]bool{}
	for _, path := range d.Path {
		if !blob.IsRemote(path) {
			local = append(local, d.project.Resolve(strings.TrimPrefix(path, "file://")))
			continue
		}
		found, err := listRemote(ctx, path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if !listed[file.Path] { // as with local paths that overlap
				listed[file.Path], files = true, append(files, file)
			}
		}
	}
	found, err := filereader.Expand(local...)
	return append(files, found...), err
}

// listRemote lists the objects that a URL names as a file, a folder or a glob.
func listRemote(ctx context.Context, url string) ([]filereader.File, error) {
	bucket, pattern := splitBucket(strings.TrimSuffix(url, "/"))
	folder, err := blob.Open(ctx, bucket)
	if err != nil {
		return nil, err
	}
	dir := pattern
	if strings.ContainsAny(pattern, "*?[{") {
		dir, _ = doublestar.SplitPattern(pattern)
		dir = strings.TrimPrefix(dir, ".")
	} else if object, err := folder.Stat(ctx, pattern); err == nil && object.Size > 0 {
		return []filereader.File{{Path: url, Size: object.Size, ModTime: object.Modified.UTC()}}, lake.Check(ctx, folder, []string{pattern}, nil)
	}
	objects, err := folder.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	var files []filereader.File
	var names []string
	for _, object := range objects {
		matches := doublestar.MatchUnvalidated(strings.TrimPrefix(pattern+"/**", "/"), object.Name)
		if matches && !slices.ContainsFunc(strings.Split(strings.TrimPrefix(object.Name, dir), "/"), filereader.IsBookkeeping) {
			files = append(files, filereader.File{Path: blob.Join(bucket, object.Name), Size: object.Size, ModTime: object.Modified.UTC()})
			names = append(names, object.Name)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no data file matches %s", url)
	}
	return files, lake.Check(ctx, folder, names, &lake.Listing{Dir: dir, Files: objects})
}

func splitBucket(url string) (bucket, name string) {
	scheme, rest, _ := strings.Cut(url, "://")
	bucket, name, _ = strings.Cut(rest, "/")
	return scheme + "://" + bucket, name
}
