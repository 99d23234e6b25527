package jobs

import (
	"fmt"
	"maps"
	"time"
)

// The usual reason for a daily job to fail is that its data is late.
const (
	retryDelay  = time.Hour
	maxAttempts = 4
)

// Daily is work that is due every day at a time.
type Daily struct {
	Work
	Hour, Minute int
	Zone         *time.Location
}

// slot is how far the schedule of one subject has been followed.
type slot struct {
	Clock string `json:"clock"`
	// Since is when the work was last started on time, or else when it was put on the schedule.
	Since    time.Time `json:"since"`
	Job      string    `json:"job,omitempty"`
	Attempts int       `json:"attempts,omitempty"`
}

func (d Daily) clock() string { return fmt.Sprintf("%02d:%02d %s", d.Hour, d.Minute, d.Zone) }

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

// Follow starts what is due now. Times that were missed while the server was down are made up for once.
// A job that fails is tried again, and one that is cancelled is not.
func (m *Manager) Follow(schedule []Daily, now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	slots := map[string]*slot{}
	for _, daily := range schedule {
		s := m.record.Slots[daily.Subject]
		if s == nil || s.Clock != daily.clock() {
			s = &slot{Clock: daily.clock(), Since: now}
		}
		if !daily.Next(s.Since).After(now) {
			s = m.attempt(daily.Work, s, slot{Clock: s.Clock, Since: now})
		} else if m.deservesRetry(s, now) {
			s = m.attempt(daily.Work, s, *s)
		}
		slots[daily.Subject] = s
	}
	if !maps.Equal(slots, m.record.Slots) {
		m.record.Slots = slots
		m.save()
	}
}

func (m *Manager) deservesRetry(s *slot, now time.Time) bool {
	last := m.find(s.Job)
	return last != nil && last.Status == Failed && s.Attempts < maxAttempts && now.Sub(last.Finished) >= retryDelay
}

// attempt returns next with the new job, or current if the work has to wait for another job.
func (m *Manager) attempt(work Work, current *slot, next slot) *slot {
	id, err := m.start(work, true)
	if err != nil {
		return current
	}
	next.Job, next.Attempts = id, next.Attempts+1
	return &next
}
