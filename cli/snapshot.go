package cli

import (
	"io"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/sstio"
)

func newSnapshotCommand(c *invocation) *cobra.Command {
	return newGroup("snapshot", "Look into an export, SST files or a RocksDB checkpoint", newSnapshotInspectCommand(c), newSnapshotDumpCommand(c))
}

func newSnapshotInspectCommand(c *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "inspect URL",
		Short: "Check a snapshot and describe it",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			info, err := project.InspectSnapshot(command.Context(), args[0])
			if err != nil {
				return err
			}
			return c.print(info, func(w io.Writer) { printSnapshotInfo(w, info) })
		},
	}
}

func printSnapshotInfo(w io.Writer, info *project.SnapshotInfo) {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	line(w, "Snapshot\t%s", plain(info.URL))
	line(w, "Kind\t%s", info.Kind)
	line(w, "Time\t%s", info.Time.Format(time.RFC3339))
	line(w, "Files\t%d (%s)", info.Files, size(info.Bytes))
	line(w, "Pairs\t%s", humanize.Comma(info.Pairs))
	if info.ExportInfo == nil {
		line(w, "\nCOLUMN FAMILY\tPAIRS\tSIZE\tFIRST KEY\tLAST KEY")
		for _, family := range info.ColumnFamilies {
			line(w, "%s\t%s\t%s\t%s\t%s", plain(family.Name), humanize.Comma(family.Pairs), size(family.KeyBytes+family.ValueBytes),
				shownKey(family.FirstKey, family.FirstKeyHex), shownKey(family.LastKey, family.LastKeyHex))
		}
		return
	}
	line(w, "Table\t%s", plain(info.Table))
	line(w, "Rows\t%s", humanize.Comma(info.Rows))
	line(w, "Ranges\t%d", len(info.Ranges))
	line(w, "\nFAMILY\tCELLS\tPAYLOAD")
	for _, family := range info.Families {
		line(w, "%s\t%s\t%s", plain(family.Name), humanize.Comma(family.Cells), size(family.PayloadBytes))
	}
}

func shownKey(text *string, hex string) string {
	switch {
	case text != nil:
		return strconv.Quote(*text)
	case hex != "":
		return "0x" + hex
	}
	return "-"
}

func newSnapshotDumpCommand(c *invocation) *cobra.Command {
	var selection sstio.Selection
	command := &cobra.Command{
		Use:   "dump URL",
		Short: "Print a snapshot's live pairs as JSON Lines",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return project.DumpSnapshot(command.Context(), args[0], selection, c.out)
		},
	}
	command.Flags().StringVar(&selection.ColumnFamily, "column-family", "", "only the RocksDB column family of this `name`")
	command.Flags().StringVar(&selection.Prefix, "prefix", "", "only keys that start with this `text`")
	return command
}
