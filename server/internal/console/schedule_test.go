package console

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/server/internal/console/jobs"
)

// scheduled is a server's schedule, with a stand-in for `winnow audience run`. Its clock starts on 2000-01-01, in UTC.
type scheduled struct {
	t       *testing.T
	dir     string
	project config.Project
	manager *jobs.Manager

	mutex sync.Mutex
	// outcomes are those of the next runs, "fails" or "hangs". Later ones succeed.
	outcomes []string
	log      []string
}

func newScheduled(t *testing.T, clock string, outcomes ...string) *scheduled {
	s := &scheduled{t: t, dir: t.TempDir(), outcomes: outcomes}
	s.project.Location, s.project.Schedule.Audiences = time.UTC, clock
	s.start()
	return s
}

func (s *scheduled) start() {
	manager, err := jobs.Open(s.t.Context(), s.dir, s.run, progress.Discard{})
	if err != nil {
		s.t.Fatal(err)
	}
	s.manager = manager
	s.t.Cleanup(manager.Close)
}

func (s *scheduled) run(ctx context.Context, args []string, _ io.Writer, _ jobs.Listener) error {
	day := time.Now().In(s.project.Location).AddDate(0, 0, -1).Format(time.DateOnly) // The command's default.
	day, outcome := day[5:], "delivers"
	for _, arg := range args {
		switch name, given, _ := strings.Cut(arg, "="); name {
		case "--date":
			day = given[5:]
		case "--from":
			day, outcome = given[5:], "computes"
		case "--to":
			day += ".." + given[5:]
		}
	}
	s.mutex.Lock()
	if len(s.outcomes) > 0 {
		outcome, s.outcomes = s.outcomes[0], s.outcomes[1:]
	}
	s.log = append(s.log, time.Now().In(s.project.Location).Format("01-02 15:04 ")+outcome+" "+day)
	s.mutex.Unlock()
	switch outcome {
	case "fails":
		return errors.New("the data is late")
	case "hangs":
		<-ctx.Done()
		return context.Cause(ctx)
	}
	return nil
}

func (s *scheduled) follow(hours int) {
	for range hours * 60 {
		s.manager.Follow(schedule(&s.project), time.Now())
		time.Sleep(time.Minute)
	}
}

func (s *scheduled) stayDown(hours time.Duration) {
	s.manager.Close()
	time.Sleep(hours * time.Hour)
	s.start()
}

func (s *scheduled) expect(want ...string) {
	s.t.Helper()
	synctest.Wait()
	if !slices.Equal(s.log, want) {
		s.t.Errorf("got  %q\nwant %q", s.log, want)
	}
}

func TestAScheduledRunKeepsItsDay(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"in a retry after midnight": func(t *testing.T) {
			s := newScheduled(t, "23:30", "fails")
			s.follow(48)
			s.expect("01-01 23:30 fails 12-31", "01-02 00:30 delivers 12-31", "01-02 23:30 delivers 01-01")
		},
		"across a restart": func(t *testing.T) {
			s := newScheduled(t, "23:30", "hangs")
			s.follow(24)
			s.stayDown(0)
			s.follow(2)
			s.expect("01-01 23:30 hangs 12-31", "01-02 00:00 delivers 12-31")
		},
		"if its time was missed": func(t *testing.T) {
			s := newScheduled(t, "23:30")
			s.follow(23)
			s.stayDown(2)
			s.follow(1)
			s.expect("01-02 01:00 delivers 12-31")
		},
		"if days were missed": func(t *testing.T) {
			s := newScheduled(t, "06:30", "fails", "fails")
			s.follow(7)
			s.stayDown(48)
			s.follow(2)
			s.expect("01-01 06:30 fails 12-31", "01-03 07:00 fails 12-31..01-01", "01-03 07:01 delivers 01-02", "01-03 08:00 computes 12-31..01-01")
		},
		"for a week": func(t *testing.T) {
			s := newScheduled(t, "06:30")
			s.follow(1)
			s.stayDown(20 * 24)
			s.follow(1)
			s.expect("01-21 01:00 computes 01-13..01-18", "01-21 01:01 delivers 01-19")
		},
		"if its time is moved to one that has passed": func(t *testing.T) {
			s := newScheduled(t, "09:00")
			s.follow(32)
			s.project.Schedule.Audiences = "07:00"
			s.follow(4)
			s.project.Schedule.Audiences = "11:00"
			s.follow(4)
			s.expect("01-01 09:00 delivers 12-31", "01-02 08:00 delivers 01-01")
		},
		"if the clocks skip to the next day": func(t *testing.T) {
			s := newScheduled(t, "23:30")
			var err error
			if s.project.Location, err = time.LoadLocation("America/Nuuk"); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Until(time.Date(2025, 3, 29, 12, 0, 0, 0, s.project.Location)))
			s.follow(36)
			s.expect("03-30 00:00 delivers 03-28", "03-30 23:30 delivers 03-29")
		},
		"in a record of format 1": func(t *testing.T) {
			s := newScheduled(t, "06:30")
			stored, err := os.ReadFile("jobs/testdata/jobs.json")
			if err == nil {
				err = os.WriteFile(filepath.Join(s.dir, "jobs.json"), stored, 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Until(time.Date(2025, 3, 3, 1, 0, 0, 0, time.UTC)))
			s.stayDown(0)
			s.follow(2)
			s.expect("03-03 02:00 delivers 03-01")
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
	}
}
