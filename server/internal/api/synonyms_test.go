package api_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAnEditedFileOfSynonymsIsPublished(t *testing.T) {
	s := startIndexed(t)
	file := s.Project().Config.Resolve("synonyms.txt")
	finds := func(query, total string) func() bool {
		return func() bool {
			return strings.Contains(s.Call(t, "GET", search+"?q="+query, "").Body, `"total":`+total+",")
		}
	}
	writeFile(t, file, "hound, dog\n")
	writeFile(t, filepath.Join(filepath.Dir(file), "winnow.yaml"), strings.Replace(videoProject, "    table: ", "    synonyms: synonyms.txt\n    table: ", 1))
	eventually(t, "a file that is named anew is published", finds("hound", "3"))

	writeFile(t, file, "puppy => dog => hound\n")
	eventually(t, "the mistake is listed", func() bool { return strings.Contains(s.Problems()["synonyms of index videos"], "synonyms.txt") })
	if !finds("hound", "3")() {
		t.Error("the last good rules are gone")
	}

	writeFile(t, file, "puppy => dog\n")
	eventually(t, "the edit is published", finds("puppy", "3"))
	if !finds("hound", "0")() {
		t.Error("a rule that was removed still holds")
	}
	eventually(t, "the problem is over", func() bool { return len(s.Problems()) == 0 })
}
