// Command kvrocks measures a table in Kvrocks, as one node and as a cluster, beside a bare client.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/table/source/sourcetest"
)

const batchRows = 1000

// client does each job on the rows with the ids from 0 up to their number. Those that read return how many rows they found.
type client interface {
	load(ctx context.Context) error
	update(ctx context.Context, ids []int) error
	get(ctx context.Context, ids []int) (int, error)
	scan(ctx context.Context) (int, error)
}

type options struct{ rows int }

func main() {
	measure.Main(func() (o options, err error) {
		flag.IntVar(&o.rows, "rows", 200_000, "rows in the table")
		if flag.Parse(); o.rows < batchRows {
			err = fmt.Errorf("--rows must be at least %d", batchRows)
		}
		return o, err
	}, options.run)
}

func (o options) run(ctx context.Context) error {
	results := measure.NewTable("Job", "Nodes", "Winnow, rows/s", "Bare client, rows/s", "Ratio")
	for _, nodes := range []int{1, 2} {
		if err := o.compare(ctx, nodes, results); err != nil {
			return err
		}
	}
	fmt.Print(results)
	return nil
}

func (o options) compare(ctx context.Context, nodes int, results *measure.Table) error {
	ours, err := o.measure(ctx, nodes, newWinnow)
	if err != nil {
		return err
	}
	bare, err := o.measure(ctx, nodes, newBare)
	if err != nil {
		return err
	}
	for i, j := range o.jobs() {
		rate := func(took time.Duration) string { return humanize.Comma(int64(float64(j.rows) / took.Seconds())) }
		results.Add(j.name, fmt.Sprint(nodes), rate(ours[i]), rate(bare[i]), measure.Ratio(bare[i], ours[i]))
	}
	return nil
}

// measure times every job of one client, on servers of its own.
func (o options) measure(ctx context.Context, count int, connect func(ctx context.Context, dir string, addresses []string, rows int) (client, func() error, error)) (
	times []time.Duration, err error,
) {
	dir, err := os.MkdirTemp("", "winnow-kvrocks")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	nodes, err := sourcetest.StartKvrocks(os.Getenv(sourcetest.KvrocksVariable), dir, count, "rocksdb.write_options.sync yes")
	var addresses []string
	for _, node := range nodes {
		defer node.Kill()
		addresses = append(addresses, node.Address)
	}
	if err != nil {
		return nil, err
	}
	c, disconnect, err := connect(ctx, dir, addresses, o.rows)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, disconnect()) }()
	for _, j := range o.jobs() {
		started := time.Now()
		if done, err := j.run(ctx, c); err != nil {
			return nil, fmt.Errorf("%s: %w", j.name, err)
		} else if done != j.rows {
			return nil, fmt.Errorf("%s: %d rows instead of %d", j.name, done, j.rows)
		}
		times = append(times, time.Since(started))
	}
	return times, nil
}

type job struct {
	name string
	rows int
	run  func(context.Context, client) (rows int, err error)
}

func (o options) jobs() []job {
	scattered := rand.New(rand.NewPCG(1, 2)).Perm(o.rows)
	inBatches := func(name string, ids []int, size int, do func(client, context.Context, []int) (int, error)) job {
		return job{name, len(ids), func(ctx context.Context, c client) (total int, err error) {
			for batch := range slices.Chunk(ids, size) {
				rows, err := do(c, ctx, batch)
				if total += rows; err != nil {
					return 0, err
				}
			}
			return total, nil
		}}
	}
	update := func(c client, ctx context.Context, ids []int) (int, error) { return len(ids), c.update(ctx, ids) }
	return []job{
		{"Load", o.rows, func(ctx context.Context, c client) (int, error) { return o.rows, c.load(ctx) }},
		inBatches("Update a counter, 1,000 rows at a time", scattered[:o.rows/4], batchRows, update),
		inBatches("Update a counter, one row at a time", scattered[o.rows-batchRows/2:], 1, update),
		inBatches("Get, 1,000 rows at a time", scattered[o.rows/2:][:o.rows/4], batchRows, client.get),
		{"Scan", o.rows, func(ctx context.Context, c client) (int, error) { return c.scan(ctx) }},
	}
}

// text is the 300 bytes that a row has beside its counter.
func text(id int) []byte {
	random, letters := rand.New(rand.NewPCG(uint64(id), 1)), make([]byte, 300)
	for i := range letters {
		letters[i] = "etaoinshrdlu  "[random.IntN(14)]
	}
	return letters
}
