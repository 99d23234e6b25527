package jobs

import (
	"fmt"
	"reflect"
	"slices"
	"time"
)

const (
	// The usual reason for a daily job to fail is that its data is late.
	retryDelay  = time.Hour
	maxAttempts = 4
	// maxOwedDays is how many days are made up for after the server has been down.
	maxOwedDays = 7
)

// Daily is work that is due every day at a time.
type Daily struct {
	Subject string
	// Work returns the work that was due on a day, however late it is done.
	Work func(day time.Time) Work
	// Backfill is set if each day has a result of its own, so that later work does not make up for earlier.
	// It returns the work for a stretch of days that are overtaken, which they are once the next one's time has come.
	Backfill func(first, last time.Time) Work
	// MadeUpFor, if set, is asked before a failed job is tried again, so that what someone has done by hand is not repeated.
	MadeUpFor    func(failed Job) bool
	Hour, Minute int
	Zone         *time.Location
}

// slot is how far the schedule of one subject has been followed.
type slot struct {
	Clock string `json:"clock"`
	// Since is the last time that came due, or else when the work was put on the schedule.
	Since time.Time `json:"since"`
	// Owed are the times whose work is not done, the oldest first.
	Owed []debt `json:"owed,omitempty"`
}

// debt is a time that has come, and the last attempt at its work.
type debt struct {
	Day       time.Time `json:"day"` // At midnight in UTC.
	Overtaken bool      `json:"overtaken,omitempty"`
	Job       string    `json:"job,omitempty"`
	Attempts  int       `json:"attempts,omitempty"`
}

func (d Daily) clock() string { return fmt.Sprintf("%02d:%02d %s", d.Hour, d.Minute, d.Zone) }

func parseClock(clock string) (d Daily, err error) {
	var zone string
	if _, err := fmt.Sscanf(clock, "%d:%d %s", &d.Hour, &d.Minute, &zone); err != nil {
		return d, err
	}
	d.Zone, err = time.LoadLocation(zone)
	return d, err
}

// Next returns the first time after t at which the work is due.
func (d Daily) Next(t time.Time) time.Time {
	year, month, day := t.In(d.Zone).Date()
	if today := d.on(year, month, day); today.After(t) {
		return today
	}
	return d.on(year, month, day+1)
}

// on returns the time on a day or, if the clocks skip it, the moment when they do.
func (d Daily) on(year int, month time.Month, day int) time.Time {
	at := time.Date(year, month, day, d.Hour, d.Minute, 0, 0, d.Zone)
	if at.Hour() == d.Hour && at.Minute() == d.Minute {
		return at
	}
	// time.Date chose a side of the gap, which may be on the day before.
	start, end := at.ZoneBounds()
	if at.Sub(start) < end.Sub(at).Abs() {
		return start
	}
	return end
}

// dayOf returns the last day whose time had come at t.
func (d Daily) dayOf(t time.Time) time.Time {
	year, month, day := t.In(d.Zone).Date()
	if d.on(year, month, day).After(t) {
		day--
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Follow starts what is due now, or was while the server was down. A job that fails is tried again, and one that is cancelled is not.
func (m *Manager) Follow(schedule []Daily, now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	slots := map[string]*slot{}
	for _, daily := range schedule {
		s := daily.advance(m.record.Slots[daily.Subject], now)
		s.Owed = slices.DeleteFunc(s.Owed, m.isSettled)
		m.attempt(daily, s, now)
		slots[daily.Subject] = s
	}
	if m.unsaved || !reflect.DeepEqual(slots, m.record.Slots) {
		m.record.Slots = slots
		m.save()
	}
}

// advance returns a copy of a slot, which may be nil, that owes the times that have come since.
func (d Daily) advance(old *slot, now time.Time) *slot {
	if old == nil {
		return &slot{Clock: d.clock(), Since: now}
	}
	s := &slot{Clock: d.clock(), Since: old.Since, Owed: slices.Clone(old.Owed)}
	if old.Clock != s.Clock { // A new time neither skips a day nor repeats a past one.
		year, month, day := old.Since.In(d.Zone).Date()
		s.Since = time.Date(year, month, day, 23, 59, 59, 0, d.Zone)
		if s.Since.After(now) {
			s.Since = now
		}
	}
	for due := d.Next(s.Since); !due.After(now); due = d.Next(due) {
		for i := range s.Owed {
			s.Owed[i].Overtaken = true
		}
		s.Since, s.Owed = due, append(s.Owed, debt{Day: d.dayOf(due)})
	}
	kept := 1
	if d.Backfill != nil {
		kept = maxOwedDays
	}
	s.Owed = s.Owed[max(0, len(s.Owed)-kept):]
	return s
}

func (m *Manager) isSettled(owed debt) bool {
	last := m.find(owed.Job)
	if last == nil || last.Status == Failed {
		return owed.Attempts >= maxAttempts
	}
	return last.Status != Running
}

// attempt starts the oldest work that is ready, unless another job is working on the subject.
func (m *Manager) attempt(daily Daily, s *slot, now time.Time) {
	first := slices.IndexFunc(s.Owed, func(owed debt) bool { return m.isReady(owed, now) })
	if first < 0 {
		return
	}
	if m.isMadeUpFor(daily, s.Owed[first]) {
		s.Owed = slices.Delete(s.Owed, first, first+1)
		return
	}
	work, last := daily.Work(s.Owed[first].Day), first
	if s.Owed[first].Overtaken && daily.Backfill != nil {
		for _, next := range s.Owed[first+1:] {
			if !next.Overtaken || !m.isReady(next, now) || !next.Day.Equal(s.Owed[last].Day.AddDate(0, 0, 1)) || m.isMadeUpFor(daily, next) {
				break
			}
			last++
		}
		work = daily.Backfill(s.Owed[first].Day, s.Owed[last].Day)
	}
	if id, err := m.start(work, true); err == nil {
		for i := first; i <= last; i++ {
			s.Owed[i].Job = id
			s.Owed[i].Attempts++
		}
	}
}

// isMadeUpFor asks about a debt's failed job as if that had been for the debt's day alone.
func (m *Manager) isMadeUpFor(daily Daily, owed debt) bool {
	last := m.find(owed.Job)
	if last == nil || daily.MadeUpFor == nil {
		return false
	}
	failed := *last
	failed.Day = daily.Work(owed.Day).Day
	return daily.MadeUpFor(failed)
}

// isReady does not make a job wait whose only fault was that the server stopped.
func (m *Manager) isReady(owed debt, now time.Time) bool {
	last := m.find(owed.Job)
	if last == nil {
		return true
	}
	return last.Status == Failed && (last.Error == errStopped.Error() || now.Sub(last.Finished) >= retryDelay)
}
