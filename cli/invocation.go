package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
)

// invocation is what all commands share: the global flags, the output and the project.
type invocation struct {
	dir  string
	json bool
	// out is standard output. It remembers its first error, which fails the command at the end.
	out    *bufio.Writer
	report *terminalReporter

	project *project.Project
	started bool // The command line was accepted.
}

func newInvocation() *invocation {
	return &invocation{out: bufio.NewWriterSize(os.Stdout, 64<<10), report: newTerminalReporter(os.Stderr)}
}

func (c *invocation) close() error {
	if c.project != nil {
		c.project.Config.IgnoreState()
	}
	return c.out.Flush()
}

// withProject adapts a command that needs the project to cobra's RunE.
func (c *invocation) withProject(run func(ctx context.Context, p *project.Project, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		if c.project, err = project.Open(c.dir, c.report); err != nil {
			return err
		}
		return run(command.Context(), c.project, args)
	}
}

// projectCommand makes a command that needs the project, and takes exactly the arguments that its usage names before any flag.
func (c *invocation) projectCommand(usage, short string, run func(ctx context.Context, p *project.Project, args []string) error) *cobra.Command {
	command := &cobra.Command{Use: usage, Short: short, Args: cobra.NoArgs, RunE: c.withProject(run)}
	if named, _, _ := strings.Cut(usage, " --"); strings.Contains(named, " ") {
		command.Args = cobra.ExactArgs(strings.Count(named, " "))
	}
	return command
}

// print writes result as JSON under --json, and otherwise calls text. Tabs in text's output align columns.
func (c *invocation) print(result any, text func(w io.Writer)) error {
	if c.json {
		return c.printJSON(result)
	}
	aligned := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	text(aligned)
	return aligned.Flush()
}

// printJSON writes one line of JSON.
func (c *invocation) printJSON(result any) error {
	encoder := json.NewEncoder(c.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// line writes a formatted line to the output, which remembers any error.
func line(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}

// plain keeps users' text on one line and stops it from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
