package source

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/testenv"
)

// judgeOn gives Judge the days that a run would count.
func judgeOn(e Expectation, all Days) ([]string, error) {
	counts := Days{}
	for back := range historyDays {
		day := dayText(e.Day.AddDate(0, 0, -back))
		counts[day] = all[day]
	}
	return e.Judge(map[string]Days{"day": counts})
}

func TestAYearOfTheShopRaisesNoFalseAlarm(t *testing.T) {
	dir := testenv.Data(t, "online-retail", "by-day")
	files, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	all := Days{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			t.Fatal(err)
		}
		all[strings.TrimSuffix(file.Name(), ".csv")] = int64(bytes.Count(data, []byte("\n")) - 1)
	}
	holidays := []string{"2010-12-24..2011-01-03", "2011-04-22..2011-04-25", "2011-04-29", "2011-05-02", "2011-05-30", "2011-08-29"}
	// From its second closed Saturday on, that habit shows.
	for day := time.Date(2010, 12, 12, 0, 0, 0, 0, time.UTC); dayText(day) <= "2011-12-10"; day = day.AddDate(0, 0, 1) {
		afterHoliday := false
		for back := range daysInWeek {
			date := day.AddDate(0, 0, -back)
			afterHoliday = afterHoliday || all[dayText(date)] == 0 && date.Weekday() != time.Saturday
		}
		for _, declared := range []bool{true, false} {
			if flags, err := judgeOn(Expectation{Day: day, Declared: declared, Gaps: holidays}, all); err != nil || len(flags) > 0 {
				t.Errorf("%s, with the holidays recorded: %v %v", dayText(day), flags, err)
			}
			if flags, err := judgeOn(Expectation{Day: day, Declared: declared}, all); (err != nil || len(flags) > 0) != afterHoliday {
				t.Errorf("%s, with a holiday in its week %t: %v %v", dayText(day), afterHoliday, flags, err)
			}
		}
	}
}

func TestChanceGapsInASparseSourceAreLeftAlone(t *testing.T) {
	random, day := rand.New(rand.NewPCG(1, 2)), time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)
	for _, rows := range []int{5, 20, 50, 80} {
		for range 100 {
			all := Days{}
			for range rows {
				all[dayText(day.AddDate(0, 0, -random.IntN(historyDays)))]++
			}
			if flags, err := judgeOn(Expectation{Day: day}, all); err != nil || len(flags) > 0 {
				t.Fatalf("%v: %v %v", all, flags, err)
			}
		}
	}
}
