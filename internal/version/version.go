// Package version names this build and refuses stored formats that are newer than it.
package version

import "fmt"

// Release is Winnow's version.
const Release = "0.2.0-dev"

// CheckFormat fails if what, stored in format found, needs a newer Winnow than one that reads up to newest.
func CheckFormat(what string, found, newest int) error {
	if found > newest {
		return fmt.Errorf("%s has format version %d, and Winnow %s reads up to %d: upgrade Winnow", what, found, Release, newest)
	}
	return nil
}
