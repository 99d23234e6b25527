package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/bench/internal/corpus"
)

const (
	rowsPath   = "/v1/tables/" + corpus.Table + "/rows"
	searchPath = "/v1/indexes/" + corpus.Index + "/search?"

	// probeInterval is no multiple of a round number, so that probes do not fall in step with deltas.
	probeInterval = 47 * time.Millisecond
	pollInterval  = 20 * time.Millisecond
	probesPerPoll = 60
	// A probe that takes this long is taken for lost.
	probePatience = time.Minute
)

// load is one run. It is open-loop: requests go out on a schedule, whatever became of earlier ones,
// and every latency counts from the time at which its request was due.
type load struct {
	options
	server  *server
	work    *workload
	group   *errgroup.Group
	results *results

	mutex  sync.Mutex
	unseen []*probe
}

func applyLoad(ctx context.Context, s *server, work *workload, o options) (*results, error) {
	before, err := s.footprint(ctx)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	l := &load{options: o, server: s, work: work, group: group, results: newResults(o.duration, before)}
	sent := make(chan struct{})
	group.Go(func() error { defer close(sent); return l.sendUpdates(ctx) })
	group.Go(func() error { return l.sendQueries(ctx) })
	group.Go(func() error { return l.pollProbes(ctx, sent) })
	group.Go(func() error { return l.watchFootprint(ctx) })
	return l.results, group.Wait()
}

// every calls start at each multiple of interval, and at once for those that it has fallen behind.
func (l *load) every(ctx context.Context, interval time.Duration, start func(due time.Time) error) error {
	for offset := time.Duration(0); offset < l.duration; offset += interval {
		due := l.results.start.Add(offset)
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := start(due); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) sendUpdates(ctx context.Context) error {
	nextProbe := l.results.start
	return l.every(ctx, time.Second*time.Duration(l.batch)/time.Duration(l.updates), func(due time.Time) error {
		body, marked := l.work.batch(l.batch, !due.Before(nextProbe))
		if marked != nil {
			marked.due, nextProbe = due, nextProbe.Add(probeInterval)
			l.mutex.Lock()
			l.unseen = append(l.unseen, marked)
			l.mutex.Unlock()
		}
		l.group.Go(func() error {
			answer, err := l.server.call(ctx, http.MethodPost, rowsPath, body)
			l.results.record(due, func(p *period) {
				p.durable = append(p.durable, time.Since(due))
				p.changed += bytes.Count(answer, []byte(`"changed":true`))
			})
			return err
		})
		return nil
	})
}

func (l *load) sendQueries(ctx context.Context) error {
	return l.every(ctx, time.Second/time.Duration(l.queries), func(due time.Time) error {
		query := l.work.query()
		l.group.Go(func() error {
			answer, err := l.server.call(ctx, http.MethodGet, searchPath+query, nil)
			l.results.record(due, func(p *period) {
				if p.queries = append(p.queries, time.Since(due)); bytes.Contains(answer, []byte(`"hits":[{`)) {
					p.queriesWithHits++
				}
			})
			return err
		})
		return nil
	})
}

// pollProbes searches for the words of the oldest unseen probes, until all are sent and seen.
func (l *load) pollProbes(ctx context.Context, sent <-chan struct{}) error {
	for tick := time.Tick(pollInterval); ctx.Err() == nil; <-tick {
		last := false
		select {
		case <-sent:
			last = true
		default:
		}
		l.mutex.Lock()
		sought := slices.Clone(l.unseen[:min(len(l.unseen), probesPerPoll)])
		l.mutex.Unlock()
		if len(sought) > 0 {
			if err := l.seek(ctx, sought); err != nil {
				return err
			}
		} else if last {
			return nil
		}
	}
	return ctx.Err()
}

func (l *load) seek(ctx context.Context, sought []*probe) error {
	if oldest := sought[0]; time.Since(oldest.due) > probePatience {
		return fmt.Errorf("the edit of row %s is not searchable after %s", oldest.id, probePatience)
	}
	var words []string
	for _, p := range sought {
		words = append(words, p.word)
	}
	query := url.Values{"q": {strings.Join(words, " ")}, "match": {"any"}, "ids_only": {"true"}, "limit": {fmt.Sprint(probesPerPoll)}}
	type hit struct{ ID string }
	var found struct{ Hits []hit }
	if err := l.server.get(ctx, searchPath+query.Encode(), &found); err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.unseen = slices.DeleteFunc(l.unseen, func(p *probe) bool {
		seen := slices.Contains(found.Hits, hit{p.id})
		if seen {
			l.results.record(p.due, func(in *period) { in.searchable = append(in.searchable, time.Since(p.due)) })
		}
		return seen
	})
	return nil
}

func (l *load) watchFootprint(ctx context.Context) error {
	return l.every(ctx, min(2*time.Second, l.duration/periods), func(due time.Time) error {
		now, err := l.server.footprint(ctx)
		if err == nil && now.documents != l.size {
			err = fmt.Errorf("the index has %d documents of %d", now.documents, l.size)
		}
		l.results.record(due, func(p *period) { p.observe(now) })
		return err
	})
}
