package warehouse

import (
	"iter"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Chunks change goroutine in batches, as waking a thread costs as much as reading a chunk.
const (
	batchChunks  = 16
	batchesAhead = 2
)

// fetchAhead yields a result's chunks, each valid until the next. A streaming query
// advances only while a fetch waits for it, so a long result is fetched on a goroutine of its own.
func fetchAhead(connection duckdb.Connection, result duckdb.Result) iter.Seq[duckdb.DataChunk] {
	return func(yield func(duckdb.DataChunk) bool) {
		batches, batch := make(chan []duckdb.DataChunk, batchesAhead), fetchBatch(result)
		var stopped atomic.Bool
		if len(batch) < batchChunks {
			close(batches)
		} else {
			go func() {
				defer close(batches)
				for more := true; more && !stopped.Load(); {
					next := fetchBatch(result)
					more = len(next) == batchChunks
					batches <- next
				}
			}()
		}
		defer func() {
			stopped.Store(true)
			duckdb.Interrupt(connection)
			destroy(batch)
			for unread := range batches {
				destroy(unread)
			}
		}()
		for more := true; more; batch, more = <-batches {
			for _, data := range batch {
				if !yield(data) {
					return
				}
			}
			destroy(batch)
		}
	}
}

func fetchBatch(result duckdb.Result) (batch []duckdb.DataChunk) {
	for len(batch) < batchChunks {
		data := duckdb.FetchChunk(result)
		if data.Ptr == nil {
			break
		}
		batch = append(batch, data)
	}
	return batch
}

func destroy(batch []duckdb.DataChunk) {
	for i := range batch {
		duckdb.DestroyDataChunk(&batch[i])
	}
}
