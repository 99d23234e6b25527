// Package suggest turns a mistyped name into a hint.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxListed = 12

// Nearest returns the known name closest to name, or "" if there are none.
func Nearest(name string, known []string) string {
	best, bestDistance := "", 0
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if best == "" || distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Unknown reports that name is no known thing of its kind, with the nearest one and, if few, all of them.
func Unknown(kind, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q: none is defined", kind, name)
	}
	listed := ""
	if len(known) > 1 && len(known) <= maxListed {
		listed = " (known: " + strings.Join(slices.Sorted(slices.Values(known)), ", ") + ")"
	}
	return fmt.Errorf("unknown %s %q; did you mean %q?%s", kind, name, Nearest(name, known), listed)
}
