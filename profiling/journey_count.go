package profiling

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"math"

	"github.com/winnow-project/winnow/profiling/funnel"
	"github.com/winnow-project/winnow/profiling/internal/events"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/question"
	"github.com/winnow-project/winnow/profiling/retention"
)

// JourneyShare is one of the parts of a job's entities, with all that its tasks wrote.
type JourneyShare struct {
	Number int
	All    Scanned
}

func (s JourneyShare) tallyFile() string { return fmt.Sprintf("%d.tally", s.Number) }

// tally uses the field that fits its question.
type tally struct {
	Funnel    funnel.Tally
	Retention retention.Tally
}

type tallies struct {
	Whole  tally
	Groups map[string]*tally
	// Seen counts the events that were read from kept days.
	Seen events.Written
}

func (t *tallies) group(member string) *tally {
	if t.Groups[member] == nil {
		t.Groups[member] = &tally{}
	}
	return t.Groups[member]
}

func sumOf(parts []*tally) *tally {
	sum, funnels := &tally{}, make([]*funnel.Tally, len(parts))
	for i, part := range parts {
		funnels[i] = &part.Funnel
		sum.Retention.Merge(&part.Retention)
	}
	sum.Funnel.Merge(funnels...)
	return sum
}

// counter counts an entity in the whole and in its groups.
type counter func(timeline events.Timeline, members []string) error

func (t *tallies) funnelCounter(q *question.Question) (counter, error) {
	walker, newest := q.Funnel.NewWalker(), int64(math.MinInt64)
	horizon, err := q.Horizon()
	return func(timeline events.Timeline, members []string) error {
		attempt := walker.Walk(timeline)
		if len(attempt) == 0 {
			return nil
		}
		// Commit knows the true horizon. This one is no later, and spares it most deadlines.
		newest = max(newest, attempt[len(attempt)-1])
		deadline, open := walker.OpenUntil(horizon(newest))
		add := func(tally *funnel.Tally) {
			if tally.Add(attempt); open {
				tally.AddOpen(len(attempt), deadline)
			}
		}
		add(&t.Whole.Funnel)
		for _, member := range members {
			add(&t.group(member).Funnel)
		}
		return nil
	}, err
}

// historyCounter is a counter for what retention makes of a timeline.
func (t *tallies) historyCounter(r *retention.Retention) func(retention.History, []string) error {
	cells := 0
	return func(history retention.History, members []string) error {
		cells += r.Add(&t.Whole.Retention, history)
		for _, member := range members {
			cells += r.Add(&t.group(member).Retention, history)
		}
		if cells > retention.MaxCells {
			return retention.ErrTooLarge
		}
		return nil
	}
}

func (t *tallies) retentionCounter(walker *retention.Walker) counter {
	count := t.historyCounter(walker.Retention)
	return func(timeline events.Timeline, members []string) error {
		if history, found := walker.Walk(timeline); found {
			return count(history, members)
		}
		return nil
	}
}

// Count walks the timelines of a share, and leaves their tally for Commit. It can be repeated.
func (j *JourneyJob) Count(ctx context.Context, share JourneyShare) (err error) {
	c := &shareCounter{JourneyJob: j, share: share, tallies: tallies{Groups: map[string]*tally{}}}
	if j.Funnel != nil {
		c.count, err = c.funnelCounter(j.Question)
	} else {
		c.walker, err = j.Retention.NewWalker(j.Timezone)
		c.count = c.retentionCounter(c.walker)
	}
	if err == nil && j.Segments != nil {
		c.segments, err = j.Segments.open(ctx, j.Shelf.URL)
	}
	if err != nil {
		return err
	}
	if j.Kept != nil {
		err = j.readKept(ctx, share, func(reader *events.KeptReader) error { return c.countKept(ctx, reader) })
	} else {
		reader := events.Reader{Shelf: j.Shelf, Written: share.All.Written, Streams: j.Streams, Property: j.Property}
		err = reader.Visit(ctx, share.Number, c.visitor(ctx))
	}
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(c.tallies); err != nil {
		return err
	}
	return j.Shelf.Keep(ctx, share.tallyFile(), events.Section{encoded.Bytes()})
}

// shareCounter is a share while it is counted.
type shareCounter struct {
	*JourneyJob
	tallies
	share    JourneyShare
	count    counter
	walker   *retention.Walker // nil for a funnel
	segments *segmenter        // nil if the job has none
}

func (c *shareCounter) visitor(ctx context.Context) events.Visitor {
	return func(id ids.ID, timeline events.Timeline) error {
		members, included, err := c.segments.find(ctx, id)
		if !included {
			return err
		}
		return c.count(timeline, members)
	}
}

// countKept spares retention the making of timelines, if a sheet can hold its periods.
func (c *shareCounter) countKept(ctx context.Context, reader *events.KeptReader) error {
	defer func() { c.Seen = reader.Seen }()
	var sheet *retention.Sheet
	if earliest, latest, canPour := reader.Span(); canPour && c.walker != nil {
		sheet = c.walker.NewSheet(earliest, latest)
	}
	if sheet == nil {
		return reader.Visit(ctx, c.share.Number, events.Shares, c.visitor(ctx))
	}
	count := c.historyCounter(c.Retention)
	return reader.Pour(ctx, c.share.Number, events.Shares, sheet, func(id ids.ID, entity int) error {
		history, found := sheet.History(entity)
		if !found {
			return nil
		}
		members, included, err := c.segments.find(ctx, id)
		if !included {
			return err
		}
		return count(history, members)
	})
}

func (j *JourneyJob) addTallies(ctx context.Context, shares []JourneyShare) (*tallies, error) {
	counted, err := inParallel(ctx, len(shares), func(ctx context.Context, i int) (t tallies, err error) {
		err = j.Shelf.Read(ctx, shares[i].tallyFile(), 0, func(data []byte) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(&t) })
		return t, err
	})
	if err != nil {
		return nil, err
	}
	total, groups := &tallies{Groups: map[string]*tally{}}, map[string][]*tally{}
	var wholes []*tally
	for _, t := range counted {
		total.Seen, wholes = total.Seen.Plus(t.Seen), append(wholes, &t.Whole)
		for member, group := range t.Groups {
			groups[member] = append(groups[member], group)
		}
	}
	total.Whole = *sumOf(wholes)
	for member, parts := range groups {
		total.Groups[member] = sumOf(parts)
	}
	return total, nil
}
