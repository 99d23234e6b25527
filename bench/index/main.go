// Command index builds the same documents with Winnow and its peers, and prints what each build cost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	cases       []corpus.Case
	sizes       []int
	peers       []peers.Peer
	scalingSize int
	repetitions int
	cores       int
	patience    float64
	limit       time.Duration
	peersOnly   bool
	prepareOnly bool

	winnow  string // the binary
	scratch string // a folder that is removed at the end
}

func main() {
	measure.Main(parseFlags, func(b *benchmark, ctx context.Context) error {
		if b.prepareOnly {
			return b.prepare(ctx)
		}
		return b.run(ctx)
	})
}

func parseFlags() (*benchmark, error) {
	b := &benchmark{winnow: os.Getenv("WINNOW")}
	cases := flag.String("cases", "english,bigrams,dictionary", "languages and analyzers")
	sizes := flag.String("sizes", "20000,2000000", "numbers of documents to compare at; empty for no comparison")
	peerNames := flag.String("peers", "tantivy,lucene,bleve", "peers in the order to run them, or none; also tantivy-compact, lucene-compact")
	flag.IntVar(&b.scalingSize, "scaling", 2_000_000, "compare Winnow at this many `documents` with a tenth of them, and with one core; 0 to skip")
	flag.IntVar(&b.repetitions, "repetitions", 1, "runs of each build, of which the median is shown")
	flag.IntVar(&b.cores, "cores", min(2, runtime.NumCPU()), "cores for every engine")
	flag.Float64Var(&b.patience, "patience", 1.2, "stop Bleve after this `multiple` of the fastest earlier peer's time, but not within "+minPatience.String()+"; 0 for never")
	flag.DurationVar(&b.limit, "limit", 0, "stop any peer after this long; 0 for never")
	flag.BoolVar(&b.peersOnly, "peers-only", false, "leave Winnow out")
	flag.BoolVar(&b.prepareOnly, "prepare", false, "only build the peers and generate the corpora")
	flag.Parse()

	var caseErr, sizeErr, peerErr error
	b.cases, caseErr = parseList(*cases, corpus.CaseNamed)
	b.sizes, sizeErr = parseList(*sizes, strconv.Atoi)
	b.peers, peerErr = parseList(*peerNames, peers.Named)
	if b.peersOnly {
		b.scalingSize = 0
	}
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case slices.Min(append([]int{b.repetitions, b.cores}, b.sizes...)) < 1:
		return nil, errors.New("--sizes, --repetitions and --cores must be at least 1")
	case b.cores > runtime.NumCPU():
		return nil, fmt.Errorf("--cores is %d, but this machine has %d", b.cores, runtime.NumCPU())
	case b.winnow == "" && !b.peersOnly && !b.prepareOnly:
		return nil, errors.New("WINNOW is not set: start this through scripts/bench")
	}
	return b, errors.Join(caseErr, sizeErr, peerErr)
}

// parseList parses comma-separated items. "none" and the empty text are the empty list.
func parseList[T any](list string, parse func(string) (T, error)) ([]T, error) {
	if list == "" || list == "none" {
		return nil, nil
	}
	var items []T
	for text := range strings.SplitSeq(list, ",") {
		item, err := parse(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (b *benchmark) prepare(ctx context.Context) error {
	for _, peer := range b.peers {
		if err := peer.Build(ctx); err != nil {
			return err
		}
	}
	sizes := b.sizes
	if b.scalingSize > 0 {
		sizes = append(sizes, b.scalingSize/scalingFactor, b.scalingSize)
	}
	for _, c := range b.cases {
		for _, size := range sizes {
			if _, err := corpus.Open(c.Language, size); err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
		}
	}
	return nil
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

	for _, c := range b.cases {
		for _, size := range b.sizes {
			if err := b.compare(ctx, c, size); err != nil {
				return err
			}
		}
		if b.scalingSize > 0 {
			if err := b.scale(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}
