package cli_test

import (
	"github.com/winnow-project/winnow/cli"
	"github.com/winnow-project/winnow/index/mapping"
)

// The main function of a winnow binary with a step of its own. An index uses it by naming "titled" under steps.
func Example() {
	cli.Main(cli.WithStep(mapping.Step{
		Name:    "titled",
		Version: "1",
		Reads:   []string{"title"},
		Apply:   func(row mapping.Row) (keep bool, err error) { return row.Has("title"), nil },
	}))
}
