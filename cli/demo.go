package cli

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/cli/internal/demo"
)

func newDemoCommand(c *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [FOLDER]",
		Short: "Write a sample project (into winnow-demo by default), and run both jobs on it",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := filepath.Join(c.dir, "winnow-demo")
			if len(args) == 1 {
				dir = args[0]
			}
			if err := demo.Write(dir); err != nil {
				return err
			}
			for _, step := range demoSteps(dir) {
				step = append([]string{"-C", dir}, step...)
				c.report.Notice("\n$ winnow %s", shellWords(step))
				// Each step is a command as a user would type it, with its own flags and project.
				each := &invocation{out: c.out, report: c.report}
				root := newRootCommand(each)
				each.json = c.json
				root.SetArgs(step)
				if err := errors.Join(root.ExecuteContext(command.Context()), each.close()); err != nil {
					return err
				}
			}
			c.report.Notice("\nThe project is in %s. For the web console, run: winnow %s", dir, shellWords([]string{"-C", dir, "serve"}))
			return nil
		},
	}
}

func demoSteps(dir string) [][]string {
	return [][]string{
		{"table", "load", "video", filepath.Join(dir, "data", "videos.jsonl")},
		{"index", "build", "videos"},
		{"index", "search", "videos", `"sourdough bread" beginners views:>10000`, "--limit", "3"},
		{"table", "put", "video", `{"id": 1000, "title": "Sourdough on the moon", "public": true}`},
		{"index", "update", "videos"},
		{"index", "search", "videos", "sourdough moon"},
		{"audience", "run", "--date", demo.LastDay},
		{"audience", "count", "winback & watches[cooking]"},
		{"funnel", "subscription", "--date", demo.LastDay},
	}
}

var safeShellWord = regexp.MustCompile(`^[\w./:=-]+$`)

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !safeShellWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
