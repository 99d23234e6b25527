package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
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
	// Total is the sum of one pass's counts of matches.
	Total int64
}

// rates are by class.
type rates map[string]rate

// mix is the throughput of as many queries of each class.
func (r rates) mix() (mix rate) {
	var seconds float64
	for _, class := range r {
		seconds += 1 / class.QPS
		mix.Total += class.Total
	}
	mix.QPS = float64(len(r)) / seconds
	return mix
}

func (b *benchmark) compare(ctx context.Context, x *indexes) (err error) {
	queries, err := b.drawQueries(x.Language, 1)
	if err != nil {
		return err
	}
	p, err := index.Open(x.packages())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	names, all := []string{"Winnow"}, make([]rates, 1+len(b.peers))
	if all[0], err = b.timeWinnow(ctx, p, queries); err != nil {
		return err
	}
	for i, peer := range b.peers {
		names = append(names, peer.Name)
		if all[1+i], err = b.timePeer(ctx, peer, x, queries); err != nil {
			return err
		}
	}
	fmt.Printf("## %s: %s documents in %d shards, queries a second on one thread\n\n%s\n",
		x.Name, humanize.Comma(p.Count()), len(p.Manifest.Shards), comparison(b.classes, names, all))
	if !b.features {
		return nil
	}
	if err := b.timeNewQueries(ctx, x, p); err != nil {
		return err
	}
	return b.timeFeatures(ctx, x, p, queries[b.classes[0]])
}

// comparison takes Winnow's rates first.
func comparison(classes, names []string, all []rates) *measure.Table {
	table := measure.NewTable(append(append([]string{"Class"}, names...), "Against the faster", "Matches counted")...)
	add := func(name string, of func(rates) rate) {
		row, totals, best := []string{name}, "", 0.0
		for i, engine := range all {
			r := of(engine)
			if row = append(row, humanize.Comma(int64(r.QPS+0.5))); i > 0 {
				best, totals = max(best, r.QPS), totals+" / "
			}
			totals += humanize.Comma(r.Total)
		}
		table.Add(append(row, measure.Ratio(of(all[0]).QPS, best), totals)...)
	}
	for _, class := range classes {
		add(class, func(r rates) rate { return r[class] })
	}
	add("mix", rates.mix)
	return table
}

func (b *benchmark) timePeer(ctx context.Context, peer peers.Peer, x *indexes, queries map[string][]string) (measured rates, err error) {
	log.Print("  ", peer.Name)
	path := filepath.Join(x.dir, "queries.tsv")
	if err := writeForPeers(path, queries); err != nil {
		return nil, err
	}
	// Every core is left to the peer, so that Lucene's compiler and collector do not take the search thread's.
	command, millis := peer.Command(ctx, runtime.NumCPU(), "search", x.Name, x.ofPeer(peer), path), strconv.FormatInt(b.least.Milliseconds(), 10)
	command.Env = append(os.Environ(), "PEER_WARM_MS="+millis, "PEER_MEASURE_MS="+millis)
	result, err := measure.Run(command, 0)
	if err != nil {
		return nil, err
	}
	return measured, json.Unmarshal(result.Stdout, &measured)
}

func (b *benchmark) timeWinnow(ctx context.Context, p *index.Package, queries map[string][]string) (measured rates, err error) {
	log.Print("  winnow")
	measured = rates{}
	for _, warm := range []bool{false, true} {
		if warm && b.profile != "" {
			file, err := os.Create(b.profile)
			if err == nil {
				err = pprof.StartCPUProfile(file)
			}
			if err != nil {
				return nil, err
			}
			defer pprof.StopCPUProfile()
		}
		for _, class := range b.classes {
			request := func(text string) index.Request { return requestOf(class, text) }
			if measured[class], err = b.repeat(ctx, p, queries[class], request); err != nil {
				return nil, err
			}
		}
	}
	return measured, nil
}

// repeat makes whole passes until the time is over. It charges Winnow the CPU time of its whole process,
// garbage collection on other cores included, wherever that is more than the time that passed.
func (b *benchmark) repeat(ctx context.Context, p *index.Package, texts []string, request func(string) index.Request) (rate, error) {
	start, startCPU := time.Now(), cpuTime()
	for done := len(texts); ; done += len(texts) {
		var total int64
		for _, text := range texts {
			result, err := p.Search(ctx, request(text))
			if err != nil {
				return rate{}, fmt.Errorf("%q: %w", text, err)
			}
			total += min(result.Total, index.CountUpTo)
		}
		if taken := max(time.Since(start), cpuTime()-startCPU); taken >= b.least {
			if b.profile != "" { // Tuning goes on beside other work, which only CPU time ignores.
				taken = cpuTime() - startCPU
			}
			return rate{QPS: float64(done) / taken.Seconds(), Total: total}, nil
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
