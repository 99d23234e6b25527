package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	dimensions      = 384
	vectorsPerShard = 25_000
)

// scanVectors compares a search for the nearest ten with the fastest read of as many bytes that Go has.
func (b *benchmark) scanVectors(ctx context.Context, x *indexes) (err error) {
	dir, err := os.MkdirTemp(x.dir, "vectors-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	random := rand.New(rand.NewPCG(1, 1))
	p, err := b.buildVectors(x, dir, random)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()

	request := index.Request{Near: &index.Near{Vector: randomVector(random, nil)}, IDsOnly: true}
	scan, err := median(func() error {
		_, err := p.Search(ctx, request)
		return err
	})
	memory := bytes.Repeat([]byte{1}, b.vectors*dimensions*4)
	read, readErr := median(func() error {
		if bytes.IndexByte(memory, 0) >= 0 {
			return errors.New("the memory was not read to its end")
		}
		return nil
	})
	table := measure.NewTable("", "Time", "Rate", "Against memory")
	add := func(name string, taken time.Duration) {
		table.Add(name, milliseconds(taken), fmt.Sprintf("%.1f GB/s", float64(len(memory))/taken.Seconds()/1e9), measure.Ratio(taken, read))
	}
	add("Nearest ten", scan)
	add("`bytes.IndexByte`", read)
	fmt.Printf("## %s vectors of %d dimensions, on one thread\n\n%s\n", humanize.Comma(int64(b.vectors)), dimensions, table)
	return errors.Join(err, readErr)
}

func randomVector(random *rand.Rand, dst []float32) []float32 {
	for range dimensions {
		dst = append(dst, random.Float32()-0.5)
	}
	return dst
}

// buildVectors writes shards itself, since the same vectors as JSON would take gigabytes. It borrows the corpus's table.
func (b *benchmark) buildVectors(x *indexes, dir string, random *rand.Rand) (*index.Package, error) {
	documents, err := index.Open(x.packages())
	if err != nil {
		return nil, err
	}
	manifest := &pb.IndexManifest{Config: proto.CloneOf(documents.Manifest.Config)}
	manifest.Config.Fields = []*pb.IndexField{{Name: "embedding", Type: pb.IndexField_VECTOR}}
	writer, err := shard.NewWriter(manifest.Config, schema.IntIDs)
	if err = errors.Join(err, documents.Close()); err != nil {
		return nil, err
	}
	document := shard.Document{Fields: make([]shard.Values, 1)}
	for first := 0; first < b.vectors; first += vectorsPerShard {
		var file bytes.Buffer
		writer.Start(&file)
		for id := first; id < min(first+vectorsPerShard, b.vectors); id++ {
			document.ID, document.Fields[0].Vector = schema.IntID(uint64(id)), randomVector(random, document.Fields[0].Vector[:0])
			if err := writer.Add(&document); err != nil {
				return nil, err
			}
		}
		listed, err := writer.Finish()
		if err != nil {
			return nil, err
		}
		listed.Name, manifest.Shards = fmt.Sprint(first, ".shard"), append(manifest.Shards, listed)
		if err := os.WriteFile(filepath.Join(dir, listed.Name), file.Bytes(), 0o600); err != nil {
			return nil, err
		}
	}
	return index.OpenManifest(index.Dir(dir), manifest)
}
