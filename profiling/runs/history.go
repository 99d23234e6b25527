package runs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/schema/catalog"
)

// The values of a run's Extent in the catalog. A run never takes the place of one with a greater extent.
const (
	// Partial is a run of some tags, or one that lacks only those whose data is late.
	Partial = "partial"
	// WithFailures is a run of all tags in which some failed.
	WithFailures = "failures"
	// Complete is a run that has every set.
	Complete = ""
)

func rank(v catalog.Version) int {
	return slices.Index([]string{Partial, WithFailures, Complete}, v.Extent)
}

// History lists published runs in the order of their publication. A version's Order is its day.
type History []catalog.Version

// ByDay returns the runs from the oldest day to the latest, and within a day in order of publication.
func (h History) ByDay() History {
	return slices.SortedStableFunc(slices.Values(h), func(a, b catalog.Version) int { return strings.Compare(a.Order, b.Order) })
}

// standing returns, the newest first, the runs that no later run of the same day has replaced.
func (h History) standing() (runs History) {
	for _, v := range slices.Backward(h.ByDay()) {
		if last := len(runs) - 1; last < 0 || runs[last].Order != v.Order || rank(runs[last]) < rank(v) {
			runs = append(runs, v)
		}
	}
	return runs
}

// Candidates returns the runs that may answer for an id, for a day, or for "" for now. They are in the
// order in which to try them: the newest first, and none after one that is complete.
func (h History) Candidates(dayOrID string) (runs History) {
	if at := slices.IndexFunc(h, func(v catalog.Version) bool { return v.ID == dayOrID }); at >= 0 {
		return History{h[at]}
	}
	for _, v := range h.standing() {
		if dayOrID != "" && dayOrID != v.Order {
			continue
		}
		if runs = append(runs, v); v.Extent == Complete {
			break
		}
	}
	return runs
}

// Find returns the run with this id, the fullest run of this day, or for "" the latest run.
// That is the fullest of the last day for which more than some tags were computed.
func (h History) Find(dayOrID string) (catalog.Version, error) {
	candidates := h.Candidates(dayOrID)
	if len(candidates) == 0 && dayOrID == "" {
		return catalog.Version{}, fmt.Errorf("%w yet: start one with `winnow audience run`", ErrNoRun)
	} else if len(candidates) == 0 {
		return catalog.Version{}, fmt.Errorf("%w for %s: `winnow audience versions` lists those that there are", ErrNoRun, dayOrID)
	}
	found := candidates[0]
	for _, v := range candidates {
		if rank(v) > rank(found) && (v.Order == found.Order || found.Extent == Partial) {
			found = v
		}
	}
	return found, nil
}

// Overtaken returns a later run that has at least the extent of the one with this id.
func (h History) Overtaken(id string) (by catalog.Version, found bool) {
	ordered := h.ByDay()
	at := slices.IndexFunc(ordered, func(v catalog.Version) bool { return v.ID == id })
	for i := len(ordered) - 1; at >= 0 && i > at; i-- {
		if rank(ordered[i]) >= rank(ordered[at]) {
			return ordered[i], true
		}
	}
	return by, false
}

// Before returns the runs that a run may be compared with, in the order in which to try them:
// those of earlier days and then the earlier ones of the same day, each from the last.
func (h History) Before(day, id string) History {
	var earlier, same History
	for _, v := range h.ByDay() {
		if v.Order > day || v.ID == id {
			break
		} else if v.Order == day {
			same = append(same, v)
		} else {
			earlier = append(earlier, v)
		}
	}
	slices.Reverse(earlier)
	slices.Reverse(same)
	return append(earlier, same...)
}

// LastPublished returns the id of the run whose dictionaries the next run must extend, or "".
func (h History) LastPublished() string {
	if len(h) == 0 {
		return ""
	}
	return h[len(h)-1].ID
}

// kept returns the run that was published last, and the standing runs of some days.
// Against each, only the later days count that have a run of at least its extent.
func (h History) kept(days int) (kept History) {
	laterDays := map[int]int{} // by rank
	counted := map[int]string{}
	for _, v := range h.standing() {
		if laterDays[rank(v)] < days && v.ID != h.LastPublished() {
			kept = append(kept, v)
		}
		for lesser := range rank(v) + 1 {
			if counted[lesser] != v.Order {
				counted[lesser] = v.Order
				laterDays[lesser]++
			}
		}
	}
	return append(kept, h[max(len(h)-1, 0):]...)
}
