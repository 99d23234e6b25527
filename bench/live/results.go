package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

const (
	periods     = 10
	troughShare = 0.1
)

// period holds what was measured of the requests that were due in one part of a run.
type period struct {
	searchable, durable, queries []time.Duration
	changed, queriesWithHits     int
	own                          []int64
	peak                         footprint
}

func (p *period) observe(f footprint) {
	p.own = append(p.own, f.own)
	p.raisePeak(f)
}

func (p *period) raisePeak(f footprint) {
	p.peak = footprint{
		own: max(p.peak.own, f.own), resident: max(p.peak.resident, f.resident), disk: max(p.peak.disk, f.disk),
		cpu: max(p.peak.cpu, f.cpu), shards: max(p.peak.shards, f.shards),
	}
}

type results struct {
	start    time.Time
	duration time.Duration
	before   footprint

	mutex   sync.Mutex
	periods [periods]period
}

func newResults(duration time.Duration, before footprint) *results {
	return &results{start: time.Now(), duration: duration, before: before}
}

func (r *results) record(due time.Time, add func(*period)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	add(&r.periods[due.Sub(r.start)*periods/r.duration])
}

func (r *results) total() period { return join(r.periods[:]) }

// memoryGrowth compares the last three periods with the three that follow the warm-up. Memory swings with each
// large merge, so the median only tells how often those run. It is the troughs and the peaks that must not rise.
func (r *results) memoryGrowth() float64 {
	early, late := join(r.periods[2:5]).own, join(r.periods[periods-3:]).own
	ratio := func(share float64) float64 { return float64(quantile(late, share)) / float64(quantile(early, share)) }
	return max(ratio(troughShare), ratio(1))
}

func join(parts []period) (all period) {
	for _, p := range parts {
		all.searchable = append(all.searchable, p.searchable...)
		all.durable = append(all.durable, p.durable...)
		all.queries = append(all.queries, p.queries...)
		all.changed += p.changed
		all.queriesWithHits += p.queriesWithHits
		all.own = append(all.own, p.own...)
		all.raisePeak(p.peak)
	}
	return all
}

// quantile returns the least sample that a share of them do not exceed, or 0 if there are none.
func quantile[T ~int64](samples []T, share float64) T {
	if len(samples) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(share*float64(len(samples))))-1]
}

func (r *results) report(o options) string {
	table := measure.NewTable("Until", "Searchable p50", "p99", "max", "Durable p99", "Query p50", "p99", "Own memory p10", "max", "Resident", "Disk", "Shards")
	add := func(name string, p period) {
		ms := func(samples []time.Duration, share float64) string {
			return fmt.Sprintf("%.0f ms", quantile(samples, share).Seconds()*1000)
		}
		table.Add(name, ms(p.searchable, 0.5), ms(p.searchable, 0.99), ms(p.searchable, 1), ms(p.durable, 0.99), ms(p.queries, 0.5), ms(p.queries, 0.99),
			measure.Megabytes(quantile(p.own, troughShare)), measure.Megabytes(p.peak.own), measure.Megabytes(p.peak.resident), measure.Megabytes(p.peak.disk), fmt.Sprint(p.peak.shards))
	}
	for i, p := range r.periods {
		add((r.duration * time.Duration(i+1) / periods).String(), p)
	}
	all := r.total()
	add("Whole run", all)

	var text strings.Builder
	fmt.Fprintf(&text, "%d documents; %d durable updates a second in batches of %d; %d queries a second.\n\n%s\n", o.size, o.updates, o.batch, o.queries, table)
	fmt.Fprintf(&text, "%d updates were acknowledged and %d changed a row. All %d probes were found. %d of %d queries had hits. The server used %.2f cores.\n",
		len(all.durable)*o.batch, all.changed, len(all.searchable), all.queriesWithHits, len(all.queries), (all.peak.cpu-r.before.cpu).Seconds()/r.duration.Seconds())
	fmt.Fprintf(&text, "Own memory in the last three periods is %.2f times that in the third to fifth, at p10 or at the peak, whichever grew more.\n", r.memoryGrowth())
	return text.String()
}
