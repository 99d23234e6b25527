package retention

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling/internal/events"
)

// St John's used to put its clocks back a minute after midnight, and Samoa skipped a day in 2011.
func TestPeriodsFollowTheClocks(t *testing.T) {
	for _, name := range []string{"UTC", "America/St_Johns", "Pacific/Apia", "America/Sao_Paulo"} {
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, period := range []Period{Day, Week, Month} {
			r := &Retention{Calendar: Calendar{Period: period}, FirstCohort: math.MinInt64, LastCohort: math.MaxInt64}
			walker, err := r.NewWalker(name)
			if err != nil {
				t.Fatal(err)
			}
			for _, year := range []int{1969, 2010, 2011} {
				for at := time.Date(year, 2, 1, 0, 0, 0, 0, time.UTC); at.Before(time.Date(year+1, 2, 1, 0, 0, 0, 0, time.UTC)); at = at.Add(time.Hour / 2) {
					for _, instant := range []int64{at.UnixMicro() - 1, at.UnixMicro()} {
						y, m, d := time.UnixMicro(instant).In(location).Date()
						want := r.Of(events.DayNumber(time.Date(y, m, d, 0, 0, 0, 0, time.UTC)))
						if history, _ := walker.Walk([][]int64{{instant}}); history.Cohort != want || history.Returns[0] != 0 {
							t.Fatalf("%s, by %s: %s is in %+v, not in %d", name, period, time.UnixMicro(instant), history, want)
						}
					}
				}
			}
		}
	}
}

func TestSheetsAndWalksEqualTheCalendar(t *testing.T) {
	const entities = 40
	location, err := time.LoadLocation("America/St_Johns")
	if err != nil {
		t.Fatal(err)
	}
	fold, random := time.Date(2010, 11, 7, 2, 30, 0, 0, time.UTC).UnixMicro(), rand.New(rand.NewPCG(5, 6))
	stoodIn := 0
	for round := range 60 {
		r := &Retention{Calendar: Calendar{Period: []Period{Day, Week, Month}[round%3]}, Return: round % 2, FirstCohort: math.MinInt64, LastCohort: math.MaxInt64}
		periodOf := func(instant int64) int64 {
			y, m, d := time.UnixMicro(instant).In(location).Date()
			return r.Of(events.DayNumber(time.Date(y, m, d, 0, 0, 0, 0, time.UTC)))
		}
		if round%5 == 0 {
			r.LastCohort = periodOf(fold) - 1
		}
		walker, err := r.NewWalker(location.String())
		if err != nil {
			t.Fatal(err)
		}
		const reach = 200 * events.Day
		if r.Period == Day && walker.NewSheet(fold-2*reach, fold+reach) != nil {
			t.Error("a sheet takes 600 days")
		}
		sheet, timelines := walker.NewSheet(fold-reach, fold+reach), [entities][2][]int64{}
		sheet.Reset(entities + 1)
		for stream := range r.Return + 1 {
			numbers, times := make([]uint32, 150), make([]int64, 150)
			for i := range times {
				within := []int64{100 * events.Second, 3600 * events.Second, reach}[random.IntN(1+round/6%3)]
				numbers[i], times[i] = random.Uint32N(entities), fold+random.Int64N(2*within)-within
				timelines[numbers[i]][stream] = append(timelines[numbers[i]][stream], times[i])
			}
			for i, time := range times { // Any time that is alike must do as well.
				slack := []int64{0, 100 * events.Second, 3600 * events.Second, 2 * events.Day}[random.IntN(4)]
				if earliest := time - random.Int64N(slack+1); slack > 0 && sheet.Alike(earliest, earliest+slack) {
					sheet.AddAt(numbers[i:i+1], earliest)
					numbers[i], stoodIn = entities, stoodIn+1
				}
			}
			sheet.Add(numbers, times, uint32(stream))
		}
		for entity, timeline := range timelines {
			slices.Sort(timeline[0])
			slices.Sort(timeline[1])
			var want History
			isIn := len(timeline[0]) > 0 && periodOf(timeline[0][0]) <= r.LastCohort
			for _, instant := range timeline[r.Return] {
				if isIn && instant >= timeline[0][0] && periodOf(instant) >= periodOf(timeline[0][0]) {
					want.Returns = append(want.Returns, int(periodOf(instant)-periodOf(timeline[0][0])))
				}
			}
			slices.Sort(want.Returns)
			want.Returns = slices.Compact(want.Returns)
			check := func(got History, found bool) {
				if found != isIn || isIn && (got.Cohort != periodOf(timeline[0][0]) || !slices.Equal(got.Returns, want.Returns)) {
					t.Fatalf("round %d: %v has %+v (%t), want the returns %v (%t)", round, timeline, got, found, want.Returns, isIn)
				}
			}
			check(sheet.History(entity))
			check(walker.Walk(timeline[:]))
		}
	}
	if stoodIn < 100 {
		t.Errorf("only %d times were alike with another", stoodIn)
	}
}
