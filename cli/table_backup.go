package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
)

func newTableBackupCommand(c *invocation) *cobra.Command {
	return &cobra.Command{
		Use:     "backup TABLE",
		Short:   "Print rows, deletions, precedence and the sources' places, for table restore",
		Example: "  winnow table backup video > video.backup",
		Args:    cobra.ExactArgs(1),
		RunE: c.withProject(func(ctx context.Context, p *project.Project, args []string) error {
			return p.Tables.BackUp(ctx, args[0], c.out)
		}),
	}
}

func newTableRestoreCommand(c *invocation) *cobra.Command {
	return c.projectCommand("restore TABLE FILE", "Fill a new table from a backup, even under another schema or in another store",
		func(ctx context.Context, p *project.Project, args []string) error {
			restored, err := p.Tables.Restore(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return c.print(restored, func(w io.Writer) {
				line(w, "Restored %s and %s into %s.", counted(restored.Rows, "row"), counted(restored.Deleted, "deletion"), args[0])
			})
		})
}
