package days

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/pages"
	"github.com/winnow-project/winnow/profiling/internal/source"
)

var errNotPlain = errors.New("only DuckDB can read the parts")

// decode reads the parts with package pages, a row group on each core. It fails with errNotPlain if they or the table are not plain enough.
func (c Chore) decode(ctx context.Context, w *writer, sources map[string]*source.Source) (err error) {
	stored := sources[w.table.Source].Stored(c.Parts)
	if stored == nil {
		return errNotPlain
	}
	e := &evaluator{recipe: newRecipe(w, stored.Stored), limits: c.Limits}
	if e.recipe == nil {
		return errNotPlain
	}
	defer func() { err = errors.Join(err, e.close(), stored.Close()) }()
	if err = e.evaluateFolders(ctx); err == nil {
		err = c.decodeGroups(ctx, w, e, stored)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ids.ErrFull) {
		return fmt.Errorf("%w: %w", errNotPlain, err)
	}
	return err
}

// rowGroup is the work of one decoder.
type rowGroup struct {
	*openFile
	number, part int
	rows         int64
}

type openFile struct {
	*pages.File
	place   int // in Stored.Files
	id      pages.Column
	columns []pages.Column // by feed
	users   atomic.Int32
}

func (f *openFile) release() {
	if f.users.Add(-1) == 0 {
		_ = f.Close() // It was only read.
	}
}

func (c Chore) decodeGroups(ctx context.Context, w *writer, e *evaluator, stored *source.Stored) error {
	groups := make(chan rowGroup, c.cores())
	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error {
		defer close(groups)
		for place := range stored.Files {
			if err := c.sendGroups(ctx, e, stored, place, groups); err != nil {
				return err
			}
		}
		return nil
	})
	for range c.stages(len(e.feeds)) {
		all.Go(func() error {
			d := &decoder{stage: newStage(w), evaluator: e, feeders: make([]feeder, len(e.feeds))}
			for i, feed := range e.feeds {
				d.feeders[i].feed = feed
			}
			d.idFeeder.feed = &feed{dealer: w.ids}
			for group := range groups {
				err := d.decodeGroup(ctx, group)
				if group.release(); err != nil {
					return err
				}
			}
			return d.flush()
		})
	}
	err := all.Wait()
	for group := range groups {
		group.release()
	}
	return err
}

// sendGroups passes on the row groups of a file that are in the chore's parts, and may have rows to keep.
func (c Chore) sendGroups(ctx context.Context, e *evaluator, stored *source.Stored, place int, groups chan<- rowGroup) error {
	if !e.mayKeep(place, func(int) (pages.Bounds, bool) { return pages.Bounds{}, false }) {
		return nil
	}
	path, err := stored.Fetch(ctx, place)
	if err != nil {
		return err
	}
	file := &openFile{place: place, columns: make([]pages.Column, len(e.feeds))}
	if file.File, err = pages.Open(path); err != nil {
		return err
	}
	file.users.Add(1)
	defer file.release()
	file.id, err = file.Column(e.id.Name, e.id.Type)
	for i := 0; i < len(e.feeds) && err == nil; i++ {
		file.columns[i], err = file.Column(e.feeds[i].Name, e.feeds[i].Type)
	}
	if err != nil {
		return err
	}
	position := int64(0)
	for number, rows := range file.Groups() {
		group, wanted := rowGroup{file, number, place, rows}, true
		if stored.Divided {
			group.part, wanted = slices.BinarySearchFunc(c.Parts, position, func(p source.Part, position int64) int { return int(p.Start - position) })
		}
		if position += rows; !wanted || rows == 0 || !e.mayKeep(place, func(feed int) (pages.Bounds, bool) { return group.bounds(e.feeds, feed) }) {
			continue
		}
		file.users.Add(1)
		select {
		case groups <- group:
		case <-ctx.Done():
			file.release()
			return context.Cause(ctx)
		}
	}
	return nil
}

// bounds returns those of the values that a feed with no codes gives.
func (g rowGroup) bounds(feeds []*feed, feed int) (pages.Bounds, bool) {
	bounds, known := g.columns[feed].Bounds(g.number)
	ends := []int64{bounds.Least, bounds.Most}
	if !known || feeds[feed].dealer != nil || feeds[feed].convert(ends) != nil {
		return bounds, false
	}
	bounds.Least, bounds.Most = ends[0], ends[1]
	return bounds, true
}

// mayKeep reports whether any filter may pass rows of a file, given what is known of its feeds.
func (r *recipe) mayKeep(file int, boundsOf func(feed int) (pages.Bounds, bool)) bool {
	fails := func(t threshold) bool {
		f := r.formulas[t.formula]
		if f.feed < 0 {
			return f.results[file] < t.least
		}
		bounds, known := boundsOf(f.feed)
		return known && bounds.Most < t.least
	}
	return slices.ContainsFunc(r.filters, func(filter []threshold) bool { return !slices.ContainsFunc(filter, fails) })
}

// decoder is the memory of one goroutine.
type decoder struct {
	*stage
	evaluator *evaluator
	feeders   []feeder
	idFeeder  feeder
	results   []column // by formula
	// These are for choosing the rows that are kept.
	passed, passing []uint8
	chosen          []uint32
}

func (d *decoder) decodeGroup(ctx context.Context, group rowGroup) error {
	if err := d.idFeeder.start(group.id, group.number); err != nil {
		return err
	}
	feeds := d.evaluator.feeds
	for i := range feeds {
		if bounds, known := group.bounds(feeds, i); known && bounds.Least == bounds.Most && !bounds.MayBeNull {
			d.feeders[i].constant = []int64{bounds.Least}
		} else if err := d.feeders[i].start(group.columns[i], group.number); err != nil {
			return err
		}
	}
	for left, batches := group.rows, (group.rows+segmentRows-1)/segmentRows; left > 0; batches-- {
		rows := left / batches
		if err := cmp.Or(ctx.Err(), d.decodeRows(ctx, group, int(rows))); err != nil {
			return err
		}
		left -= rows
	}
	return nil
}

// decodeRows reads the ids last, as it numbers only those of the rows that are kept.
func (d *decoder) decodeRows(ctx context.Context, group rowGroup, rows int) error {
	e := d.evaluator
	d.results = resized(d.results, len(e.formulas))
	for i := range d.feeders {
		if err := d.feeders[i].read(rows, nil); err != nil {
			return err
		}
	}
	for i, f := range e.formulas {
		if f.feed < 0 {
			d.results[i] = column{values: f.results[group.place:][:1]}
		} else {
			d.results[i] = d.feeders[f.feed].column()
		}
	}
	for i, feed := range e.feeds {
		if feed.dealer != nil {
			if err := e.valuesOf(ctx, i, d.results); err != nil {
				return err
			}
		}
	}
	chosen := d.choose(rows)
	if err := d.idFeeder.read(rows, chosen); err != nil || len(d.idFeeder.codes) == 0 {
		return err
	}
	columns := append(d.results[:len(d.table.Columns)], column{values: []int64{int64(group.part)}})
	if chosen != nil {
		keepRows(columns, chosen)
	}
	return d.add(batch{d.idFeeder.codes, columns})
}

// choose returns the rows that pass a filter, or nil if all do.
func (d *decoder) choose(rows int) []uint32 {
	mayFail := func(t threshold) bool {
		return slices.ContainsFunc(d.results[t.formula].values, func(value int64) bool { return value < t.least })
	}
	filters := d.evaluator.filters
	if slices.ContainsFunc(filters, func(filter []threshold) bool { return !slices.ContainsFunc(filter, mayFail) }) {
		return nil
	}
	d.passed, d.passing, d.chosen = resized(d.passed, rows), resized(d.passing, rows), resized(d.chosen, rows)
	clear(d.passed)
	for _, filter := range filters {
		for row := range d.passing {
			d.passing[row] = 1
		}
		for _, t := range filter {
			d.results[t.formula].clearBelow(t.least, d.passing)
		}
		for row, passes := range d.passing {
			d.passed[row] |= passes
		}
	}
	count := 0
	for row, passed := range d.passed {
		d.chosen[count] = uint32(row)
		count += int(passed)
	}
	if count == rows {
		return nil
	}
	return d.chosen[:count]
}

// clearBelow clears the flag of each row whose value is less than least.
func (c column) clearBelow(least int64, flags []uint8) {
	switch {
	case c.codes != nil:
		for row, code := range c.codes {
			flags[row] &= uint8(oneIf(c.values[code] >= least))
		}
	case !c.isConstant():
		for row, value := range c.values {
			flags[row] &= uint8(oneIf(value >= least))
		}
	case c.values[0] < least:
		clear(flags)
	}
}
