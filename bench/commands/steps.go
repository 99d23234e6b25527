package main

import (
	"slices"
	"strings"
)

// kind says how a step is shown.
type kind int

const (
	// hidden only prepares a later step.
	hidden kind = iota
	// quick does not read the whole table, and should answer within quickLimit.
	quick
	// bulk reads it all, and is compared with ordinary rows.
	bulk
	// bare is a job of the program in bare/, and the baseline of the step before it.
	bare
)

// step is a command line. In it, ID stands for a row's id and ROW for a change to that row. It may end in "> FILE".
type step struct {
	kind kind
	line string
	// does describes a bare job.
	does string
}

const tableDatabase = ".winnow/tables/row/db"

// The steps run in this order, each on what the earlier ones left. The folders hive, cached and restored hold projects of their own.
var steps = []step{
	{kind: quick, line: "--version"},
	{kind: bulk, line: "init rows -C draft"},
	{bare, "describe rows", "DuckDB finds the types"},
	{kind: quick, line: "check"},
	{kind: bulk, line: "table load row rows"},
	{bare, "load rows rows.duckdb", "DuckDB stores the rows"},
	{kind: quick, line: "table get row ID"},
	{kind: bulk, line: "table scan row"},
	{bare, "print-table " + tableDatabase, "RocksDB prints the pairs"},
	{kind: bulk, line: "table export row --to snapshot"},
	{bare, "copy " + tableDatabase + " copy.sst", "RocksDB copies the pairs"},
	{kind: bulk, line: "snapshot inspect snapshot"},
	{kind: bulk, line: "snapshot dump snapshot"},
	{bare, "print-files snapshot", "RocksDB prints the pairs"},
	{kind: bulk, line: "index build rows --snapshot snapshot"},
	{kind: bulk, line: "index verify rows"},
	{kind: bulk, line: "index dump rows"},
	{kind: bulk, line: "index feed rows"},
	{kind: quick, line: "index search rows w1"},
	{kind: quick, line: "index suggest rows w1"},
	{kind: quick, line: "table put row ROW"},
	{kind: quick, line: "index update rows"},
	{kind: hidden, line: "index build rows"},
	{kind: quick, line: "index compare rows"},
	{kind: bulk, line: "table backup row > rows.backup"},
	{kind: bulk, line: "table restore row rows.backup -C restored"},
	{kind: quick, line: "table delete row ID"},
	{kind: quick, line: "index rollback rows"},
	{kind: quick, line: "index versions rows"},
	{kind: quick, line: "index prune rows"},
	{kind: quick, line: "table holds row"},
	{kind: quick, line: "serve token"},
	{kind: quick, line: "audit"},
	{kind: quick, line: "serve --listen 127.0.0.1:0 --json"},

	{kind: hidden, line: "table export row --to empty -C hive"}, // It keeps the log.
	{kind: bulk, line: "table follow --once -C hive"},
	{kind: bulk, line: "table log row -C hive"},
	{kind: quick, line: "table status -C hive"},
	{kind: quick, line: "table resync row warehouse -C hive"},

	{kind: hidden, line: "table load row rows -C cached"},
	{kind: bulk, line: "table derive row -C cached"},
}

// title is the heading of a step's row.
func title(i int) string {
	if steps[i].kind == bare {
		return title(i-1) + ": " + steps[i].does
	}
	words := strings.Fields(steps[i].line)
	if len(words) > 1 && slices.Contains([]string{"table", "snapshot", "index"}, words[0]) || steps[i].line == "serve token" {
		return "`" + words[0] + " " + words[1] + "`"
	}
	return "`" + words[0] + "`"
}

func titlesOf(wanted kind) (titles []string) {
	for i, s := range steps {
		if s.kind == wanted {
			titles = append(titles, title(i))
		}
	}
	return titles
}
