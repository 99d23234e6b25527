// Command bleve is Bleve as a benchmark peer. ../README.md describes its use.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/index/scorch"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 || os.Args[1] != "index" {
		log.Fatal("usage: index CASE DIR BLOCKS")
	}
	// Bleve allocates for every token, so it pays to collect garbage rarely.
	debug.SetGCPercent(setting("PEER_GC_PERCENT", 400))
	indexed, err := build(os.Args[2], os.Args[3], os.Args[4])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("{\"indexed\":%d}\n", indexed)
}

// setting reads a whole number from the environment, so that settings can be tried without a rebuild.
func setting(name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil {
		log.Fatalf("%s: %v", name, err)
	}
	return value
}

// build indexes large batches on every core. Bleve's offline builder works on one.
func build(caseName, dir, blocksPath string) (uint64, error) {
	analyzer, err := newAnalyzer(caseName)
	if err != nil {
		return 0, err
	}
	file, err := os.Open(blocksPath)
	if err != nil {
		return 0, err
	}
	input := &blockReader{file: file, analyzer: analyzer}
	index, err := bleve.NewUsing(dir, bleve.NewIndexMapping(), scorch.Name, scorch.Name, map[string]any{
		// No segment is small enough to merge, on disk or in memory.
		"scorchMergePlanOptions": map[string]any{"MaxSegmentSize": 2},
		"scorchPersisterOptions": map[string]any{"NumPersisterWorkers": 2, "MaxSizeInMemoryMergePerWorker": 1},
	})
	if err != nil {
		return 0, err
	}

	errs := make([]error, runtime.NumCPU())
	var workers sync.WaitGroup
	for i := range errs {
		workers.Go(func() { errs[i] = indexBatches(index, input, setting("PEER_BATCH", 2000)) })
	}
	workers.Wait()
	indexed, err := index.DocCount()
	return indexed, errors.Join(errors.Join(errs...), err, index.Close(), file.Close())
}

// indexBatches indexes blocks until the input ends. A batch is on disk when its call returns.
func indexBatches(index bleve.Index, input *blockReader, batchSize int) error {
	batch := index.NewBatch()
	for {
		documents, err := input.next()
		if err != nil {
			return err
		}
		if len(documents) == 0 {
			return index.Batch(batch)
		}
		for _, doc := range documents {
			if err := batch.IndexAdvanced(doc); err != nil {
				return err
			}
		}
		if batch.Size() >= batchSize {
			if err := index.Batch(batch); err != nil {
				return err
			}
			batch.Reset()
		}
	}
}
