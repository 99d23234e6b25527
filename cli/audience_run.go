package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/project"
)

func newAudienceRunCommand(c *invocation) *cobra.Command {
	var runner pipelines.Runner
	var options profiling.Options
	var date, from, to string
	command := &cobra.Command{
		Use:     "run",
		Short:   "Compute every tag and audience for a day, and deliver them",
		Example: "  winnow audience run --tag bought_90d\n  winnow audience run --from 2024-03-01 --to 2024-03-10",
		Args:    cobra.NoArgs,
	}
	deliver, flags := c.deliverAfterRun(command), command.Flags()
	flags.StringVar(&date, "date", "", "the run's `day`, as YYYY-MM-DD (default: yesterday)")
	flags.StringVar(&from, "from", "", "backfill: make a run for each `day` from this one, and deliver nothing")
	flags.StringVar(&to, "to", "", "the last `day` of a backfill (default: yesterday)")
	flags.StringSliceVar(&options.Tags, "tag", nil, "compute only these `tags`, or those of these audiences")
	flags.BoolVar(&options.Force, "force", false, "reuse nothing from earlier runs")
	flags.BoolVar(&options.Unmerged, "no-merge", false, "run one query for each tag")
	addRunnerFlags(command, &runner)
	command.MarkFlagsMutuallyExclusive("date", "from")
	command.RunE = c.withProject(func(ctx context.Context, p *project.Project, _ []string) (err error) {
		switch {
		case flags.Changed("tag") && len(options.Tags) == 0:
			return usageErrorf("--tag needs a name")
		case from != "":
			return c.backfill(ctx, runner, options, from, to)
		case flags.Changed("from") || flags.Changed("to"):
			return usageErrorf("a backfill needs its first day, as --from DAY")
		}
		if options.Day, err = p.Audiences.ParseDay(date); err != nil {
			return usageErrorf("--date: %w", err)
		}
		run, err := p.Audiences.Run(ctx, runner, options)
		if run == nil {
			return err
		}
		c.noticePublished(run)
		return errors.Join(err, c.printRun(run), deliver(ctx, run))
	})
	return command
}

func (c *invocation) noticePublished(run *project.AudienceRun) {
	without := ""
	if len(run.Absent) > 0 {
		without = fmt.Sprintf(", without %d of its %d sets", len(run.Absent), len(run.Absent)+len(run.Sets))
	}
	c.report.Notice("Published run %s for %s in %.1f s%s.", run.ID, run.Day, run.Finished.Sub(run.Started).Seconds(), without)
	c.reportReadings(run.Readings)
}

// backfilledDay is how one day of a backfill ended. It has no Run if nothing was published.
type backfilledDay struct {
	Day   string `json:"day"`
	Run   string `json:"run,omitempty"`
	Error string `json:"error,omitempty"`
}

func (c *invocation) backfill(ctx context.Context, runner pipelines.Runner, options profiling.Options, from, to string) (err error) {
	audiences := c.project.Audiences
	if options.Day, err = audiences.ParseDay(from); err != nil {
		return usageErrorf("--from: %w", err)
	}
	last, err := audiences.ParseDay(to)
	if err != nil {
		return usageErrorf("--to: %w", err)
	}
	results, err := audiences.Backfill(ctx, runner, options, last)
	if err != nil {
		return err
	}
	var days []backfilledDay
	var problems []error
	reported := map[string]bool{}
	for run, err := range results {
		day := backfilledDay{Day: options.Day.AddDate(0, 0, len(days)).Format(time.DateOnly)}
		if run != nil {
			day.Run = run.ID
			c.noticePublished(run)
			tellServer(run, nil)
		}
		if err != nil {
			day.Error = err.Error()
			if !reported[day.Error] { // A broken template fails alike on every day.
				reported[day.Error] = true
				problems = append(problems, fmt.Errorf("%s: %w", day.Day, err))
			}
		}
		days = append(days, day)
	}
	return errors.Join(errors.Join(problems...), ctx.Err(), c.print(map[string]any{"days": days}, func(w io.Writer) {
		line(w, "DAY\tRUN\tNOTES")
		for _, day := range days {
			line(w, "%s\t%s\t%s", day.Day, day.Run, day.note())
		}
	}))
}

func (d backfilledDay) note() string {
	switch {
	case d.Run == "":
		return "FAILED"
	case d.Error != "":
		return "INCOMPLETE"
	}
	return ""
}
