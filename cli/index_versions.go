package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/project"
)

// newPackageCommand returns a command that takes an index's name and --from.
func newPackageCommand(c *invocation, verb, short string, run func(ctx context.Context, p *project.Project, name, from string) error) *cobra.Command {
	var from string
	command := &cobra.Command{
		Use:   verb + " INDEX",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE:  c.withPackages(&from, func(ctx context.Context, p *project.Project, args []string) error { return run(ctx, p, args[0], from) }),
	}
	addFromFlag(command, &from)
	return command
}

func newIndexVerifyCommand(c *invocation) *cobra.Command {
	return newPackageCommand(c, "verify", "Check every byte of the current package", func(ctx context.Context, p *project.Project, name, from string) error {
		current, err := p.Indexes.Open(ctx, name, from)
		if err != nil {
			return err
		}
		if err := errors.Join(current.Verify(), current.Close()); err != nil {
			return err
		}
		result := struct {
			OK      bool   `json:"ok"`
			Version string `json:"version"`
			indexer.Summary
		}{true, current.Manifest.Id, indexer.Summarize(current.Manifest)}
		return c.print(result, func(w io.Writer) { line(w, "Version %s is sound: %s.", result.Version, describeSize(result.Summary)) })
	})
}

func newIndexVersionsCommand(c *invocation) *cobra.Command {
	return newPackageCommand(c, "versions", "List the published versions", func(ctx context.Context, p *project.Project, name, from string) error {
		versions, err := p.Indexes.Versions(ctx, name, from)
		if err != nil {
			return err
		}
		return c.print(map[string]any{"versions": versions}, func(w io.Writer) {
			line(w, "VERSION\tDOCUMENTS\tSIZE\tSHARDS\tDELTAS\tSNAPSHOT\tUPDATED\t")
			for _, v := range versions {
				mark := ""
				if v.Current {
					mark = "current"
				}
				line(w, "%s\t%s\t%s\t%d\t%d\t%s\t%s\t%s", v.Version, humanize.Comma(v.Documents), humanize.Bytes(uint64(v.Bytes)), v.Shards, v.Deltas,
					v.SnapshotTime.In(p.Config.Location).Format(time.DateTime), v.Updated.In(p.Config.Location).Format(time.DateTime), mark)
			}
		})
	})
}

func newIndexRollbackCommand(c *invocation) *cobra.Command {
	var to string
	var allowStale bool
	command := newPackageCommand(c, "rollback", "Return to an earlier version, keeping the edits made since",
		func(ctx context.Context, p *project.Project, name, from string) error {
			version, err := p.Indexes.RollBack(ctx, name, from, to, allowStale)
			if err != nil {
				return err
			}
			return c.print(version, func(w io.Writer) {
				line(w, "Version %s is current until the next build: %s.", version.Version, describeSize(version.Summary))
			})
		})
	command.Flags().StringVar(&to, "to", "", "the `version` to return to (default: the one before the current)")
	command.Flags().BoolVar(&allowStale, "allow-stale", false, "return even to a version on which the edits made since cannot be replayed")
	return command
}

func newIndexPruneCommand(c *invocation) *cobra.Command {
	var keep uint16
	var command *cobra.Command
	command = newPackageCommand(c, "prune", "Remove old versions and unused files", func(ctx context.Context, p *project.Project, name, from string) error {
		kept := p.Config.Indexes[name].KeptVersions()
		if command.Flags().Changed("keep") {
			kept = int(keep)
		}
		pruned, err := p.Indexes.Prune(ctx, name, from, kept)
		if err != nil {
			return err
		}
		return c.print(pruned, func(w io.Writer) {
			line(w, "Removed %s and %s, %s.", counted(int64(len(pruned.Versions)), "version"), counted(int64(pruned.Files), "file"),
				humanize.Bytes(uint64(pruned.Bytes)))
		})
	})
	command.Flags().Uint16Var(&keep, "keep", 0, "keep the newest `N` versions, and the current one in any case (default: the index's keep, or 3)")
	return command
}
