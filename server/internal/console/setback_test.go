package console

import "testing"

func TestErrorsAreRewordedForAPage(t *testing.T) {
	for _, c := range []struct{ message, text, button string }{
		{
			"source orders does not reach the run's day, 2012-01-01: its newest day is 2011-12-09. Wait for the data, or use 2011-12-09 as the date",
			"Source orders does not reach the run's day, 2012-01-01: its newest day is 2011-12-09. Wait for the data, or use 2011-12-09 as the date.", "Run for 2011-12-09",
		},
		{
			"the expression of lapsed changed after run 20250302-063000-lmyzxw: run `winnow audience run` again",
			"The expression of lapsed changed after the run.", "Run 2025-03-01 again",
		},
		{
			"a.sets: the file is damaged; `winnow audience run --force` computes everything again",
			"a.sets: the file is damaged.", "Compute everything again",
		},
		{
			"rows cannot be indexed:\n  row 7: too long\nCorrect them or the index's config, or leave up to N of them out with --max-bad-rows N",
			"Rows cannot be indexed:\n  row 7: too long.\nCorrect them or the index's config.", "Build without those rows",
		},
		{
			"returning to it would undo edits: to do so anyway, run `winnow index rollback` with --allow-stale",
			"returning to it would undo edits.", "Go ahead anyway",
		},
		{
			"table product is empty: run `winnow table load product FILE`, or build from a --snapshot",
			"Table product is empty.", "",
		},
		{
			"tag recent: templates/since.sql:3: Conversion Error: Could not convert string 'France' to INT32",
			"The tag recent could not be computed: the data has a value that line 3 of the template since cannot use.", "Open the template",
		},
		{"Out of Memory Error: failed to pin block", "The run failed: a query needs more memory than the run may use.", ""},
		{"the webhook answered 500 Internal Server Error: down", "The webhook answered 500 Internal Server Error: down.", ""},
		{"the server was stopped", "The server was stopped.", ""},
	} {
		got := setbackOf(c.message, "job", "2025-03-01")
		var label string
		if got.Button != nil {
			label = got.Button.Label
		}
		if got.Text != c.text || label != c.button {
			t.Errorf("%s\nbecame %q with the button %q", c.message, got.Text, label)
		}
	}
}
