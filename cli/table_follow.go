package cli

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server"
	"github.com/winnow-project/winnow/table/source"
)

// maxShownPosition keeps the offsets of a topic with many partitions from stretching the table. JSON has them all.
const maxShownPosition = 48

func newTableFollowCommand(c *invocation) *cobra.Command {
	var options server.FollowOptions
	command := &cobra.Command{
		Use:   "follow [TABLE...]",
		Short: "Run the configured streams: MySQL, Kafka and Hive sources, and publications",
		Long: "Feed tables from their sources and publish their changes, until interrupted.\n" +
			"Other commands can use the tables meanwhile. `winnow serve` does the same, and keeps indexes current too.",
		RunE: c.withProject(func(ctx context.Context, p *project.Project, args []string) error {
			options.Tables = args
			return server.Follow(ctx, p, options)
		}),
	}
	command.Flags().BoolVar(&options.Once, "once", false, "exit when every stream has caught up, or has failed")
	return command
}

func newTableStatusCommand(c *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "status [TABLE...]",
		Short: "Show each stream's position and lag",
		RunE: c.withProject(func(ctx context.Context, p *project.Project, args []string) error {
			streams, err := p.Streams.Status(ctx, args)
			if err != nil {
				return err
			}
			return c.print(map[string]any{"streams": streams}, func(w io.Writer) { printStreams(w, streams) })
		}),
	}
}

func printStreams(w io.Writer, streams []source.Status) {
	if len(streams) == 0 {
		line(w, "No streams are configured.")
		return
	}
	line(w, "TABLE\tSTREAM\tKIND\tSTATE\tPOSITION\tBEHIND\tLAG\tROWS\tBAD")
	for _, s := range streams {
		state, position, behind, lag := s.State, cmp.Or(plain(s.Position), "-"), "?", "?"
		if s.Copying && s.Position != "" {
			state += ", copying"
		}
		if len(position) > maxShownPosition {
			position = strings.ToValidUTF8(position[:maxShownPosition], "") + "..."
		}
		if s.Behind != nil {
			behind = counted(*s.Behind, strings.TrimSuffix(s.Unit, "s"))
		}
		if s.LagSeconds != nil {
			lag = time.Duration(*s.LagSeconds * float64(time.Second)).Round(100 * time.Millisecond).String()
		}
		line(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", s.Table, s.Name, s.Kind, state, position, behind, lag, humanize.Comma(s.Rows), humanize.Comma(s.Bad))
	}
	for _, s := range streams {
		if problem := cmp.Or(s.Error, s.LagError); problem != "" {
			line(w, "%s.%s: %s", s.Table, s.Name, plain(problem))
		}
		if s.Bad > 0 {
			line(w, "%s.%s: what was set aside is in %s", s.Table, s.Name, plain(s.DeadLetters))
		}
	}
}

func newTableResyncCommand(c *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "resync TABLE STREAM",
		Short: "Make a stream forget its position and start afresh",
		Long: "A MySQL source copies its table again, and then deletes the rows that are no longer there.\n" +
			"A Kafka source reads its topic again, a Hive source loads again, and a publication sends everything again.",
		Args: cobra.ExactArgs(2),
		RunE: c.withProject(func(ctx context.Context, p *project.Project, args []string) error {
			if err := p.Streams.Resync(ctx, args[0], args[1]); err != nil {
				return err
			}
			return c.print(map[string]string{"table": args[0], "name": args[1]}, func(w io.Writer) {
				line(w, "%s.%s will start afresh as soon as `winnow table follow` or `winnow serve` runs it.", args[0], args[1])
			})
		}),
	}
}
