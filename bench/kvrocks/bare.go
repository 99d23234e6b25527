package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/source/sourcetest"
	"github.com/winnow-project/winnow/table/store/kvrocks"
)

const (
	loadBatchRows = 8192
	scanFields    = 2048
)

// bare spreads the cells over as many hashes as Winnow does, and sends each hash one command for a batch, all at once.
// It keeps no change log, and reads nothing before it writes.
type bare struct {
	redis redis.UniversalClient
	texts [][]byte
}

func newBare(_ context.Context, _ string, addresses []string, rows int) (client, func() error, error) {
	b := bare{redis: redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addresses, Password: sourcetest.KvrocksPassword, Protocol: 2, DisableIdentity: true})}
	for id := range rows {
		b.texts = append(b.texts, text(id))
	}
	return b, b.redis.Close, nil
}

func field(id int, family string) string { return fmt.Sprintf("%08x:%s", id, family) }

func (b bare) all() []int {
	ids := make([]int, len(b.texts))
	for id := range ids {
		ids[id] = id
	}
	return ids
}

// eachHash returns the sum of what do returns.
func eachHash(ids []int, do func(hash string, ids []int) (int, error)) (int, error) {
	var parts [kvrocks.DefaultPartitions][]int
	for _, id := range ids {
		parts[id%len(parts)] = append(parts[id%len(parts)], id)
	}
	var group errgroup.Group
	var total atomic.Int64
	for i, part := range parts {
		if len(part) > 0 {
			group.Go(func() error {
				count, err := do(fmt.Sprint("rows", i), part)
				total.Add(int64(count))
				return err
			})
		}
	}
	err := group.Wait()
	return int(total.Load()), err
}

func (b bare) set(ctx context.Context, ids []int, withText bool) error {
	_, err := eachHash(ids, func(hash string, ids []int) (int, error) {
		var pairs []any
		for _, id := range ids {
			if withText {
				pairs = append(pairs, field(id, "stat"), 1, field(id, "text"), b.texts[id])
			} else {
				pairs = append(pairs, field(id, "stat"), 2)
			}
		}
		return 0, b.redis.HSet(ctx, hash, pairs...).Err()
	})
	return err
}

func (b bare) load(ctx context.Context) error {
	for batch := range slices.Chunk(b.all(), loadBatchRows) {
		if err := b.set(ctx, batch, true); err != nil {
			return err
		}
	}
	return nil
}

func (b bare) update(ctx context.Context, ids []int) error { return b.set(ctx, ids, false) }

func (b bare) get(ctx context.Context, ids []int) (int, error) {
	return eachHash(ids, func(hash string, ids []int) (int, error) {
		var fields []string
		for _, id := range ids {
			fields = append(fields, field(id, "stat"), field(id, "text"))
		}
		values, err := b.redis.HMGet(ctx, hash, fields...).Result()
		return len(slices.DeleteFunc(values, func(value any) bool { return value == nil })) / 2, err
	})
}

// scan reads each hash in order, and does not merge them.
func (b bare) scan(ctx context.Context) (int, error) {
	return eachHash(b.all(), func(hash string, _ []int) (fields int, err error) {
		for from := "-"; ; {
			command := redis.NewKeyValueSliceCmd(ctx, "hrangebylex", hash, from, "+", "limit", 0, scanFields)
			command.SetFirstKeyPos(1)
			if err := b.redis.Process(ctx, command); err != nil || len(command.Val()) == 0 {
				return fields / 2, err
			}
			page := command.Val()
			fields, from = fields+len(page), "("+page[len(page)-1].Key
		}
	})
}
