package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
)

func newInitCommand(c *invocation) *cobra.Command {
	var request project.InitRequest
	command := &cobra.Command{
		Use:   "init FILE...",
		Short: "Write a project, with a table and an index, from a data file",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if request.MaxBadRows < 0 {
				return usageErrorf("--max-bad-rows cannot be negative")
			}
			request.Dir, request.Paths = c.dir, args
			result, err := project.Init(command.Context(), request, c.report)
			if err != nil {
				return err
			}
			next := nextCommands(request, result)
			return c.print(struct {
				*project.InitResult
				Next []string `json:"next"`
			}{result, next}, func(w io.Writer) {
				line(w, "Wrote %s. Next:\n", plain(strings.Join(result.Files, " and ")))
				for _, text := range next {
					line(w, "  %s", plain(text))
				}
			})
		},
	}
	command.Flags().StringVar(&request.Name, "name", "", "name of the table and the index (default: from the file's name)")
	command.Flags().Int64Var(&request.MaxBadRows, "max-bad-rows", 0, "pass over up to `N` bad rows, instead of stopping")
	request.Options.AddFlags(command.Flags())
	return command
}

// nextCommands returns the commands that lead from a new project to a search, ready to paste.
func nextCommands(request project.InitRequest, result *project.InitResult) []string {
	start := []string{"winnow"}
	if request.Dir != "" && request.Dir != "." {
		start = append(start, "-C", request.Dir)
	}
	load := slices.Concat([]string{"table", "load", result.Name}, request.Paths, result.Options.Flags())
	if request.MaxBadRows > 0 {
		load = append(load, fmt.Sprint("--max-bad-rows=", request.MaxBadRows))
	}
	var lines []string
	for _, step := range [][]string{
		load,
		{"index", "build", result.Name},
		{"index", "search", result.Name, cmp.Or(result.Query, "QUERY")},
	} {
		words := slices.Concat(start, step)
		for i, word := range words {
			if !shellSafe.MatchString(word) {
				words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

var shellSafe = regexp.MustCompile(`^[\p{L}\p{N}_./:=,@+-]+$`)
