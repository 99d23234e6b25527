package question

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/scratch"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/profiling/internal/events"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
	"github.com/winnow-project/winnow/profiling/retention"
	"github.com/winnow-project/winnow/schema/config"
)

// Part says which entities of a question a tag holds.
type Part struct {
	*Question
	// For a funnel: the least and the most steps that they reach.
	LeastSteps, MostSteps int
	// Open, if set, says whether they can still take the next step.
	Open *bool `json:",omitempty"`
	// For retention, whose cohorts are narrowed to one: a period, and whether they returned in it.
	Period   *int
	Returned bool
}

// NewPart checks a tag that names a funnel or a retention table, and binds its templates.
func NewPart(d Definitions, tag config.Tag, day time.Time) (*Part, error) {
	var p *Part
	var err error
	ofFunnel := config.JourneyTag{Funnel: tag.Funnel, Reached: tag.Reached, DroppedAfter: tag.DroppedAfter, Window: tag.Window, From: tag.From, To: tag.To}
	keys := tag.JourneyTag
	keys.Everyone = false // It goes with either kind.
	switch {
	case tag.Template != "" || tag.Params != nil || tag.Group:
		return nil, errors.New("a tag of a funnel or a retention table has no `template`, `params` or `group`")
	case tag.Funnel != "" && keys == ofFunnel:
		p, err = funnelPart(d, tag.JourneyTag, day)
	case tag.Retention != "" && ofFunnel == config.JourneyTag{}:
		p, err = retentionPart(d, tag.JourneyTag, day)
	default:
		return nil, errors.New("write `funnel` with `reached` or `dropped_after` and perhaps `window`, `from` and `to`, " +
			"or `retention` with `cohort` and perhaps `returned` or `not_returned`")
	}
	if err != nil {
		return nil, err
	}
	name := cmp.Or(tag.Funnel, tag.Retention)
	if entity, _ := d.Entity(tag.Entity); entity != p.Scope.Entity { // an unknown entity has been reported before this
		return nil, fmt.Errorf("%s is about %s ids, so give this tag `entity: %[2]s`", name, p.Scope.Entity)
	}
	if p.Scope.Audience != "" && !tag.Everyone {
		return nil, fmt.Errorf("%s is limited to an audience, and tags are computed before audiences: "+
			"give this tag `everyone: true`, and combine it with `& (%s)`", name, p.Scope.Audience)
	}
	return p, nil
}

func funnelPart(d Definitions, tag config.JourneyTag, day time.Time) (*Part, error) {
	q, err := NewFunnel(d, tag.Funnel, Options{Day: day, From: tag.From, To: tag.To})
	if err != nil {
		return nil, err
	}
	if (tag.Reached == "") == (tag.DroppedAfter == "") {
		return nil, errors.New("name a step with either `reached` or `dropped_after`")
	}
	names, name := q.Funnel.Names, cmp.Or(tag.Reached, tag.DroppedAfter)
	steps, open := slices.Index(names, name)+1, map[string]*bool{"open": new(true), "closed": new(false)}
	switch {
	case steps == 0:
		return nil, suggest.Unknown("step", name, names)
	case tag.Window != "" && (tag.Reached != "" || open[strings.ToLower(tag.Window)] == nil):
		return nil, errors.New("a tag's `window` is `open` or `closed`, and goes with `dropped_after`")
	case tag.Reached != "":
		return &Part{Question: q, LeastSteps: steps, MostSteps: len(names)}, nil
	case steps == len(names):
		return nil, fmt.Errorf("nobody drops out after the last step; for those who finish, write `reached: %s`", name)
	}
	return &Part{Question: q, LeastSteps: steps, MostSteps: steps, Open: open[strings.ToLower(tag.Window)]}, nil
}

var bareMonth = regexp.MustCompile(`^(\d{4}-\d\d)$`)

func retentionPart(d Definitions, tag config.JourneyTag, day time.Time) (*Part, error) {
	q, err := NewRetention(d, tag.Retention, Options{Day: day})
	if err != nil {
		return nil, err
	}
	p, r := &Part{Question: q, Period: cmp.Or(tag.Returned, tag.NotReturned), Returned: tag.Returned != nil}, q.Retention
	if tag.Returned != nil && tag.NotReturned != nil || p.Period != nil && *p.Period < 0 {
		return nil, errors.New("give either `returned` or `not_returned`, as the number of a period from 0")
	}
	if r.Period == retention.Month {
		tag.Cohort = bareMonth.ReplaceAllString(tag.Cohort, "$1-01")
	}
	date, err := template.ResolveDate(tag.Cohort, day)
	if err != nil {
		return nil, fmt.Errorf("`cohort` is any day of the cohort's period: %w", err)
	}
	r.FirstCohort = r.Of(events.DayNumber(date))
	r.LastCohort = r.FirstCohort
	if p.Period != nil && int64(*p.Period) > r.Of(events.DayNumber(day))-r.FirstCohort {
		r.LastCohort-- // Nobody has yet failed to return in a period that has not begun.
	}
	return p, nil
}

// OpenPart decodes a Part from JSON, and returns a visitor that calls add for each of its entities.
func OpenPart(encoded []byte, add func(ids.ID)) (p *Part, visit events.Visitor, err error) {
	if err := json.Unmarshal(encoded, &p); err != nil {
		return nil, nil, err
	}
	holds, err := p.test()
	return p, func(id ids.ID, timeline events.Timeline) error {
		if holds(timeline) {
			add(id)
		}
		return nil
	}, err
}

// Collect adds the ids of a Part, given as JSON, to into with the mask 1. It holds some bytes of events in memory, and calls spill now and then.
func Collect(ctx context.Context, session *warehouse.Session, entity string, part []byte, into *ids.Collector, memory int, spill func() error) (err error) {
	p, visit, err := OpenPart(part, func(id ids.ID) {
		key := id.Number
		if !id.IsNumber() {
			key = into.Key(id.Text)
		}
		into.Add([]ids.Key{key}, []uint64{1})
	})
	if err != nil {
		return err
	}
	dir, err := scratch.New("events")
	if err != nil {
		return err
	}
	reader := events.Reader{Shelf: events.Shelf{URL: dir.Path, Dir: "events", InProcess: true, Memory: memory}, Streams: p.Streams, Property: p.Property}
	defer func() { err = errors.Join(err, reader.Shelf.Clear(context.WithoutCancel(ctx)), dir.Remove()) }()
	if reader.Written, err = p.ReadEvents(ctx, events.Scanner{Session: session, Entity: entity}, reader.Shelf); err != nil {
		return err
	}
	for share := 0; share < events.Shares && err == nil; share++ {
		if err = reader.Visit(ctx, share, visit); err == nil {
			err = spill()
		}
	}
	return err
}

// test returns a function that tells whether an entity is in the part.
func (p *Part) test() (func(events.Timeline) bool, error) {
	if p.Funnel != nil {
		walker := p.Funnel.NewWalker()
		_, end, err := p.end()
		return func(timeline events.Timeline) bool {
			steps := len(walker.Walk(timeline))
			if holds := steps >= p.LeastSteps && steps <= p.MostSteps; !holds || p.Open == nil {
				return holds
			}
			_, open := walker.OpenUntil(end)
			return open == *p.Open
		}, err
	}
	walker, err := p.Retention.NewWalker(p.Timezone)
	return func(timeline events.Timeline) bool {
		history, found := walker.Walk(timeline)
		return found && (p.Period == nil || p.Retention.Returned(history, *p.Period) == p.Returned)
	}, err
}
