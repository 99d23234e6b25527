package project

import (
	"context"
	"time"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/table"
)

// IndexVersion describes a full build, with the deltas on top of it.
type IndexVersion struct {
	Version string `json:"version"`
	Current bool   `json:"current"`
	indexer.Summary
	// Updated is when the build or its last delta was published.
	Updated      time.Time      `json:"updated"`
	SnapshotTime time.Time      `json:"snapshot_time"`
	Position     table.Position `json:"position"`

	// LeftOut lists the rows that have no document because they cannot be indexed.
	LeftOut []LeftOutRow `json:"left_out,omitempty"`

	// The rest is about the full build alone. Rows is the sum of the next four.
	Rows     int64 `json:"rows"`
	Withheld int64 `json:"withheld"`
	Filtered int64 `json:"filtered"`
	Rejected int64 `json:"rejected"`
	// PassedOver counts the rejected rows that deltas had reported, and that so did not stop the build.
	PassedOver   int64       `json:"passed_over"`
	Indexed      int64       `json:"indexed"`
	Rejections   []string    `json:"rejections,omitempty"`
	ReusedShards int64       `json:"reused_shards"`
	Stages       []StageTime `json:"stages"`
	// MissingVectors were left out because they had yet to be computed. Deltas bring them.
	MissingVectors int64 `json:"missing_vectors"`
	// The values of text fields, by where their terms came from: the analyzer, cached tokens, or an earlier build.
	TokenizedTexts int64 `json:"tokenized_texts"`
	CachedTexts    int64 `json:"cached_texts"`
	ReusedTexts    int64 `json:"reused_texts"`
}

// LeftOutRow is a row that an index cannot hold.
type LeftOutRow struct {
	Index string `json:"index"`
	ID    string `json:"id"`
	Cause string `json:"cause"`
}

// LeftOutRows returns a package's list of such rows, the latest last.
func LeftOutRows(manifest *pb.IndexManifest) (rows []LeftOutRow) {
	for _, row := range manifest.RejectedRows {
		rows = append(rows, LeftOutRow{Index: manifest.Config.Name, ID: row.Id, Cause: row.Cause})
	}
	return rows
}

// StageTime is the time spent in one stage of a build, summed over workers.
type StageTime struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

func describeVersion(manifest *pb.IndexManifest, current bool) IndexVersion {
	stats := manifest.Stats
	v := IndexVersion{
		Version: manifest.Id, Current: current, Summary: indexer.Summarize(manifest), Position: indexer.PositionOf(manifest),
		Updated: manifest.Updated.AsTime(), SnapshotTime: manifest.Source.GetTime().AsTime(),
		Rows: stats.GetRows(), Withheld: stats.GetWithheld(), Filtered: stats.GetFiltered(), Rejected: stats.GetRejected(),
		Indexed: stats.GetIndexed(), Rejections: stats.GetRejections(), ReusedShards: stats.GetReusedShards(),
		MissingVectors: stats.GetMissingVectors(), TokenizedTexts: stats.GetTokenizedTexts(), CachedTexts: stats.GetCachedTexts(),
		ReusedTexts: stats.GetReusedTexts(), PassedOver: stats.GetPassedOver(), LeftOut: LeftOutRows(manifest),
	}
	for _, stage := range indexer.Stages {
		if nanos, ran := stats.GetStageNanos()[stage]; ran {
			v.Stages = append(v.Stages, StageTime{Name: stage, Seconds: time.Duration(nanos).Seconds()})
		}
	}
	return v
}

// Versions lists an index's versions, oldest first.
func (s *Indexes) Versions(ctx context.Context, name, from string) ([]IndexVersion, error) {
	repository, err := s.Repository(ctx, name, from)
	if err != nil {
		return nil, err
	}
	manifests, current, err := repository.Manifests(ctx)
	versions := []IndexVersion{}
	for _, manifest := range manifests {
		versions = append(versions, describeVersion(manifest, manifest.Id == current))
	}
	return versions, err
}

// RollBack returns to a version, or with none given to the one before the current, keeping the edits made since.
func (s *Indexes) RollBack(ctx context.Context, name, from, version string, allowStale bool) (described IndexVersion, err error) {
	err = s.change(ctx, name, from, func(repository *indexer.Repository, t *table.Table) error {
		manifest, err := repository.Rollback(ctx, t, version, allowStale)
		if err == nil {
			described = describeVersion(manifest, true)
		}
		return err
	})
	return described, err
}

// Prune keeps the current version and the newest keep, and removes everything else.
func (s *Indexes) Prune(ctx context.Context, name, from string, keep int) (pruned catalog.Pruned, err error) {
	err = s.change(ctx, name, from, func(repository *indexer.Repository, t *table.Table) (err error) {
		if pruned, err = repository.Prune(ctx, t, keep); err == nil && t != nil {
			s.tables.trimLog(ctx, t)
		}
		return err
	})
	return pruned, err
}

// change gives change an index's repository, and its table or nil.
func (s *Indexes) change(ctx context.Context, name, from string, change func(*indexer.Repository, *table.Table) error) error {
	repository, err := s.ownRepository(ctx, name, from)
	if err != nil {
		return err
	}
	return adviseBuild(name, s.withTable(ctx, name, func(t *table.Table) error { return change(repository, t) }))
}
