package duckdb

import (
	"iter"
	"sync/atomic"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Chunks change goroutine in batches, as waking a thread costs as much as reading a chunk.
const (
	batchChunks  = 16
	batchesAhead = 2
)

// A fetcher yields a result's chunks, each valid until the next.
type fetcher func(capi.Connection, capi.Result) iter.Seq[capi.DataChunk]

func fetchEach(_ capi.Connection, result capi.Result) iter.Seq[capi.DataChunk] {
	return func(yield func(capi.DataChunk) bool) {
		for more := true; more; {
			data := capi.FetchChunk(result)
			if data.Ptr == nil {
				return
			}
			more = yield(data)
			capi.DestroyDataChunk(&data)
		}
	}
}

// fetchAhead fetches a long result on a goroutine of its own, as a streaming query advances only while a fetch waits for it.
func fetchAhead(connection capi.Connection, result capi.Result) iter.Seq[capi.DataChunk] {
	return func(yield func(capi.DataChunk) bool) {
		batches, batch := make(chan []capi.DataChunk, batchesAhead), fetchBatch(result)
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
			capi.Interrupt(connection)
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

func fetchBatch(result capi.Result) (batch []capi.DataChunk) {
	for len(batch) < batchChunks {
		data := capi.FetchChunk(result)
		if data.Ptr == nil {
			break
		}
		batch = append(batch, data)
	}
	return batch
}

func destroy(batch []capi.DataChunk) {
	for i := range batch {
		capi.DestroyDataChunk(&batch[i])
	}
}
