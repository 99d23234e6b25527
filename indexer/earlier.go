package indexer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"math/big"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// lastBuildName is a pb.LastBuild. A manifest would not serve: it drops a shard once deltas have replaced its documents.
// Whatever is wrong with this file or with what it lists, building from the rows alone gives the same bytes.
const lastBuildName = "last-build.pb"

func (j *openJob) recipeDigest() []byte {
	digest := sha256.Sum256(j.recipe)
	return digest[:]
}

func (j *openJob) writeLastBuild(ctx context.Context, results []*pb.RangeResult) error {
	last := &pb.LastBuild{Recipe: j.recipeDigest()}
	for _, result := range results {
		last.Ranges = append(last.Ranges, &pb.RangeResult{FirstId: result.FirstId, LastId: result.LastId, Shard: result.Shard})
	}
	data, err := proto.Marshal(last)
	if err != nil {
		return err
	}
	return blob.WriteFile(ctx, j.repository.folder, lastBuildName, data)
}

func (j *openJob) readLastBuild(ctx context.Context) []*pb.RangeResult {
	data, err := j.repository.folder.ReadFile(ctx, lastBuildName)
	last := &pb.LastBuild{}
	if err != nil || proto.Unmarshal(data, last) != nil || !bytes.Equal(last.Recipe, j.recipeDigest()) {
		return nil
	}
	return last.Ranges
}

// openEarlier returns the last build's shard that is likely to have the most rows in common with a range, if any.
func (w *Worker) openEarlier(ctx context.Context, rows sstio.Range) *builtShard {
	var best *pb.ShardFile
	var most float64
	for _, earlier := range w.earlier {
		if common := float64(earlier.Shard.GetDocuments()) * shareWithin(earlier.FirstId, earlier.LastId, rows.First(), rows.Last()); common > most {
			best, most = earlier.Shard, common
		}
	}
	if best == nil {
		return nil
	}
	built := w.openBuilt(ctx, strings.TrimSuffix(best.Name, shardSuffix))
	if built != nil && built.result.Shard.Checksum != best.Checksum { // Not the file that was built under this recipe.
		built.close()
		return nil
	}
	return built
}

// shareWithin returns the share of the ids from first to last that also lie between from and to, taking ids as fractions.
func shareWithin(first, last, from, to []byte) float64 {
	if bytes.Compare(from, first) < 0 {
		from = first
	}
	if bytes.Compare(last, to) < 0 {
		to = last
	}
	if bytes.Compare(from, to) > 0 {
		return 0
	}
	width := max(len(first), len(last), len(from), len(to))
	number := func(id []byte) *big.Int { return new(big.Int).Lsh(new(big.Int).SetBytes(id), uint(8*(width-len(id)))) }
	count := func(low, high []byte) *big.Int {
		difference := number(high)
		return difference.Add(difference.Sub(difference, number(low)), big.NewInt(1))
	}
	share, _ := new(big.Rat).SetFrac(count(from, to), count(first, last)).Float64()
	return share
}

// builtShard is a shard of an earlier build, with every byte checked.
type builtShard struct {
	result *pb.RangeResult
	reader *shard.Reader
	file   index.File
}

// openBuilt returns the shard stored under stem, or nil unless it and its result are sound.
func (w *Worker) openBuilt(ctx context.Context, stem string) *builtShard {
	data, err := w.repository.folder.ReadFile(ctx, stem+resultSuffix)
	result := &pb.RangeResult{}
	if err != nil || proto.Unmarshal(data, result) != nil || result.Stats == nil || result.Shard.GetName() != stem+shardSuffix ||
		result.Stats.Indexed != result.Shard.Documents || len(result.Shard.Deleted) > 0 {
		return nil
	}
	built := &builtShard{result: result}
	if built.file, err = w.repository.Storage(ctx).Open(result.Shard.Name); err != nil {
		return nil
	}
	if built.reader, err = shard.Open(result.Shard.Name, built.file, result.Shard, w.manifest.Config); err != nil || built.reader.Verify() != nil {
		built.close()
		return nil
	}
	return built
}

func (b *builtShard) close() { _ = b.file.Close() } // It was only read.
