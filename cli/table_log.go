package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

func newTableLogCommand(c *invocation) *cobra.Command {
	var from table.Position
	command := c.projectCommand("log TABLE", "Print change messages as JSON Lines",
		func(ctx context.Context, p *project.Project, args []string) error {
			end, err := p.Tables.ReadChanges(ctx, args[0], from, func(message table.ChangeMessage) error { return c.printJSON(message) })
			if err == nil {
				c.report.Notice("To go on from here: --from %s", end)
			}
			return err
		})
	command.Flags().TextVar(&from, "from", table.Position{}, "start at this `position`, such as an export's (default: the oldest kept)")
	return command
}

func newTableHoldsCommand(c *invocation) *cobra.Command {
	var release []string
	command := c.projectCommand("holds TABLE", "List the consumers and snapshots for which the change log is kept",
		func(ctx context.Context, p *project.Project, args []string) error {
			holds, err := p.Tables.Holds(ctx, args[0], release)
			if err != nil {
				return err
			}
			return c.print(map[string]any{"holds": holds}, func(w io.Writer) {
				line(w, "HOLD\tPOSITION\tCHANGES SINCE")
				for _, hold := range holds {
					line(w, "%s\t%s\t%d", plain(hold.Name), hold.Position, hold.Behind)
				}
				for _, hold := range holds {
					if hold.Advice != "" {
						line(w, "The log is held because %s.", hold.Advice)
					}
				}
			})
		})
	command.Flags().StringArrayVar(&release, "release", nil, "first give up the hold with this `name`")
	return command
}
