package project

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/winnow-project/winnow/indexer/derive"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/table"
)

const (
	// The least time from one run to the next. Changes that come meanwhile share a batch. No search waits for tokens.
	vectorsInterval = 100 * time.Millisecond
	tokensInterval  = 2 * time.Second
	// replanInterval is how soon a loop notices a new package or user dictionary.
	replanInterval = 5 * time.Second
)

// deriveLoops gives an index's tokens and vectors a loop each, so that an endpoint that is down holds up no tokens.
func (s *Indexes) deriveLoops(tables []string) (all []Loop) {
	add := func(name, kind string, interval time.Duration) {
		l := &deriveLoop{indexes: s, index: name, kind: kind, interval: interval}
		all = append(all, Loop{Name: kind + " of index " + name, Run: l.run, Gauges: l.gauges})
	}
	for name, declared := range s.config.Indexes {
		if !slices.Contains(tables, declared.Table) {
			continue
		}
		if declared.CacheTokens {
			add(name, derive.Tokens, tokensInterval)
		}
		if len(s.config.Embeddings) > 0 {
			add(name, derive.Vectors, vectorsInterval)
		}
	}
	return all
}

type deriveLoop struct {
	indexes     *Indexes
	index, kind string
	interval    time.Duration

	derivers          atomic.Value // Of []*derive.Deriver.
	computed, refused atomic.Int64
}

func (l *deriveLoop) run(ctx context.Context) error {
	return l.indexes.tables.With(ctx, l.indexes.config.Indexes[l.index].Table, func(t *table.Table) error {
		for {
			if err := l.follow(ctx, t); err != nil {
				return err
			}
		}
	})
}

// follow works under the present config for a while.
func (l *deriveLoop) follow(ctx context.Context, t *table.Table) error {
	derivers, err := l.indexes.indexDerivers(ctx, l.index)
	if err != nil {
		return err
	}
	derivers = slices.DeleteFunc(derivers, func(d *derive.Deriver) bool { return d.Kind() != l.kind })
	l.derivers.Store(derivers)

	planned, cancel := context.WithTimeout(ctx, replanInterval)
	defer cancel()
	for round := 0; planned.Err() == nil; round++ {
		_, end, err := t.LogBounds(ctx)
		if err != nil {
			return err
		}
		for _, d := range derivers {
			backlog, err := d.Backlog(ctx, t)
			if err == nil && backlog.Scanning && round > 0 {
				return nil // Another process has derived under a newer config, which a scan under this one would undo.
			}
			if err == nil {
				_, err = l.indexes.runDeriver(ctx, t, d, deriveRun{wait: true, tell: l.count})
			}
			if err != nil {
				return err
			}
		}
		if err := retry.Sleep(ctx, l.interval); err != nil {
			return err
		}
		if err := t.Wait(planned, end); err != nil && planned.Err() == nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *deriveLoop) count(counts derive.Counts) {
	l.computed.Add(counts.Computed)
	l.refused.Add(counts.Refused)
}

func (l *deriveLoop) gauges(ctx context.Context) []Gauge {
	derivers, _ := l.derivers.Load().([]*derive.Deriver)
	if len(derivers) == 0 {
		return nil
	}
	labels := map[string]string{"index": l.index, "kind": l.kind}
	gauges := []Gauge{
		{Name: "winnow_derived_rows_total", Help: "Rows that were tokenized or embedded.", Labels: labels, Value: float64(l.computed.Load())},
		{Name: "winnow_derive_refused_rows_total", Help: "Rows whose text the endpoint refused.", Labels: labels, Value: float64(l.refused.Load())},
	}
	var changes, scans float64
	err := l.indexes.tables.With(ctx, l.indexes.config.Indexes[l.index].Table, func(t *table.Table) error {
		for _, d := range derivers {
			backlog, err := d.Backlog(ctx, t)
			if err != nil {
				return err
			}
			if changes = max(changes, float64(backlog.Changes)); backlog.Scanning {
				scans++
			}
		}
		return nil
	})
	if err != nil { // Run reports it.
		return gauges
	}
	return append(gauges,
		Gauge{Name: "winnow_derive_backlog_changes", Help: "Changes whose derived cells have yet to be seen to.", Labels: labels, Value: changes},
		Gauge{Name: "winnow_derive_scans", Help: "Derived families whose pass over all rows is unfinished.", Labels: labels, Value: scans})
}
