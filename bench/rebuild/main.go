// Command rebuild compares a daily rebuild with a first build, and with the peers' full builds and updates.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	size, repetitions, cores int
	peers                    []peers.Peer
	cachedTokens             bool
	prepareOnly              bool

	analysis  corpus.Case
	documents corpus.Corpus
	changes   corpus.Changes
	winnow    string // the binary
	scratch   string // a folder that is removed at the end
}

func main() {
	measure.Main(parseFlags, func(b *benchmark, ctx context.Context) error {
		if err := b.prepare(ctx); err != nil || b.prepareOnly {
			return err
		}
		return b.run(ctx)
	})
}

func parseFlags() (_ *benchmark, err error) {
	b := &benchmark{winnow: os.Getenv("WINNOW")}
	flag.IntVar(&b.size, "size", 500_000, "number of `documents`")
	flag.IntVar(&b.repetitions, "repetitions", 3, "runs of Winnow's steps, of which the medians are shown")
	flag.IntVar(&b.cores, "cores", min(2, runtime.NumCPU()), "cores for every engine")
	peerNames := flag.String("peers", "tantivy,lucene", "peers, or none")
	flag.BoolVar(&b.cachedTokens, "cached-tokens", true, "also run once with cache_tokens: true")
	flag.BoolVar(&b.prepareOnly, "prepare", false, "only build the peers and generate the corpus")
	flag.Parse()
	for name := range strings.SplitSeq(*peerNames, ",") {
		if name == "none" {
			continue
		}
		peer, err := peers.Named(name)
		if err != nil || name == "bleve" {
			return nil, fmt.Errorf("no peer %q with an update: choose tantivy or lucene", name)
		}
		b.peers = append(b.peers, peer)
	}
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case b.size < 1000 || b.repetitions < 1 || b.cores < 1 || b.cores > runtime.NumCPU():
		return nil, fmt.Errorf("--size must be at least 1000, --repetitions at least 1, and --cores from 1 to %d", runtime.NumCPU())
	case b.winnow == "" && !b.prepareOnly:
		return nil, errors.New("WINNOW is not set: start this through scripts/bench")
	}
	b.analysis, err = corpus.CaseNamed("dictionary")
	return b, err
}

func (b *benchmark) prepare(ctx context.Context) (err error) {
	for _, peer := range b.peers {
		if err := peer.Build(ctx); err != nil {
			return err
		}
	}
	if b.documents, err = corpus.Open(b.analysis.Language, b.size); err == nil {
		b.changes, err = b.documents.OpenChanges(b.analysis.Language)
	}
	return err
}

func (b *benchmark) run(ctx context.Context) (err error) {
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(cache, "scratch-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()

	var days []*day
	for range b.repetitions {
		d, err := b.measureDay(ctx, false)
		if err != nil {
			return err
		}
		days = append(days, d)
	}
	median := func(step func(*day) measure.Result) measure.Result {
		var runs []measure.Result
		for _, d := range days {
			runs = append(runs, step(d))
		}
		return measure.Median(runs)
	}
	results := measure.NewTable("Engine", "Step", "Wall", "CPU", "Peak memory", "Full build / this")
	add := func(engine, step string, result, full measure.Result) {
		results.Add(slices.Concat([]string{engine, step}, result.Cells(), []string{measure.Ratio(full.Wall, result.Wall)})...)
	}
	first := median(func(d *day) measure.Result { return d.first })
	cold := median(func(d *day) measure.Result { return d.cold })
	add("Winnow", "first build", first, measure.Result{})
	add("Winnow", "rebuild", median(func(d *day) measure.Result { return d.rebuild }), first)
	add("Winnow", "load the changes into the table", median(func(d *day) measure.Result { return d.load }), measure.Result{})
	add("Winnow", "or a delta: index update", median(func(d *day) measure.Result { return d.update }), first)
	add("Winnow", "cold build from a snapshot", cold, measure.Result{})
	add("Winnow", "the same snapshot again", median(func(d *day) measure.Result { return d.unchanged }), cold)
	if b.cachedTokens {
		d, err := b.measureDay(ctx, true)
		if err != nil {
			return err
		}
		add("Winnow, cache_tokens", "first build, with derive", d.first, measure.Result{})
		add("Winnow, cache_tokens", "rebuild, with derive", d.rebuild, d.first)
	}
	for _, peer := range b.peers {
		full, update, err := b.measurePeer(ctx, peer)
		if err != nil {
			return err
		}
		add(peer.Name, "full build", full, measure.Result{})
		add(peer.Name, "update", update, full)
	}
	fmt.Printf("%d documents with the chinese analyzer on %d cores; %d get new texts and %d new counters.\n\n%s\n",
		b.size, b.cores, b.changes.Edited, b.changes.Counted, results)
	var ratios []string
	for _, d := range days {
		ratios = append(ratios, measure.Ratio(d.first.Wall, d.rebuild.Wall))
	}
	fmt.Printf("First build over rebuild, run by run: %s. A rebuild tokenized %d texts and reused %d, and its shards equal a cold build's.\n",
		strings.Join(ratios, ", "), days[0].rebuilt.Tokenized, days[0].rebuilt.Reused)
	return nil
}
