package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/profiling/retention"
)

// shownPeriods is how many periods the terminal gets.
const shownPeriods = 15

func newRetentionCommand(c *invocation) *cobra.Command {
	command := &cobra.Command{
		Use:     "retention NAME",
		Short:   "Count who returns in each period after their first event",
		Example: "  winnow retention monthly --date 2011-11-30 --by country --csv",
	}
	return c.journeyCommand(command, func(ctx context.Context, name string, f *journeyFlags) error {
		report, err := c.project.Journeys.Retention(ctx, f.runner, name, f.JourneyOptions)
		if err != nil {
			return err
		}
		return c.printJourney(f, report.JourneyScope, report, func(w io.Writer) {
			mode := map[retention.Mode]string{retention.On: "in", retention.OnOrAfter: "in or after"}[report.Mode]
			line(w, "%s\n", describeScope(report.JourneyScope, fmt.Sprintf("returned %s each %s", mode, report.Period)))
			if len(report.Cohorts) == 0 {
				line(w, "Nobody has started.")
				return
			}
			printCohorts(w, report.Table)
			groups := report.Groups
			printGroups(w, report.By, len(groups), func(i int) string { return groups[i].Member }, func(i int) { printCohorts(w, groups[i].Table) })
			line(w, "\n* This %s is not over, and is left out of the average.", report.Period)
			if len(report.Average) > shownPeriods {
				line(w, "--csv and --json list all %d periods.", len(report.Average))
			}
		})
	})
}

func printCohorts(w io.Writer, table retention.Table) {
	periods := min(len(table.Average), shownPeriods)
	row := func(label, size string, cell func(period int) string) {
		cells := make([]string, periods)
		for period := range cells {
			cells[period] = fmt.Sprintf("%-5s", cell(period))
		}
		line(w, "%s\t%s\t%s", label, size, strings.TrimRight(strings.Join(cells, " "), " "))
	}
	row("COHORT", "SIZE", func(period int) string { return fmt.Sprintf("%4d", period) })
	for _, cohort := range table.Cohorts {
		row(cohort.Start, humanize.Comma(int64(cohort.Size)), func(period int) string {
			if period >= len(cohort.Returned) {
				return ""
			}
			cell := percent(float64(cohort.Returned[period]) / float64(cohort.Size))
			if period >= cohort.Complete {
				cell += "*"
			}
			return cell
		})
	}
	average := func(draw func(share float64) string) func(int) string {
		return func(period int) string {
			if table.Average[period] == nil {
				return ""
			}
			return draw(*table.Average[period])
		}
	}
	row("average", humanize.Comma(int64(table.Size())), average(percent))
	row("", "", average(func(share float64) string { return bar(share, len("100%")) }))
}

func percent(share float64) string { return fmt.Sprintf("%3.0f%%", 100*share) }
