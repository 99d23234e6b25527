package jobs

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/progress"
)

// act is a Command that does what its argument says.
func act(ctx context.Context, args []string, _ io.Writer, _ Listener) error {
	switch args[0] {
	case "fail":
		return errors.New("the data is late")
	case "hang":
		<-ctx.Done()
		return context.Cause(ctx)
	}
	return nil
}

func work(what string) Work { return Work{Subject: "audiences", Title: what, Args: []string{what}} }

func open(t *testing.T, dir string) *Manager {
	t.Helper()
	m, err := Open(t.Context(), dir, act, progress.Discard{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

// follow lets some hours pass, a minute at a time.
func follow(m *Manager, what string, hours int) {
	for range hours * 60 {
		m.Follow([]Daily{{Subject: "audiences", Work: func(time.Time) Work { return work(what) }, Hour: 6, Minute: 30, Zone: time.UTC}}, time.Now())
		time.Sleep(time.Minute)
	}
}

// expectJobs takes the day, time and status of each job, the oldest first. A test's clock starts at midnight on a 1st.
func expectJobs(t *testing.T, m *Manager, want string) {
	t.Helper()
	synctest.Wait()
	var got string
	for _, job := range m.Jobs() {
		got = job.Started.UTC().Format("2 15:04 ") + string(job.Status) + "; " + got
	}
	if got = strings.TrimSuffix(got, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOneJobAtATimeWorksOnASubject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, t.TempDir())
		id, _ := m.Start(work("hang"))
		if _, err := m.Start(work("pass")); !errors.Is(err, ErrBusy) {
			t.Errorf("a second job: %v", err)
		}
		follow(m, "pass", 8)
		m.Cancel(id)
		synctest.Wait()
		follow(m, "pass", 1)
		expectJobs(t, m, "1 00:00 cancelled; 1 08:00 succeeded")
	})
}

func TestTheOldestJobsAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, t.TempDir())
		for _, what := range append([]string{"fail"}, slices.Repeat([]string{"pass"}, keptJobs)...) {
			_, _ = m.Start(work(what))
			synctest.Wait()
		}
		expectJobs(t, m, strings.Repeat("1 00:00 succeeded; ", keptJobs-1)+"1 00:00 succeeded")
	})
}

func TestMissedDaysAreMadeUpForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first := open(t, dir)
		follow(first, "pass", 12)
		first.Close()
		time.Sleep(72 * time.Hour)
		second := open(t, dir)
		follow(second, "pass", 24)
		expectJobs(t, second, "1 06:30 succeeded; 4 12:00 succeeded; 5 06:30 succeeded")
	})
}

func TestAFailedJobIsTriedAgainThreeTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, t.TempDir())
		follow(m, "fail", 24)
		expectJobs(t, m, "1 06:30 failed; 1 07:30 failed; 1 08:30 failed; 1 09:30 failed")
	})
}

func TestWhatWasDoneByHandIsNotTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, t.TempDir())
		daily := Daily{Subject: "audiences", Work: func(time.Time) Work { return work("fail") }, Hour: 6, Minute: 30, Zone: time.UTC}
		daily.MadeUpFor = func(Job) bool { return time.Now().UTC().Hour() >= 8 }
		for range 24 * 60 {
			m.Follow([]Daily{daily}, time.Now())
			time.Sleep(time.Minute)
		}
		expectJobs(t, m, "1 06:30 failed; 1 07:30 failed")
	})
}

func TestEachDayHasOneTimeAcrossClockChanges(t *testing.T) {
	for _, name := range []string{"Europe/London", "America/New_York", "America/Santiago"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for hour := range 4 {
			daily, at, times := Daily{Hour: hour, Minute: 30, Zone: zone}, time.Date(2025, 1, 1, 0, 0, 0, 0, zone), 0
			for ; times < 400; times++ {
				if at = daily.Next(at); at.Year() > 2025 {
					break
				}
			}
			if times != 365 {
				t.Errorf("%02d:30 in %s is due %d times in a year", hour, name, times)
			}
		}
	}
}

func TestStoredRecords(t *testing.T) {
	stored, err := os.ReadFile("testdata/" + recordFile)
	if err != nil {
		t.Fatal(err)
	}
	jobs := open(t, testenv.WriteFiles(t, map[string]string{recordFile: string(stored)})).Jobs()
	if len(jobs) != 2 || jobs[0].Status != Failed || jobs[1].Status != Succeeded {
		t.Errorf("the job that was running should have failed: %+v", jobs)
	}
	for content, want := range map[string]string{`{"format": 3}`: "upgrade Winnow", string(stored[:50]): "damaged"} {
		_, err := Open(t.Context(), testenv.WriteFiles(t, map[string]string{recordFile: content}), act, progress.Discard{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestAChildsReportsAreToldFromItsError(t *testing.T) {
	job := &Job{}
	stderr := "Reading.\n" + progress.RelayPrefix + `{"name": "Tags", "done": 2}` + "\nwinnow: first\nsecond\nUsage: winnow\nSee help.\n"
	failure := listen(strings.NewReader(stderr), jobListener{&Manager{}, job})
	if failure != "first\nsecond" || len(job.Notices) != 1 || len(job.Tasks) != 1 || job.Tasks[0].Done != 2 {
		t.Errorf("got %q and %+v", failure, job)
	}
}
