package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/runs"
)

// reportReadings says which templates kept days have answered, and why the others read their sources whole.
func (c *invocation) reportReadings(readings map[string]*runs.Reading) {
	templates := map[string][]string{} // by what is said of them
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		r := readings[name]
		said := fmt.Sprintf("Answered from kept days, reading %d of the %d parts of %s", r.Read, r.Parts, r.Source)
		if r.Whole != "" {
			said = "Read whole, as " + strings.Join(strings.Fields(r.Whole), " ")
		}
		templates[said] = append(templates[said], name)
	}
	for _, said := range slices.Sorted(maps.Keys(templates)) {
		c.report.Notice("%s: %s.", said, strings.Join(templates[said], ", "))
	}
}
