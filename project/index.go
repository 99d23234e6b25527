package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/indexer/indexconfig"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/table"
)

func init() { checks = append(checks, (*App).checkIndexes) }

func (a *App) checkIndexes(ctx context.Context) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(a.Project.Indexes)) {
		// A fault in the table is reported with the tables.
		if _, err := a.Schema(ctx, a.Project.Indexes[name].Table); err == nil || a.checkIndexTable(name) != nil {
			_, err = a.IndexConfig(ctx, name)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (a *App) checkIndexTable(name string) error {
	declared, err := config.Lookup("index", a.Project.Indexes, name)
	if err != nil {
		return err
	}
	if _, err := config.Lookup("table", a.Project.Tables, declared.Table); err != nil {
		return a.Project.Locate(config.Key("indexes", name, "table").Errorf("%w", err))
	}
	return nil
}

// IndexConfig returns the config that a build of an index would use now.
func (a *App) IndexConfig(ctx context.Context, name string) (*pb.IndexConfig, error) {
	if err := a.checkIndexTable(name); err != nil {
		return nil, err
	}
	if a.Project.Indexes[name].KeptVersions() < 1 {
		return nil, a.Project.Locate(config.Key("indexes", name, "keep").Errorf("the current version counts, so keep at least 1"))
	}
	described, err := a.Schema(ctx, a.Project.Indexes[name].Table)
	if err != nil {
		return nil, err
	}
	configured, err := indexconfig.Configure(a.Project, name, described)
	return configured, a.Project.Locate(err)
}

// Repository returns the folder of an index's packages: url if that is given, or else the project's own for it.
func (a *App) Repository(ctx context.Context, name, url string) (*indexer.Repository, error) {
	if url == "" {
		declared, err := config.Lookup("index", a.Project.Indexes, name)
		if err != nil {
			return nil, err
		}
		url = a.Project.Resolve(cmp.Or(declared.Out, a.Project.StatePath("indexes", name)))
	}
	repository, err := indexer.OpenRepository(ctx, url, a.Report)
	if err == nil {
		repository.Place = strings.TrimPrefix(repository.Place, a.Project.Dir+"/")
	}
	return repository, err
}

// OpenPackage opens an index's current package. from is a URL that a build was given as its output, or empty.
func (a *App) OpenPackage(ctx context.Context, name, from string) (*index.Package, error) {
	repository, err := a.Repository(ctx, name, from)
	if err != nil {
		return nil, err
	}
	opened, err := index.OpenStorage(repository.Storage(ctx))
	if err != nil {
		return nil, adviseBuild(name, err)
	}
	if err := checkHolds(repository, opened.Manifest, name); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return opened, nil
}

// ownRepository is Repository for a caller that will change it, and refuses a folder that holds another index.
func (a *App) ownRepository(ctx context.Context, name, url string) (*indexer.Repository, error) {
	repository, err := a.Repository(ctx, name, url)
	if err != nil {
		return nil, err
	}
	if _, current, err := repository.Current(ctx); err == nil {
		return repository, checkHolds(repository, current, name)
	} else if errors.Is(err, publish.ErrShared) {
		return nil, err
	}
	return repository, nil
}

func checkHolds(repository *indexer.Repository, manifest *pb.IndexManifest, name string) error {
	if found := manifest.Config.Name; found != name {
		return fmt.Errorf("%s holds index %s, not %s: give each index a folder of its own", repository.Folder.URL(), found, name)
	}
	return nil
}

func adviseBuild(name string, err error) error {
	if errors.Is(err, index.ErrNotPublished) {
		return fmt.Errorf("%w: run `winnow index build %s`", err, name)
	}
	return err
}

// tableExists reports whether anything may have been stored in a table.
func (a *App) tableExists(name string) bool {
	_, err := os.Stat(a.tableDir(name))
	return err == nil || a.Project.Tables[name].Kvrocks != nil
}

// withIndexTable gives use the table of an index, or nil if the project has none to follow.
func (a *App) withIndexTable(ctx context.Context, name string, use func(*table.Table) error) error {
	if a.checkIndexTable(name) != nil || !a.tableExists(a.Project.Indexes[name].Table) {
		return use(nil)
	}
	return a.WithTable(ctx, a.Project.Indexes[name].Table, use)
}
