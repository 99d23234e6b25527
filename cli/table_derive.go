package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/indexer/derive"
	"github.com/winnow-project/winnow/project"
)

func newTableDeriveCommand(c *invocation) *cobra.Command {
	var options project.DeriveOptions
	command := c.projectCommand("derive TABLE", "Compute the tokens and vectors that the table's indexes lack",
		func(ctx context.Context, p *project.Project, args []string) error {
			result, err := p.Indexes.DeriveTable(ctx, args[0], options)
			if err != nil {
				return err
			}
			err = c.print(result, func(w io.Writer) {
				if printDerived(w, result.Derived); len(result.Derived) == 0 {
					line(w, "No index of table %s caches tokens or has a field with embed.", args[0])
				}
				if options.Prune {
					line(w, "Removed:\t%s", counted(result.Pruned, "unused cell"))
				}
			})
			if err == nil && slices.ContainsFunc(result.Derived, func(d project.Derived) bool { return d.Delayed != "" || d.Refused > 0 }) {
				err = errors.New("some vectors are missing")
			}
			return err
		})
	command.Flags().BoolVar(&options.All, "all", false, "check every row instead of following the change log, and so retry refused texts")
	command.Flags().BoolVar(&options.Prune, "prune", false, "also remove the cells that no index and no kept version uses")
	return command
}

func printDerived(w io.Writer, all []project.Derived) {
	for _, d := range all {
		verb := "Embedded"
		if d.Kind == derive.Tokens {
			verb = "Tokenized"
		}
		text := fmt.Sprintf("%s of %s checked, for %s in %s, in %.2f s",
			counted(d.Computed, "row"), humanize.Comma(d.Checked), strings.Join(d.Fields, ", "), d.Index, d.Seconds)
		if d.Shortened > 0 {
			text += fmt.Sprintf("; %s shortened to fit the model", humanize.Comma(d.Shortened))
		}
		if d.Refused > 0 {
			text += fmt.Sprintf("; %s refused", humanize.Comma(d.Refused))
		}
		if d.Delayed != "" {
			text += "; the rest is delayed"
		}
		line(w, "%s:\t%s", verb, text)
	}
}
