package funnel_test

import (
	"testing"

	"github.com/winnow-project/winnow/profiling/funnel"
	"github.com/winnow-project/winnow/profiling/internal/events"
)

// The tests of package question compare walks and tallies with a brute-force twin.

func TestParseWindow(t *testing.T) {
	for text, seconds := range map[string]int64{"0s": 0, "1d": 86_400, "1h30m": 5400, "2w 1 s": 1_209_601} {
		if got, err := funnel.ParseWindow(text); err != nil || got != seconds*events.Second {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "30", "-1d", "1.5h", "1mo", "1y", "9999999999w"} {
		if got, err := funnel.ParseWindow(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func FuzzParseWindow(f *testing.F) {
	f.Add("1h30m")
	f.Add("36525d")
	f.Fuzz(func(t *testing.T, text string) {
		window, err := funnel.ParseWindow(text)
		if err != nil {
			return
		}
		span := funnel.Span(float64(window / events.Second))
		if shown, err := funnel.ParseWindow(span); err != nil || shown > window || window-shown >= 3600*events.Second {
			t.Errorf("%q is %d, and is shown as %q: %v", text, window, span, err)
		}
	})
}
