package corpus

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/testenv"
)

func TestCorpus(t *testing.T) {
	const size = 2100 // ends inside a block
	t.Setenv("WINNOW_CACHE", t.TempDir())
	testenv.Data(t, "wikipedia-movies")
	for _, language := range []Language{English, Chinese} {
		t.Run(string(language), func(t *testing.T) {
			c, err := Open(language, size)
			if err != nil {
				t.Fatal(err)
			}
			rows, documents := readJSONLines(t, c.JSONLines), readBlocks(t, c.Blocks)
			byID := func(a, b Document) int { return cmp.Compare(a.ID, b.ID) }
			if slices.IsSortedFunc(rows, byID) {
				t.Error("the rows are already in id order")
			}
			slices.SortFunc(rows, byID)
			if len(rows) != size || !slices.Equal(rows, documents) {
				t.Fatalf("the %d rows differ from the peers' %d documents", len(rows), len(documents))
			}

			textBytes, bodies := 0, map[string]bool{}
			for _, doc := range documents {
				textBytes += len(doc.Title) + len(doc.Body)
				bodies[doc.Body] = true
				if !utf8.ValidString(doc.Title + doc.Body) {
					t.Fatalf("not UTF-8: %+v", doc)
				}
			}
			if mean := textBytes / size; mean < 300 || mean > 345 {
				t.Errorf("%d bytes of text a document, want about %d", mean, meanTextBytes)
			}
			if len(bodies) < size*95/100 {
				t.Errorf("only %d distinct bodies", len(bodies))
			}
		})
	}
}

func TestUnitsCoverTheText(t *testing.T) {
	var units []string
	for unit, rest := cutUnit("A café, 原神4 ok"); unit != ""; unit, rest = cutUnit(rest) {
		units = append(units, unit)
	}
	if got, want := strings.Join(units, "|"), "A| café|,| 原|神|4| ok"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readJSONLines(t *testing.T, path string) (rows []Document) {
	t.Helper()
	for line := range bytes.Lines(readFile(t, path)) {
		var row Document
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func readBlocks(t *testing.T, path string) (documents []Document) {
	t.Helper()
	sized := func(from *bytes.Buffer) []byte { return from.Next(int(binary.LittleEndian.Uint32(from.Next(4)))) }
	for file := bytes.NewBuffer(readFile(t, path)); file.Len() > 0; {
		block := bytes.NewBuffer(sized(file))
		number := func() uint64 { return binary.LittleEndian.Uint64(block.Next(8)) }
		for block.Len() > 0 {
			documents = append(documents, Document{
				ID: int64(number()), Views: int64(number()), Published: int64(number()), Score: math.Float64frombits(number()),
				Category: string(sized(block)), Title: string(sized(block)), Body: string(sized(block)),
			})
		}
	}
	return documents
}
