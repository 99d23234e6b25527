package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

func took(name string, seconds time.Duration, megabytes int64) step {
	return step{name, measure.Result{Wall: seconds * time.Second}, megabytes * 1e6}
}

func TestRatiosUseOnlyPeersThatFinished(t *testing.T) {
	stopped := took("stopped", 1, 1)
	stopped.Stopped = true
	winnow := &winnowSteps{load: took("load", 5, 1), fromTable: took("table", 3, 110), export: took("export", 1, 1), build: took("build", 2, 110)}
	text := comparison(1000, winnow, []step{took("fast", 4, 200), took("small", 8, 100), stopped}, []step{took("parsing", 6, 200)})

	got := map[string]string{}
	for line := range strings.Lines(text) {
		if cells := strings.Split(line, "|"); len(cells) > 8 {
			got[strings.TrimSpace(cells[1])] = strings.Join(strings.Fields(cells[2]+cells[7]+cells[8]), " ")
		}
	}
	for name, want := range map[string]string{
		"build":                                "2.00 s 2.00x 1.10x",
		"fast":                                 "4.00 s 1.00x 2.00x",
		"small":                                "8.00 s 0.50x 1.00x",
		"stopped":                              "stopped after 1 s",
		"load":                                 "5.00 s",
		"winnow from JSON Lines: load + build": "8.00 s 0.75x 1.10x",
	} {
		if diff := cmp.Diff(want, got[name]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLimitFor(t *testing.T) {
	for _, test := range []struct {
		benchmark
		fastest, want time.Duration
	}{
		{benchmark{patience: 3}, 0, 0},
		{benchmark{patience: 3}, time.Second, minPatience},
		{benchmark{patience: 3}, time.Minute, 3 * time.Minute},
		{benchmark{patience: 3, limit: time.Minute}, time.Minute, time.Minute},
		{benchmark{}, time.Minute, 0},
	} {
		if got := test.limitFor("bleve", test.fastest); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
		if got := test.limitFor("lucene", test.fastest); got != test.limit {
			t.Errorf("%+v: got %v for Lucene", test, got)
		}
	}
}

func TestAMissingDocumentFailsTheRun(t *testing.T) {
	if err := checkIndexed([]byte(`{"indexed": 10}`), 10); err != nil {
		t.Error(err)
	}
	for _, report := range []string{`{"indexed": 9}`, `{}`, ``} {
		if checkIndexed([]byte(report), 10) == nil {
			t.Errorf("accepted %q", report)
		}
	}
}
