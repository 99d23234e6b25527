package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/project"
)

// shownGroups is how many groups of a breakdown the terminal gets.
const shownGroups = 12

// journeyFlags are those that funnels and retention share.
type journeyFlags struct {
	project.JourneyOptions
	runner pipelines.Runner
	csv    bool
}

func (c *invocation) journeyCommand(command *cobra.Command, run func(ctx context.Context, name string, f *journeyFlags) error) *cobra.Command {
	var f journeyFlags
	flags := command.Flags()
	flags.StringVar(&f.Date, "date", "", "leave out the events after this `day`, as YYYY-MM-DD (default: count all)")
	flags.StringVar(&f.From, "from", "", "only those who start on or after this `day`")
	flags.StringVar(&f.To, "to", "", "only those who start on or before this `day`")
	flags.StringVar(&f.Audience, "audience", "", "only the ids that match this `expression`")
	flags.StringVar(&f.By, "by", "", "break the result down by this grouped `tag`")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	addRunnerFlags(command, &f.runner)
	command.Args = cobra.ExactArgs(1)
	command.RunE = c.withProject(func(ctx context.Context, p *project.Project, args []string) error {
		if _, err := p.Audiences.ParseDay(f.Date); err != nil {
			return usageErrorf("--date: %w", err)
		}
		if f.csv && c.json {
			return usageErrorf("choose either --csv or --json")
		}
		return run(ctx, args[0], &f)
	})
	return command
}

type csvReport interface{ WriteCSV(io.Writer) error }

func (c *invocation) printJourney(f *journeyFlags, scope project.JourneyScope, report csvReport, text func(io.Writer)) error {
	if scope.Run != "" {
		c.report.Notice("Tags and audiences are those of run %s.", scope.Run)
	}
	for _, flag := range scope.Flags {
		c.report.Notice("Flagged: %s.", flag)
	}
	if scope.Skipped > 0 {
		c.report.Notice("Left out %s with no id or no time.", counted(scope.Skipped, "row"))
	}
	if f.csv {
		return report.WriteCSV(c.out)
	}
	return c.print(report, text)
}

func describeScope(scope project.JourneyScope, details ...string) string {
	for _, part := range [][2]string{{"starting from ", scope.From}, {"starting up to ", scope.To}, {"as of ", scope.Day}, {"among ", scope.Audience}} {
		if part[1] != "" {
			details = append(details, part[0]+part[1])
		}
	}
	return plain(scope.Name + ": " + strings.Join(details, ", "))
}

// printGroups writes a heading for each of the largest groups, and has group write the rest.
func printGroups(w io.Writer, by string, count int, member func(i int) string, group func(i int)) {
	for i := range min(count, shownGroups) {
		heading := expr.Ref{Name: by, Member: member(i), HasMember: true}.String()
		if member(i) == "" {
			heading = "no " + by
		}
		line(w, "\n%s", plain(heading))
		group(i)
	}
	if count > shownGroups {
		line(w, "\n--csv and --json also list the %s.", counted(int64(count-shownGroups), "smaller group"))
	}
}

// bar draws a share between 0 and 1 in a width of characters, to an eighth of one.
func bar(share float64, width int) string {
	eighths := int(share*float64(width*8) + 0.5)
	if share > 0 {
		eighths = max(eighths, 1)
	}
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
