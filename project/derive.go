package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/indexer/derive"
	"github.com/winnow-project/winnow/indexer/embedding"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/table"
)

// Derived is what was done for one derived family.
type Derived struct {
	Index  string   `json:"index"`
	Kind   string   `json:"kind"`
	Fields []string `json:"fields"`
	derive.Counts
	Seconds float64 `json:"seconds"`
	// Delayed is why some vectors have yet to be computed.
	Delayed string `json:"delayed,omitempty"`
}

func (d Derived) gaveVectors() bool { return d.Kind == derive.Vectors && d.Computed > 0 }

// DeriveOptions adjusts DeriveTable.
type DeriveOptions struct {
	// All looks at every row instead of following the change log.
	All bool
	// Prune removes the cells that no index and no kept package uses.
	Prune bool
}

// TableDerived is the outcome of DeriveTable.
type TableDerived struct {
	Derived []Derived `json:"derived"`
	Pruned  int64     `json:"pruned"`
}

// DeriveTable brings the derived cells of a table's indexes up to date. An endpoint's failure is part of the result.
func (s *Indexes) DeriveTable(ctx context.Context, name string, options DeriveOptions) (TableDerived, error) {
	result := TableDerived{Derived: []Derived{}}
	if _, err := s.tables.Schema(ctx, name); err != nil {
		return result, err
	}
	if !s.tables.exists(name) {
		return result, fmt.Errorf("table %s is empty: run `winnow table load %s FILE`", name, name)
	}
	err := s.tables.With(ctx, name, func(t *table.Table) error {
		var keep []string
		for _, indexName := range slices.Sorted(maps.Keys(s.config.Indexes)) {
			if s.config.Indexes[indexName].Table != name {
				continue
			}
			derivers, err := s.indexDerivers(ctx, indexName)
			if err != nil {
				return err
			}
			done, err := s.runDerivers(ctx, t, derivers, deriveRun{all: options.All, wait: true})
			if result.Derived = append(result.Derived, done...); err != nil {
				return err
			}
			for _, d := range derivers {
				keep = append(keep, d.Family)
			}
		}
		if !options.Prune {
			return nil
		}
		read, err := s.familiesOfPackages(ctx, t)
		if err == nil {
			result.Pruned, err = derive.Prune(ctx, t, append(keep, read...))
		}
		return err
	})
	return result, err
}

// familiesOfPackages returns the families that deltas read. Only a version that holds t's change log can take deltas,
// so the holds lead to every such package, wherever it was built to.
func (s *Indexes) familiesOfPackages(ctx context.Context, t *table.Table) (families []string, err error) {
	places, err := indexer.HeldPlaces(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, place := range slices.Sorted(maps.Keys(places)) {
		var manifests []*pb.IndexManifest
		repository, err := s.Repository(ctx, "", s.config.Resolve(place))
		if err == nil {
			manifests, _, err = repository.Manifests(ctx)
		}
		if err == nil && len(manifests) == 0 {
			err = index.ErrNotPublished
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was pruned, because the packages in %s may use the cells and cannot be read: %w\n"+
				"If they are gone for good, run `winnow table holds %s --release '%s'`", place, err, t.Schema.Name, places[place])
		}
		for _, manifest := range manifests {
			plan, err := mapping.Compile(manifest.Config)
			if err != nil {
				return nil, err
			}
			families = append(families, plan.DecidingFamilies()...)
		}
	}
	return families, nil
}

// endpoint returns a client for the project's embedding that gives a model's vectors, or nil if none does.
func (s *Indexes) endpoint(model *pb.Embedding) (*embedding.Client, error) {
	for _, name := range slices.Sorted(maps.Keys(s.config.Embeddings)) {
		if declared := s.config.Embeddings[name]; proto.Equal(mapping.EmbeddingOf(declared), model) {
			return embedding.New(name, declared)
		}
	}
	return nil, nil
}

// configDerivers returns the derivers of an index as the project describes it.
func (s *Indexes) configDerivers(config *pb.IndexConfig) ([]*derive.Deriver, error) {
	derivers, err := derive.Derivers(config, s.endpoint)
	if !s.config.Indexes[config.Name].CacheTokens {
		derivers = slices.DeleteFunc(derivers, func(d *derive.Deriver) bool { return d.Embedding == nil })
	}
	return derivers, err
}

// indexDerivers adds to those the vectors of the current package, whose config may be an older one.
func (s *Indexes) indexDerivers(ctx context.Context, name string) ([]*derive.Deriver, error) {
	config, err := s.Config(ctx, name)
	if err != nil {
		return nil, err
	}
	derivers, err := s.configDerivers(config)
	if err != nil {
		return nil, err
	}
	repository, err := s.ownRepository(ctx, name, "")
	if err != nil {
		return nil, err
	}
	_, current, err := repository.Current(ctx)
	if errors.Is(err, index.ErrNotPublished) {
		return derivers, nil
	} else if err != nil || proto.Equal(current.Config, config) {
		return derivers, err
	}
	older, err := derive.Derivers(current.Config, s.endpoint)
	older = slices.DeleteFunc(older, func(d *derive.Deriver) bool { return d.Embedding == nil || slices.ContainsFunc(derivers, d.SameCells) })
	return append(older, derivers...), err
}

// deriveForBuild computes the cells that a build under config will read.
func (s *Indexes) deriveForBuild(ctx context.Context, t *table.Table, config *pb.IndexConfig) ([]Derived, error) {
	derivers, err := s.configDerivers(config)
	if err != nil {
		return nil, err
	}
	return s.runDerivers(ctx, t, derivers, deriveRun{wait: true})
}

// Derive computes the cells that an index's current package lacks, for a command that has no loop to do so.
func (s *Indexes) Derive(ctx context.Context, name, from string) error {
	return s.changeWithTable(ctx, name, from, func(repository *indexer.Repository, t *table.Table) error {
		_, current, err := repository.Current(ctx)
		if err == nil {
			_, err = s.deriveForPackage(ctx, t, current.Config)
		}
		return err
	})
}

// deriveForPackage follows the change log for the cells that a package reads. It starts no scan for tokens, which a delta does not need.
func (s *Indexes) deriveForPackage(ctx context.Context, t *table.Table, config *pb.IndexConfig) ([]Derived, error) {
	derivers, err := s.configDerivers(config)
	if err != nil {
		return nil, err
	}
	var needed []*derive.Deriver
	for _, d := range derivers {
		backlog, err := d.Backlog(ctx, t)
		if err != nil {
			return nil, err
		}
		if d.Embedding != nil || !backlog.Scanning {
			needed = append(needed, d)
		}
	}
	return s.runDerivers(ctx, t, needed, deriveRun{})
}

type deriveRun struct {
	all bool
	// wait waits for another process that is computing the same family. Otherwise the work is left to it.
	wait bool
	tell func(derive.Counts)
}

// runDerivers goes on past an endpoint that fails, and tells the user of it.
func (s *Indexes) runDerivers(ctx context.Context, t *table.Table, derivers []*derive.Deriver, run deriveRun) (done []Derived, err error) {
	for _, d := range derivers {
		started := time.Now()
		result := Derived{Index: d.Index, Kind: d.Kind(), Fields: d.Fields}
		result.Counts, err = s.runDeriver(ctx, t, d, run)
		if _, down := errors.AsType[*embedding.Error](err); down {
			result.Delayed = err.Error()
			s.report.Notice("The %s are delayed: %v\nNothing is lost: the next `winnow index update %s`, or `winnow serve`, goes on from here.",
				describeDeriver(d), err, d.Index)
		} else if err != nil {
			return done, err
		}
		result.Seconds = time.Since(started).Seconds()
		done = append(done, result)
	}
	return done, nil
}

func describeDeriver(d *derive.Deriver) string {
	return fmt.Sprintf("%s of %s in index %s", d.Kind(), strings.Join(d.Fields, ", "), d.Index)
}

// runDeriver takes a lock, so that no two processes pay for the same vectors.
func (s *Indexes) runDeriver(ctx context.Context, t *table.Table, d *derive.Deriver, run deriveRun) (counts derive.Counts, err error) {
	lock := flock.New(s.config.StatePath("locks", t.Schema.Name+d.Family))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o750); err != nil {
		return counts, err
	}
	locked, err := lock.TryLock()
	if err == nil && !locked && run.wait {
		notice := time.AfterFunc(ownerNoticeDelay, func() {
			s.report.Notice("Waiting for another Winnow process to compute the %s.", describeDeriver(d))
		})
		locked, err = lock.TryLockContext(ctx, ownerPollInterval)
		notice.Stop()
	}
	if !locked {
		return counts, err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	counts, err = d.Run(ctx, t, derive.Options{All: run.all, Report: s.report, Tell: run.tell})
	if counts.Refused > 0 {
		s.report.Notice("The endpoint refused %s of the texts for the %s. The first is %s\n"+
			"Each is tried again when it changes, or by `winnow table derive %s --all`.",
			humanize.Comma(counts.Refused), describeDeriver(d), counts.Refusal, t.Schema.Name)
	}
	return counts, err
}
