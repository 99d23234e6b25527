package measure

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Table is a Markdown table, padded so that it also reads well in a terminal. The first column is aligned
// left and the others right.
type Table struct {
	rows [][]string
}

// NewTable starts a table with the given column headings.
func NewTable(headings ...string) *Table {
	return &Table{rows: [][]string{headings}}
}

// Add appends a row. Missing cells are left empty.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.rows[0]))
	copy(row, cells)
	t.rows = append(t.rows, row)
}

// String renders the table, ending in a newline.
func (t *Table) String() string {
	widths := make([]int, len(t.rows[0]))
	rule := make([]string, len(widths))
	for column := range widths {
		widths[column] = len("--:")
		for _, row := range t.rows {
			widths[column] = max(widths[column], utf8.RuneCountInString(row[column]))
		}
		rule[column] = strings.Repeat("-", widths[column]-1) + ":"
	}
	rule[0] = strings.Repeat("-", widths[0])

	var out strings.Builder
	for _, row := range slices.Concat(t.rows[:1], [][]string{rule}, t.rows[1:]) {
		fmt.Fprintf(&out, "| %-*s |", widths[0], row[0])
		for column := 1; column < len(row); column++ {
			fmt.Fprintf(&out, " %*s |", widths[column], row[column])
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// Seconds formats a duration, as in "1.25 s".
func Seconds(d time.Duration) string {
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// Megabytes formats a byte count in millions, as in "12.5 MB".
func Megabytes(bytes int64) string {
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// Ratio formats a / b, as in "2.10x". It is empty where either figure is missing, that is, zero.
func Ratio[T ~int | ~int64 | ~float64](a, b T) string {
	if a == 0 || b == 0 {
		return ""
	}
	return fmt.Sprintf("%.2fx", float64(a)/float64(b))
}

// Cells returns the wall time, CPU time and peak memory as three table cells. A stopped run shows only when
// it was stopped.
func (r Result) Cells() []string {
	if r.Stopped {
		return []string{fmt.Sprintf("stopped after %.0f s", r.Wall.Seconds()), "", ""}
	}
	return []string{Seconds(r.Wall), Seconds(r.CPU), Megabytes(r.PeakMemory)}
}
