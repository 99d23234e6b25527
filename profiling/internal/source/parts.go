package source

import (
	"regexp"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/layout"
)

// Part is what can be read apart from the rest of a source.
type Part = layout.Part

// seesOtherRows matches a cleaning that may look beyond its row, or at the column that Only adds.
var seesOtherRows = regexp.MustCompile(`(?i)\b(over|columns)\b|#\d`)

// Parts returns none for a source that can only be read whole.
func (s *Source) Parts() []Part {
	for _, sql := range s.Clean {
		if seesOtherRows.MatchString(sql) {
			return nil
		}
	}
	if s.Files == nil {
		return nil
	}
	parts, _ := s.Files.Layout.Parts() // Reading the source shows the fault.
	for i := range parts {
		parts[i].Key = layout.KeyOf(parts[i].Key, s.Clean)
	}
	return parts
}

// Spans returns, by each part's key, the first and last day that it may have in a column, give or take a day for the time zone.
// It is nil unless the files tell that of some part.
func (s *Source) Spans(column string) map[string][2]string {
	spans, told := map[string][2]string{}, false
	for _, part := range s.Parts() {
		spans[part.Key] = s.Files.Layout.SpanOf(part, column)
		told = told || spans[part.Key] != s.Files.Layout.SpanOf(Part{}, column)
	}
	if !told || s.cleans(column) {
		return nil
	}
	return spans
}

// BytesOf returns the size of some parts in their source.
func BytesOf(parts []Part) (sum int64) {
	for _, part := range parts {
		sum += part.Bytes
	}
	return sum
}

// IsLoaded reports whether a session reads a source that has Parts into memory before it queries it.
func (s *Source) IsLoaded() bool { return slices.ContainsFunc(s.Files.Layout.Files, slowToScan) }

// Only returns, for this process, a source with some of the Parts in their order, and with the column layout.PositionSQL.
func (s *Source) Only(parts []Part) *Source {
	only, files := *s, *s.Files
	only.Files, files.only = &files, parts
	return &only
}

// CheckUnchanged fails if Parts are known by the content of a file that is no longer as it was listed.
func (s *Source) CheckUnchanged() error {
	if l := s.Files.Layout; l.IsDivided() {
		return l.Files[0].CheckUnchanged()
	}
	return nil
}
