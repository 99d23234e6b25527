package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/project"
)

func newAudienceCommand(c *invocation) *cobra.Command {
	return newGroup("audience", "Compute tags and audiences, and read them",
		newAudienceRunCommand(c), newAudienceListCommand(c), newAudienceCountCommand(c), newAudienceExportCommand(c),
		newAudienceExplainCommand(c), newAudienceTagsCommand(c), newAudienceChangesCommand(c), newAudienceOverlapCommand(c),
		newAudienceVersionsCommand(c), newAudiencePruneCommand(c), newAudienceDeliverCommand(c), newAudienceDeliveriesCommand(c))
}

func newAudienceRunCommand(c *invocation) *cobra.Command {
	var runner pipelines.Runner
	var options profiling.Options
	var date string
	var deliver func(context.Context, *project.AudienceRun) error
	command := &cobra.Command{
		Use:   "run",
		Short: "Compute every tag and audience for a day, and deliver them",
		Args:  cobra.NoArgs,
		RunE: c.withProject(func(ctx context.Context, p *project.Project, _ []string) (err error) {
			if options.Day, err = p.Audiences.ParseDay(date); err != nil {
				return usageErrorf("--date: %w", err)
			}
			run, err := p.Audiences.Run(ctx, runner, options)
			if err != nil {
				return err
			}
			c.report.Notice("Published run %s for %s in %.1f s.", run.ID, run.Day, run.Finished.Sub(run.Started).Seconds())
			return errors.Join(c.printRun(run), deliver(ctx, run))
		}),
	}
	deliver = c.deliverAfterRun(command)
	command.Flags().StringVar(&date, "date", "", "the run's `day`, as YYYY-MM-DD (default: yesterday)")
	command.Flags().BoolVar(&options.Force, "force", false, "reuse nothing from earlier runs")
	command.Flags().BoolVar(&options.Unmerged, "no-merge", false, "run one query for each tag")
	addRunnerFlags(command, &runner)
	return command
}

// readsRun completes a command that reads the run that --date picks, and names that run on stderr.
func (c *invocation) readsRun(command *cobra.Command, read func(ctx context.Context, run *project.AudienceRun, args []string) error) *cobra.Command {
	date := command.Flags().String("date", "", "read the last run of this `day`, or the run with this id (default: the latest)")
	command.RunE = c.withProject(func(ctx context.Context, p *project.Project, args []string) error {
		run, err := p.Audiences.Open(ctx, *date)
		if err != nil {
			return err
		}
		c.report.Notice("Run %s for %s.", run.ID, run.Day)
		return read(ctx, run, args)
	})
	return command
}

func newAudienceListCommand(c *invocation) *cobra.Command {
	command := &cobra.Command{Use: "list [GROUP]", Short: "List a run's tags and audiences, or a grouped tag's members", Args: cobra.MaximumNArgs(1)}
	return c.readsRun(command, func(ctx context.Context, run *project.AudienceRun, args []string) error {
		c.noticeNewer(c.project.Audiences.NewerData(ctx, run))
		if len(args) == 0 {
			return c.printRun(run)
		}
		counts, err := run.MemberCounts(args[0])
		if err != nil {
			return err
		}
		return c.print(map[string]any{"run": run.ID, "day": run.Day, "members": counts}, func(w io.Writer) {
			for _, member := range slices.Sorted(maps.Keys(counts)) {
				line(w, "%s\t%d", expr.Ref{Name: args[0], Member: member, HasMember: true}, counts[member])
			}
		})
	})
}

func (c *invocation) printRun(run *project.AudienceRun) error {
	summary, err := run.Summary()
	if err != nil {
		return err
	}
	for _, flag := range summary.Flags {
		c.report.Notice("Flagged: %s.", flag)
	}
	for _, audience := range summary.Audiences {
		for _, flag := range audience.Flags {
			if !slices.Contains(summary.Flags, flag) {
				c.report.Notice("Flagged: %s: %s.", audience.Name, flag)
			}
		}
	}
	return c.print(summary, func(w io.Writer) {
		line(w, "NAME\tKIND\tENTITY\tSIZE\tCHANGE\tNOTES")
		for _, set := range slices.Concat(summary.Universes, summary.Tags, summary.Audiences) {
			change := ""
			if set.Previous != nil {
				change = fmt.Sprintf("%+d", int64(set.Count)-int64(*set.Previous))
			}
			line(w, "%s\t%s\t%s\t%d\t%s\t%s", set.Name, run.Sets[set.Name].Kind, set.Entity, set.Count, change, describeSet(set))
		}
	})
}

func describeSet(set project.SetSummary) string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(len(set.Flags) > 0, "FLAGGED")
	note(len(set.Members) > 0, fmt.Sprintf("%d members", len(set.Members)))
	note(set.Dropped > 0, fmt.Sprintf("rows with no id: %d", set.Dropped))
	note(set.Reused, "reused")
	return strings.Join(notes, "; ")
}

func newAudienceVersionsCommand(c *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "versions",
		Short: "List the published runs",
		Args:  cobra.NoArgs,
		RunE: c.withProject(func(ctx context.Context, p *project.Project, _ []string) error {
			versions, err := p.Audiences.Versions(ctx)
			if err != nil {
				return err
			}
			return c.print(map[string]any{"versions": versions}, func(w io.Writer) {
				line(w, "RUN\tDAY\tPUBLISHED")
				for _, v := range versions {
					mark := map[bool]string{true: "\tlatest"}[v.Latest]
					line(w, "%s\t%s\t%s%s", v.ID, v.Day, v.Published.In(p.Config.Location).Format(time.DateTime), mark)
				}
			})
		}),
	}
}

func newAudiencePruneCommand(c *invocation) *cobra.Command {
	command := &cobra.Command{Use: "prune", Short: "Delete old runs", Args: cobra.NoArgs}
	days := command.Flags().Int("keep", 30, "keep the last run of this many `days`")
	command.RunE = c.withProject(func(ctx context.Context, p *project.Project, _ []string) error {
		if *days < 1 {
			return usageErrorf("--keep must be at least 1")
		}
		pruned, err := p.Audiences.Prune(ctx, *days)
		if err != nil {
			return err
		}
		return c.print(pruned, func(w io.Writer) {
			line(w, "Removed %s and %s, %s.", counted(int64(len(pruned.Versions)), "run"), counted(int64(pruned.Files), "file"), humanize.Bytes(uint64(pruned.Bytes)))
		})
	})
	return command
}
