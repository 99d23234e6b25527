package indexer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// Job is all that a worker in any process needs to take part in a full build.
type Job struct {
	ID string
	// Out is the repository's URL.
	Out string
	// Manifest lacks its shards so far. Its rejected rows are those to pass over.
	Manifest   []byte
	Ranges     int
	MaxBadRows int64
}

const (
	shardSuffix  = ".shard"
	resultSuffix = ".result"

	progressRows = 4096
)

// openJob is a Job as one process holds it.
type openJob struct {
	Job
	repository *Repository
	manifest   *pb.IndexManifest
	// recipe covers everything but the rows that decides a shard's bytes.
	recipe []byte
}

func (job Job) open(ctx context.Context) (j *openJob, err error) {
	j = &openJob{Job: job, recipe: fmt.Appendf(nil, "%s %d ", version.Release, shard.Format)}
	if j.repository, err = OpenRepository(ctx, job.Out, progress.Discard{}); err != nil {
		return nil, err
	}
	if j.manifest, err = index.ParseManifest("of the job", job.Manifest); err != nil {
		return nil, err
	}
	analyzers, err := shard.Analyzers(j.manifest.Config)
	if err != nil {
		return nil, err
	}
	for _, analyzer := range analyzers {
		if analyzer != nil {
			j.recipe = append(j.recipe, analyzer.Fingerprint()...)
		}
	}
	j.recipe, err = (proto.MarshalOptions{Deterministic: true}).MarshalAppend(j.recipe, j.manifest.Config)
	return j, err
}

// Worker builds a job's shards. It is safe for concurrent use.
type Worker struct {
	*openJob
	encoders *encoders
	// earlier lists the shards of the last build, if that had the same recipe.
	earlier []*pb.RangeResult
	// reported holds the ids of the rows to pass over if they cannot be indexed.
	reported map[string]bool
}

// NewWorker prepares for a job.
func NewWorker(ctx context.Context, job Job) (*Worker, error) {
	opened, err := job.open(ctx)
	if err != nil {
		return nil, err
	}
	encoders, err := newEncoders(opened.manifest.Config)
	if err != nil {
		return nil, err
	}
	w := &Worker{openJob: opened, encoders: encoders, earlier: opened.readLastBuild(ctx), reported: map[string]bool{}}
	for _, row := range opened.manifest.RejectedRows {
		w.reported[row.Id] = true
	}
	return w, nil
}

// BuildRange writes a range's shard, unless an earlier build of the same rows left it intact. It can be repeated.
func (w *Worker) BuildRange(ctx context.Context, rows sstio.Range, task progress.Task) (*pb.RangeResult, error) {
	stem := w.stem(rows)
	var result *pb.RangeResult
	if finished := w.openBuilt(ctx, stem); finished != nil {
		finished.close()
		result = finished.result
		stats := result.Stats
		stats.ReusedShards, stats.StageNanos = 1, nil
		stats.TokenizedTexts, stats.CachedTexts, stats.ReusedTexts = 0, 0, stats.TokenizedTexts+stats.CachedTexts+stats.ReusedTexts
		task.Add(rows.Rows())
	} else {
		var err error
		if result, err = w.write(ctx, stem, rows, task); err != nil {
			return nil, err
		}
	}
	result.Range, result.FirstId, result.LastId = int32(rows.Index()), rows.First(), rows.Last()
	w.passOver(result.Stats)
	return result, w.checkRejections(result.Stats)
}

// stem starts the names of a range's shard and result.
func (w *Worker) stem(rows sstio.Range) string {
	digest := rows.Digest(w.encoders.plan.DecidingFamilies()...)
	key := sha256.Sum256(slices.Concat(w.recipe, digest[:]))
	return fmt.Sprintf("%s/%x", shardsDir, key[:16])
}

func (w *Worker) write(ctx context.Context, stem string, rows sstio.Range, task progress.Task) (*pb.RangeResult, error) {
	e, err := w.encoders.get()
	if err != nil {
		return nil, err
	}
	defer w.encoders.put(e)
	var result *pb.RangeResult
	err = w.repository.folder.Write(ctx, stem+shardSuffix, func(out io.Writer) (err error) {
		e.start(out, nil)
		if earlier := w.openEarlier(ctx, rows); earlier != nil {
			defer earlier.close()
			e.writer.Reuse(earlier.reader)
		}
		if err = w.read(ctx, e, rows, task); err == nil {
			result, err = e.finish()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	result.Shard.Name = stem + shardSuffix
	data, err := proto.Marshal(result)
	if err == nil {
		err = blob.WriteFile(ctx, w.repository.folder, stem+resultSuffix, data)
	}
	addStage(result.Stats, StageWrite, e.lap())
	return result, err
}

func (w *Worker) read(ctx context.Context, e *encoder, rows sstio.Range, task progress.Task) error {
	table := e.plan.Table
	err := rows.Read(ctx, table, e.plan.FamilyNames(), func(row *sstio.Row) error {
		for i := range e.cells {
			e.cells[i].Payload, e.cells[i].Present = row.Payload(i)
		}
		if err := e.add(row.ID); err != nil {
			if malformed, ok := errors.AsType[*mapping.MalformedError](err); ok {
				return rows.Corrupt(table.IDKind.AppendKey(nil, row.ID, malformed.Family), err)
			}
			return err
		}
		if e.stats.Rows%progressRows != 0 {
			return nil
		}
		task.Add(progressRows)
		w.passOver(e.stats)
		return w.checkRejections(e.stats)
	})
	task.Add(e.stats.Rows % progressRows)
	return err
}

// WriteManifest stores the manifest of the built ranges. It is not yet published.
func (job Job) WriteManifest(ctx context.Context, results []*pb.RangeResult) error {
	opened, err := job.open(ctx)
	if err != nil {
		return err
	}
	byRange := make([]*pb.RangeResult, job.Ranges)
	for _, result := range results {
		byRange[result.Range] = result
	}
	manifest := opened.manifest
	dimensions := make([]int32, len(manifest.Config.Fields))
	for i, result := range byRange {
		if result == nil {
			return fmt.Errorf("range %d of %d was not built", i+1, len(byRange))
		}
		for field, length := range result.Dimensions {
			if length != 0 && dimensions[field] != 0 && length != dimensions[field] {
				return fmt.Errorf("field %s has vectors of %d and of %d dimensions: give all rows vectors of one length",
					manifest.Config.Fields[field].Name, dimensions[field], length)
			}
			dimensions[field] = max(dimensions[field], length)
		}
		manifest.Shards = append(manifest.Shards, result.Shard)
		addStats(manifest.Stats, result.Stats)
	}
	if err := job.checkRejections(manifest.Stats); err != nil {
		return err
	}
	manifest.RejectedRows, manifest.Stats.RejectedRows = manifest.Stats.RejectedRows, nil
	if err := opened.writeLastBuild(ctx, byRange); err != nil {
		return err
	}
	return opened.repository.writeManifest(ctx, builtManifest(job.ID), manifest)
}

func builtManifest(job string) string { return manifestsDir + "/" + job + "-built.pb" }
