// Package funnel finds how far entities get through ordered steps within a window, and how long they take.
package funnel

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/winnow-project/winnow/profiling/internal/events"
)

// Funnel is a checked funnel. It survives encoding as JSON.
type Funnel struct {
	// Names and Streams have an entry for each step. Steps with the same stream need distinct events.
	Names   []string
	Streams []int
	// Window is the most time that may pass after step 1.
	Window int64
	// FirstOnly lets only an entity's first event of step 1 start an attempt.
	FirstOnly bool
	// An attempt starts at From or later, and before End.
	From, End int64
}

// Walker finds entities' best attempts. It is not safe for concurrent use.
type Walker struct {
	*Funnel
	// repeats holds, for each step, the nearest earlier step with the same stream, or -1.
	repeats []int
	// cursors holds, for each step, the event that the current attempt takes.
	cursors       []int
	attempt, best []int64
}

// NewWalker returns a walker for the funnel.
func (f *Funnel) NewWalker() *Walker {
	steps := len(f.Streams)
	w := &Walker{Funnel: f, repeats: make([]int, steps), cursors: make([]int, steps), attempt: make([]int64, steps), best: make([]int64, steps)}
	last := slices.Repeat([]int{-1}, events.MaxStreams)
	for step, stream := range f.Streams {
		w.repeats[step], last[stream] = last[stream], step
	}
	return w
}

// Walk returns the time of each step of the entity's best attempt: the earliest of those that
// get furthest. It is empty if the entity never starts, and valid until the next call.
//
// An attempt does best by taking the earliest event that it can at each step. A later start
// never takes an earlier one, so the cursors only move forward and a walk takes linear time.
func (w *Walker) Walk(timeline [][]int64) []int64 {
	starts := timeline[w.Streams[0]]
	if w.FirstOnly && len(starts) > 1 {
		starts = starts[:1]
	}
	clear(w.cursors)
	reached := 0
	for i, start := range starts {
		if start < w.From {
			continue
		}
		if start >= w.End {
			break
		}
		w.cursors[0], w.attempt[0] = i, start
		depth, exhausted := w.follow(timeline)
		if depth > reached {
			reached, w.best, w.attempt = depth, w.attempt, w.best
		}
		if exhausted {
			break
		}
	}
	return w.best[:reached]
}

// follow takes the steps after the first, and reports whether no later attempt can get further.
func (w *Walker) follow(timeline [][]int64) (depth int, exhausted bool) {
	previous := w.attempt[0]
	deadline := previous + w.Window
	for step := 1; step < len(w.Streams); step++ {
		times, at := timeline[w.Streams[step]], w.cursors[step]
		if earlier := w.repeats[step]; earlier >= 0 {
			at = max(at, w.cursors[earlier]+1)
		}
		for at < len(times) && times[at] < previous {
			at++
		}
		if w.cursors[step] = at; at == len(times) || times[at] > deadline {
			return step, at == len(times)
		}
		previous, w.attempt[step] = times[at], times[at]
	}
	return len(w.Streams), true
}

const maxWindow = 36_525 * events.Day

var (
	windowForm  = regexp.MustCompile(`^(\d{1,10} ?[wdhms] ?)+$`)
	windowPart  = regexp.MustCompile(`(\d+) ?(\w)`)
	unitSeconds = map[string]int64{"w": 7 * 86_400, "d": 86_400, "h": 3600, "m": 60, "s": 1}
)

// ParseWindow reads an elapsed time such as 30d or 1h30m.
func ParseWindow(text string) (int64, error) {
	if !windowForm.MatchString(text) {
		return 0, fmt.Errorf("%q is not a window: write whole numbers of w, d, h, m (minutes) or s, as in 30d or 1h30m", text)
	}
	var seconds int64
	for _, part := range windowPart.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseInt(part[1], 10, 64) // it has at most ten digits
		if seconds += count * unitSeconds[part[2]]; seconds > maxWindow/events.Second {
			return 0, fmt.Errorf("the window %s is longer than the limit of 100 years", text)
		}
	}
	return seconds * events.Second, nil
}

// Span writes a number of seconds in its two largest units, as in "3d 4h".
func Span(seconds float64) string {
	whole, units := int64(seconds+0.5), []string{"d", "h", "m", "s"}
	for i, unit := range units[:len(units)-1] {
		if size := unitSeconds[unit]; whole >= size {
			text := fmt.Sprint(whole/size, unit)
			if rest := whole % size / unitSeconds[units[i+1]]; rest > 0 {
				text += fmt.Sprint(" ", rest, units[i+1])
			}
			return text
		}
	}
	return fmt.Sprint(whole, "s")
}
