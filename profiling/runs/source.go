package runs

import "slices"

// Source records what a run read.
type Source struct {
	Key string `json:"key"` // a digest of its definition and its files
	// Files holds each file's size and time of change, by path.
	Files map[string]string `json:"files"`
	// Touches holds when the file system last changed each local file, which also shows an edit that keeps those two.
	Touches map[string]int64 `json:"touches,omitempty"`
	// Digests holds a hash of the content of each file that a run has had time for.
	Digests map[string]string `json:"digests,omitempty"`

	// Days counts the rows of recent days by date column, and Counted is a digest of how that was done.
	Days    map[string]map[string]int64 `json:"days,omitempty"`
	Counted string                      `json:"counted,omitempty"`
	// Spans holds the first and last day of each part of the source, by date column in lower case and by the part's key.
	Spans map[string]map[string][2]string `json:"spans,omitempty"`
	// Flags are signs that rows are missing.
	Flags []string `json:"flags,omitempty"`
}

// Touched returns the paths of the files that are new, gone or perhaps edited since an earlier record, in order.
func (s *Source) Touched(earlier *Source) (paths []string) {
	for path, stamp := range s.Files {
		if touch, recorded := earlier.Touches[path]; stamp != earlier.Files[path] || recorded && touch != s.Touches[path] {
			paths = append(paths, path)
		}
	}
	for path := range earlier.Files {
		if _, kept := s.Files[path]; !kept {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
