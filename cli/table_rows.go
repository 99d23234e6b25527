package cli

import (
	"context"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
)

func newTableGetCommand(c *invocation) *cobra.Command {
	var withMeta bool
	command := c.projectCommand("get TABLE ID", "Print a row's fields as one JSON object",
		func(ctx context.Context, p *project.Project, args []string) error {
			row, err := p.Tables.GetRow(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			if withMeta {
				return c.printJSON(row)
			}
			return c.printJSON(row.Fields)
		})
	command.Flags().BoolVar(&withMeta, "meta", false, "also print the row's version, and where each cell came from")
	return command
}

func newTablePutCommand(c *invocation) *cobra.Command {
	var ifVersion *uint64
	command := c.projectCommand("put TABLE JSON", "Set some fields of a row; null clears one",
		func(ctx context.Context, p *project.Project, args []string) error {
			written, err := p.Tables.PutRow(ctx, args[0], []byte(args[1]), ifVersion)
			if err != nil {
				return err
			}
			return c.print(written, func(w io.Writer) {
				switch {
				case written.Changed:
					line(w, "Row %s is now at version %d.", plain(written.ID), written.Version)
				case written.Version == 0:
					line(w, "Row %s was not added, as it has no field besides its id.", plain(written.ID))
				default:
					line(w, "Row %s is unchanged, at version %d.", plain(written.ID), written.Version)
				}
			})
		})
	command.Example = `  winnow table put video '{"aid": 170001, "stat": {"view": 1200}}'`
	addIfVersionFlag(command, &ifVersion)
	return command
}

func newTableDeleteCommand(c *invocation) *cobra.Command {
	var ifVersion *uint64
	command := c.projectCommand("delete TABLE ID", "Delete a row, and keep older loads from bringing it back",
		func(ctx context.Context, p *project.Project, args []string) error {
			written, err := p.Tables.DeleteRow(ctx, args[0], args[1], ifVersion)
			if err != nil {
				return err
			}
			return c.print(written, func(w io.Writer) {
				if written.Changed {
					line(w, "Deleted row %s.", plain(written.ID))
				} else {
					line(w, "There is no row %s. Older loads will not add it.", plain(written.ID))
				}
			})
		})
	addIfVersionFlag(command, &ifVersion)
	return command
}

func addIfVersionFlag(command *cobra.Command, version **uint64) {
	command.Flags().Func("if-version", "fail unless the row is at this `version`; 0 means that it must not exist", func(text string) error {
		parsed, err := strconv.ParseUint(text, 10, 64)
		*version = &parsed
		return err
	})
}

func newTableScanCommand(c *invocation) *cobra.Command {
	var rows project.RowRange
	command := c.projectCommand("scan TABLE", "Print rows in id order, as JSON Lines",
		func(ctx context.Context, p *project.Project, args []string) error {
			if rows.Limit < 0 {
				return usageErrorf("--limit cannot be negative")
			}
			return p.Tables.ScanRows(ctx, args[0], rows, func(fields []byte) error {
				_, _ = c.out.Write(fields) // The next write repeats any error.
				return c.out.WriteByte('\n')
			})
		})
	command.Flags().StringVar(&rows.From, "from", "", "start at this `id`")
	command.Flags().StringVar(&rows.To, "to", "", "stop before this `id`")
	command.Flags().Int64Var(&rows.Limit, "limit", 0, "print at most `N` rows (default: all)")
	return command
}
