package cli

import (
	"context"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/export"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/project"
)

// otherExtensions promise a format that exports lack. A CSV file under such a name would not open.
var otherExtensions = []string{"avro", "bz2", "gz", "json", "ods", "orc", "tsv", "xls", "xlsx", "xml", "zip", "zst"}

type exportFlags struct {
	export.Options
	to, since, arms, salt string
	entered, left         bool
	holdout               float64
}

func newAudienceExportCommand(c *invocation) *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use:   "export EXPR",
		Short: "Write the ids that match an expression",
		Example: `  winnow audience export winback --with spend,country > winback.csv
  winnow audience export winback --wide --with vip --to profiles.parquet
  winnow audience export winback --entered --to new.parquet
  winnow audience export winback --holdout 10 --salt spring-coupon`,
		Args: cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.StringVar(&f.to, "to", "", "write to this `file` or URL instead of stdout")
	flags.StringVar(&f.Format, "format", "", strings.Join(export.Formats(), ", ")+" (default: by the file's extension, or csv)")
	flags.StringSliceVar(&f.Columns, "with", nil, "add these `columns`: attributes, or tags as true or false")
	flags.BoolVar(&f.Typed, "typed", false, "keep numbers, dates and lists as such, instead of writing text")
	flags.BoolVar(&f.Wide, "wide", false, "add every attribute as a column, with its type")
	flags.BoolVar(&f.entered, "entered", false, "only those who entered since the previous run")
	flags.BoolVar(&f.left, "left", false, "only those who left since the previous run")
	flags.StringVar(&f.since, "since", "", sinceUsage)
	flags.Float64Var(&f.holdout, "holdout", 0, "leave out this `percent` of the ids; --arm holdout lists them")
	flags.StringVar(&f.arms, "split", "", "add a column that divides the ids into `arms`, such as a=50,b=50")
	flags.StringVar(&f.Arm, "arm", "", "only the ids in this arm")
	flags.StringVar(&f.salt, "salt", "", "the `name` of the experiment, which decides the arms")
	command.MarkFlagsMutuallyExclusive("entered", "left")
	command.MarkFlagsMutuallyExclusive("holdout", "split")
	return c.readsSelection(command, func(ctx context.Context, s *project.Selection, _ []string) error {
		if err := f.complete(flags.Changed("holdout"), c.json); err != nil {
			return usageError{err}
		}
		if err := f.spellOutWide(c, s); err != nil {
			return err
		}
		members, err := f.members(ctx, c, s)
		if err != nil {
			return err
		}
		// Whoever can read a project's files needs no command to get its ids, so a read-only project still exports.
		if err := c.project.Audiences.RecordDownload(ctx, s, members, f.Options); err != nil {
			c.report.Notice("The export goes ahead, though %v.", err)
		}
		return f.write(ctx, c, members)
	})
}

// isStandardOutput is true of a name such as /dev/stdout, where a summary must not follow the ids.
func isStandardOutput(name string) bool {
	named, err := os.Stat(name)
	out, outErr := os.Stdout.Stat()
	return err == nil && outErr == nil && os.SameFile(named, out)
}

func (f *exportFlags) complete(holdout, json bool) (err error) {
	if isStandardOutput(f.to) {
		f.to = ""
	}
	if extension := strings.ToLower(strings.TrimPrefix(path.Ext(f.to), ".")); f.Format == "" && slices.Contains(export.Formats(), extension) {
		f.Format = extension
	} else if f.Format == "" && json && f.to == "" {
		f.Format = "jsonl"
	} else if f.Format == "" && slices.Contains(otherExtensions, extension) {
		return usageErrorf("there is no format %s: end the name in .csv, .jsonl or .parquet, or give --format", extension)
	}
	switch {
	case f.since != "" && !f.entered && !f.left:
		return usageErrorf("--since needs --entered or --left")
	case holdout:
		f.Split, err = export.NewHoldout(f.holdout, f.salt)
		if f.Arm == "" {
			f.Arm = export.Treatment
		}
	case f.arms != "":
		f.Split, err = export.NewSplit(f.arms, f.salt)
	case f.salt != "":
		return usageErrorf("--salt needs --holdout or --split")
	}
	if err != nil {
		return err
	}
	return f.Validate()
}

func (f *exportFlags) spellOutWide(c *invocation, s *project.Selection) error {
	for _, name := range slices.Sorted(maps.Keys(s.Run.Absent)) {
		if f.Wide && s.Run.Absent[name].Kind == runs.Tag {
			c.report.Notice("The run does not have %s, so the table lacks any attributes of it.", name)
		}
	}
	entity, err := s.Run.Check(s.Node)
	f.Options = f.For(s.Run.Manifest, entity)
	return err
}

func (f *exportFlags) members(ctx context.Context, c *invocation, s *project.Selection) (*runs.Members, error) {
	if err := c.project.Audiences.CheckSendable(ctx, s, f.Columns); err != nil {
		return nil, err
	}
	var part string
	if f.entered {
		part = project.Entered
	} else if f.left {
		part = project.Left
	}
	members, since, err := s.Only(ctx, part, f.since)
	if since != nil {
		c.noticeCompared(since)
	}
	return members, err
}

func (f *exportFlags) write(ctx context.Context, c *invocation, members *runs.Members) (err error) {
	var result export.Result
	fill := func(w io.Writer) (err error) {
		result, err = export.Write(ctx, w, members, f.Options)
		return err
	}
	if f.to == "" {
		err = fill(c.out)
	} else {
		err = blob.Save(ctx, f.to, fill)
	}
	if result.Escaped > 0 {
		c.report.Notice("%d cells start with ' so that a spreadsheet shows them as text. For a program, use --format csv-raw, jsonl or parquet.", result.Escaped)
	}
	if err != nil || f.to == "" {
		return err
	}
	return c.print(result, func(w io.Writer) { line(w, "Wrote %s to %s.", counted(int64(result.Rows), "id"), f.to) })
}
