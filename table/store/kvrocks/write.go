package kvrocks

import (
	"context"
	_ "embed" // for the script
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/store"
)

//go:embed write.lua
var writeScript string

// Write implements store.Store. Each partition's updates commit by themselves, so an error may leave some committed.
func (s *Store) Write(ctx context.Context, batch store.Batch) ([]int, error) {
	places := make([][]int, s.Partitions)
	for i, update := range batch.Updates {
		partition := s.partitionOf(update.Key)
		places[partition] = append(places[partition], i)
	}
	refusedOf := make([][]int, s.Partitions)
	var writing errgroup.Group
	for partition := range places {
		if len(places[partition]) > 0 {
			writing.Go(func() (err error) {
				refusedOf[partition], err = s.writePartition(ctx, partition, batch.Updates, places[partition])
				return err
			})
		}
	}
	if err := writing.Wait(); err != nil {
		return nil, s.describe(err)
	}
	if refused := slices.Concat(refusedOf...); len(refused) > 0 {
		slices.Sort(refused)
		return refused, nil
	}
	return nil, s.describe(s.writeMarks(ctx, batch.Marks))
}

func (s *Store) writePartition(ctx context.Context, partition int, updates []store.Update, places []int) (refused []int, err error) {
	// A random stamp, unlike a count, lets the script know a write that it has already committed.
	arguments, now := []any{encodeStamp(rand.Uint64() | 1)}, time.Now()
	for _, place := range places {
		update := updates[place]
		arguments = append(arguments, update.Key, encodeStamp(update.Stamp), encodeChange(update, now), len(update.Cells))
		for _, cell := range update.Cells {
			arguments = append(arguments, string(update.Key)+":"+cell.Family, cell.Value)
		}
	}
	// A script alone is isolated, but Kvrocks commits its commands one by one. A transaction is one write batch.
	transaction := s.client.TxPipeline()
	keys := []string{s.partitionKey(partition, "rows"), s.partitionKey(partition, "log"), s.partitionKey(partition, "bounds")}
	script := transaction.Eval(ctx, writeScript, keys, arguments...)
	if _, err := transaction.Exec(ctx); err != nil {
		return nil, err
	}
	stale, err := script.Int64Slice()
	for _, i := range stale {
		refused = append(refused, places[i])
	}
	return refused, err
}

// encodeStamp gives nothing for the stamp of a row that was never written.
func encodeStamp(stamp uint64) []byte {
	if stamp == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, stamp)
}

func (s *Store) writeMarks(ctx context.Context, marks map[string][]byte) error {
	_, err := s.client.TxPipelined(ctx, func(transaction redis.Pipeliner) error {
		for name, value := range marks {
			if len(value) == 0 {
				transaction.HDel(ctx, s.tableKey("marks"), name)
			} else {
				transaction.HSet(ctx, s.tableKey("marks"), name, value)
			}
		}
		return nil
	})
	return err
}
