package corpus

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
)

// The shares of a corpus's documents that change in a day, each chosen uniformly at random.
const (
	EditedShare  = 0.01 // get a new title and body
	CountedShare = 0.30 // get more views
)

// Changes is one day's changes to a corpus.
type Changes struct {
	// JSONLines is the path of the changed fields, for `winnow table load`.
	JSONLines string
	// EditedBlocks has the whole documents with new texts, and CountedBlocks the others with new views.
	EditedBlocks, CountedBlocks string
	// Edited and Counted count documents; one can be both. Views is the corpus's sum afterwards.
	Edited, Counted int
	Views           int64
}

// OpenChanges is like Open, for the changes to a corpus of that language.
func (c Corpus) OpenChanges(language Language) (changes Changes, err error) {
	base := strings.TrimSuffix(c.JSONLines, ".jsonl") + "-changes"
	changes = Changes{JSONLines: base + ".jsonl", EditedBlocks: base + ".edited", CountedBlocks: base + ".counted"}
	if summary, err := os.ReadFile(base + ".json"); err == nil {
		return changes, json.Unmarshal(summary, &changes)
	}
	generator, err := NewGenerator(language, os.Getenv("WINNOW_TESTDATA"))
	if err != nil {
		return changes, err
	}
	random := rand.New(rand.NewPCG(seed, 1))
	var patches []any
	var edited, counted []Document
	for n := range c.Size {
		doc := generator.Document(n)
		patch := map[string]any{"id": doc.ID}
		if random.Float64() < CountedShare {
			doc.Views += 1 + random.Int64N(doc.Views/10+1)
			patch["views"] = doc.Views
			changes.Counted++
		}
		if random.Float64() < EditedShare {
			fresh := generator.Document(c.Size + n)
			doc.Title, doc.Body = fresh.Title, fresh.Body
			patch["title"], patch["body"], edited = doc.Title, doc.Body, append(edited, doc)
		} else if len(patch) > 1 {
			counted = append(counted, doc)
		}
		if changes.Views += doc.Views; len(patch) > 1 {
			patches = append(patches, patch)
		}
	}
	changes.Edited = len(edited)
	if err := errors.Join(
		writeValues(changes.JSONLines, patches...), writeDocuments(changes.EditedBlocks, edited), writeDocuments(changes.CountedBlocks, counted),
	); err != nil {
		return changes, err
	}
	return changes, writeValues(base+".json", map[string]any{"Edited": changes.Edited, "Counted": changes.Counted, "Views": changes.Views})
}

func writeDocuments(path string, documents []Document) error {
	return writeWhole(path, len(documents), func(w io.Writer, size int) error {
		return writeBlocks(w, size, func(n int) Document { return documents[n] })
	})
}

func writeValues(path string, values ...any) error {
	return writeWhole(path, len(values), func(w io.Writer, _ int) error {
		encoder := json.NewEncoder(w)
		for _, value := range values {
			if err := encoder.Encode(value); err != nil {
				return err
			}
		}
		return nil
	})
}
