package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
)

func newCheckCommand(c *invocation) *cobra.Command {
	return c.projectCommand("check", "Validate the project without running it",
		func(ctx context.Context, p *project.Project, _ []string) error {
			if err := p.Check(ctx); err != nil {
				return err
			}
			return c.print(map[string]bool{"ok": true}, func(w io.Writer) { line(w, "The project is valid.") })
		})
}
