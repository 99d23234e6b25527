package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
	"github.com/winnow-project/winnow/index"
)

// A rate is what an engine reports for one class.
type rate struct {
	QPS float64
	// Total is the sum of the counts of matches, and Hits has each query's ids.
	Total int64
	Hits  [][]json.Number
}

// rates are by class.
type rates map[string]rate

// mix is the throughput of as many queries of each class.
func (r rates) mix() (mix rate) {
	var seconds float64
	for _, name := range classes {
		class, measured := r[name]
		if !measured {
			continue
		}
		mix.Hits = append(mix.Hits, class.Hits...)
		seconds += 1 / class.QPS
		mix.Total += class.Total
	}
	mix.QPS = float64(len(r)) / seconds
	return mix
}

func (b *benchmark) compare(ctx context.Context, x *indexes) (err error) {
	warm, timed, err := b.drawQueries(x.Language)
	if err == nil {
		err = errors.Join(writeForPeers(x.warm(), warm), writeForPeers(x.timed(), timed))
	}
	if err != nil {
		return err
	}
	p, err := index.Open(x.packages())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	names, all := []string{"Winnow"}, make([]rates, 1+len(b.peers))
	if all[0], err = b.timeWinnow(ctx, p, warm, timed); err != nil {
		return err
	}
	for i, peer := range b.peers {
		names = append(names, peer.Name)
		if all[1+i], err = b.timePeer(ctx, peer, x); err != nil {
			return err
		}
	}
	fmt.Printf("## %s: %s documents in %d shards, queries a second on one thread\n\n%s\n",
		x.Name, humanize.Comma(p.Count()), len(p.Manifest.Shards), comparison(b.classes, names, all))
	if !b.features {
		return nil
	}
	return b.timeFeatures(ctx, x, p, timed[b.classes[0]])
}

// agreement is the share of a peer's hits that Winnow has among its own.
func agreement(winnow, peer rate) string {
	var shared, all int
	for i, hits := range peer.Hits {
		for _, id := range hits {
			if all++; slices.Contains(winnow.Hits[i], id) {
				shared++
			}
		}
	}
	return fmt.Sprintf("%d%%", 100*shared/max(all, 1))
}

// comparison takes Winnow's rates first.
func comparison(classes, names []string, all []rates) *measure.Table {
	table := measure.NewTable(append(append([]string{"Class"}, names...), "Against the fastest", "Matches counted", "Hits that Winnow has")...)
	add := func(name string, of func(rates) rate) {
		var totals, shares []string
		row, winnow, best := []string{name}, of(all[0]), 0.0
		for i, engine := range all {
			r := of(engine)
			row, totals = append(row, humanize.Comma(int64(r.QPS+0.5))), append(totals, humanize.Comma(r.Total))
			if i > 0 {
				best, shares = max(best, r.QPS), append(shares, agreement(winnow, r))
			}
		}
		table.Add(append(row, measure.Ratio(winnow.QPS, best), strings.Join(totals, " / "), strings.Join(shares, " / "))...)
	}
	for _, class := range classes {
		add(class, func(r rates) rate { return r[class] })
	}
	add("mix", rates.mix)
	return table
}

func (b *benchmark) timePeer(ctx context.Context, peer peers.Peer, x *indexes) (measured rates, err error) {
	log.Print("  ", peer.Name)
	// Every core is left to the peer, so that Lucene's compiler and collector do not take the search thread's.
	result, err := measure.Run(peer.Command(ctx, runtime.NumCPU(), "search", x.Name, x.ofPeer(peer), x.warm(), x.timed()), 0)
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(bytes.TrimSpace(result.Stdout), []byte("\n")) // SeekStorm prints lines of its own first.
	return measured, json.Unmarshal(lines[len(lines)-1], &measured)
}

func (b *benchmark) timeWinnow(ctx context.Context, p *index.Package, warm, timed sample) (rates, error) {
	log.Print("  winnow")
	if err := p.Warm(ctx, nil); err != nil {
		return nil, err
	}
	if _, err := b.passes(ctx, p, warm); err != nil {
		return nil, err
	}
	if b.profile != "" {
		file, err := os.Create(b.profile)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			return nil, err
		}
		defer pprof.StopCPUProfile()
	}
	return b.passes(ctx, p, timed)
}

func (b *benchmark) passes(ctx context.Context, p *index.Package, queries sample) (measured rates, err error) {
	measured = rates{}
	for _, class := range b.classes {
		request := func(text string) index.Request { return requestOf(class, text) }
		if measured[class], err = b.pass(ctx, p, queries[class], request); err != nil {
			return nil, err
		}
	}
	return measured, nil
}

// pass asks each query once. It charges Winnow the CPU time of its whole process,
// garbage collection on other cores included, wherever that is more than the time that passed.
func (b *benchmark) pass(ctx context.Context, p *index.Package, texts []string, request func(string) index.Request) (rate, error) {
	measured := rate{Hits: make([][]json.Number, len(texts))}
	start, startCPU := time.Now(), cpuTime()
	for i, text := range texts {
		result, err := p.Search(ctx, request(text))
		if err != nil {
			return rate{}, fmt.Errorf("%q: %w", text, err)
		}
		measured.Total += min(result.Total, index.CountUpTo)
		measured.Hits[i] = make([]json.Number, len(result.Hits))
		for j, hit := range result.Hits {
			measured.Hits[i][j] = json.Number(hit.ID)
		}
	}
	taken := cpuTime() - startCPU
	if b.profile == "" { // Tuning goes on beside other work, which only CPU time ignores.
		taken = max(taken, time.Since(start))
	}
	measured.QPS = float64(len(texts)) / taken.Seconds()
	return measured, nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
