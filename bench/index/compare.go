package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

// minPatience lets every peer finish a small corpus, where start-up would decide a multiple.
const minPatience = 20 * time.Second

// compare prints Winnow beside the peers for one case and size.
func (b *benchmark) compare(ctx context.Context, c corpus.Case, size int) error {
	title := fmt.Sprintf("%s, %s documents, %d cores", c.Name, humanize.Comma(int64(size)), b.cores)
	log.Print(title)
	documents, err := corpus.Open(c.Language, size)
	if err != nil {
		return err
	}
	var winnow *winnowSteps
	if !b.peersOnly {
		steps, err := b.measureWinnow(ctx, c, documents)
		if err != nil {
			return err
		}
		winnow = &steps
	}
	var peerSteps, parsingSteps []step
	for _, peer := range b.peers {
		if peer.Name == "tantivy" {
			result, err := b.measurePeer(ctx, peer, c, documents, documents.JSONLines, b.limit)
			if err != nil {
				return err
			}
			parsingSteps = append(parsingSteps, result)
		}
		fastest, _ := best(peerSteps)
		result, err := b.measurePeer(ctx, peer, c, documents, documents.Blocks, b.limitFor(peer.Name, fastest))
		if err != nil {
			return err
		}
		peerSteps = append(peerSteps, result)
	}
	fmt.Printf("### %s\n\n%s\n", title, comparison(size, winnow, peerSteps, parsingSteps))
	return nil
}

// limitFor returns how long a peer may run, given the fastest time so far. Zero means none, for both.
// Only Bleve is held to the patience: a slow peer may still be the smallest, but Bleve's indexes are several times larger.
func (b *benchmark) limitFor(peer string, fastest time.Duration) time.Duration {
	if peer != "bleve" || b.patience == 0 || fastest == 0 {
		return b.limit
	}
	return leastAboveZero(b.limit, max(minPatience, time.Duration(b.patience*float64(fastest))))
}

// best returns the least time and the least size among the steps that finished, or zeros if none did.
func best(steps []step) (fastest time.Duration, smallest int64) {
	for _, s := range steps {
		if !s.Stopped {
			fastest, smallest = leastAboveZero(fastest, s.Wall), leastAboveZero(smallest, s.size)
		}
	}
	return fastest, smallest
}

func leastAboveZero[T ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// comparison renders the results. Winnow may be nil. Its whole path from JSON Lines is compared with the peers that parse those.
func comparison(documents int, winnow *winnowSteps, peerSteps, parsingSteps []step) string {
	fastest, smallest := best(peerSteps)
	table := measure.NewTable("", "Wall", "CPU", "Peak memory", "Size", "Documents/s", "Speed / fastest peer", "Size / smallest peer")
	add := func(s step, isIndex bool) {
		cells := slices.Concat([]string{s.name}, s.Cells())
		if !s.Stopped {
			cells = append(cells, measure.Megabytes(s.size), humanize.Comma(int64(float64(documents)/s.Wall.Seconds())))
			if isIndex {
				cells = append(cells, measure.Ratio(fastest, s.Wall), measure.Ratio(s.size, smallest))
			}
		}
		table.Add(cells...)
	}
	if winnow != nil {
		add(winnow.build, true)
	}
	for _, s := range peerSteps {
		add(s, true)
	}
	fastest, _ = best(parsingSteps)
	for _, s := range parsingSteps {
		add(s, true)
	}
	if winnow == nil {
		return table.String()
	}
	add(winnow.load, false)
	add(winnow.fromTable, false)
	add(step{"winnow from JSON Lines: load + build", measure.Total(winnow.load.Result, winnow.fromTable.Result), winnow.fromTable.size}, true)
	add(winnow.export, false)
	return fmt.Sprintf("%s\nThe load read %s of JSON Lines at %s/s.\n", table,
		measure.Megabytes(winnow.inputBytes), measure.Megabytes(int64(float64(winnow.inputBytes)/winnow.load.Wall.Seconds())))
}
