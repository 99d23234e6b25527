// Package corpus makes seeded document collections of any size by recombining real text, and the Winnow
// project that indexes them.
package corpus

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// version is part of a cached corpus's name. Raise it when the documents or the files change.
const version = 1

// A Corpus is the first Size documents of a language, cached in two forms.
type Corpus struct {
	Size int
	// JSONLines is the path of the rows for `winnow table load`. They are out of id order, so that a load
	// has to sort them.
	JSONLines string
	// Blocks is the path of the same documents for the peers, in id order like a snapshot, in a form that
	// takes no parsing. A block is its length in 4 bytes, then documents. A document is its id, views,
	// published and score in 8 bytes each, then category, title and body, each as a 4-byte length and UTF-8.
	// Numbers are little-endian.
	Blocks string
}

// Open returns a cached corpus, first generating it from the text in $WINNOW_TESTDATA if need be. Generating
// takes hundreds of megabytes, so do it in another process than the one that measures peak memory.
func Open(language Language, size int) (Corpus, error) {
	cache, err := measure.CacheDir()
	if err != nil {
		return Corpus{}, err
	}
	base := filepath.Join(cache, "corpus", fmt.Sprintf("%s-%d-v%d", language, size, version))
	c := Corpus{Size: size, JSONLines: base + ".jsonl", Blocks: base + ".blocks"}
	if exists(c.JSONLines) && exists(c.Blocks) {
		return c, nil
	}
	generator, err := NewGenerator(language, os.Getenv("WINNOW_TESTDATA"))
	if err != nil {
		return Corpus{}, err
	}
	if err := os.MkdirAll(filepath.Dir(base), 0o750); err != nil {
		return Corpus{}, err
	}
	blocksDone := make(chan error)
	go func() { blocksDone <- writeWhole(c.Blocks, size, generator.writeBlocks) }()
	return c, errors.Join(writeWhole(c.JSONLines, size, generator.writeJSONLines), <-blocksDone)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// writeWhole gives the file its name only when it is complete.
func writeWhole(path string, size int, write func(io.Writer, int) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	if err := errors.Join(write(buffered, size), buffered.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func (g *Generator) writeJSONLines(w io.Writer, size int) error {
	const stride = 2_654_435_761 // a prime above any size, so its multiples visit every document once
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for i := range size {
		if err := encoder.Encode(g.Document(i * stride % size)); err != nil {
			return err
		}
	}
	return nil
}

func (g *Generator) writeBlocks(w io.Writer, size int) error { return writeBlocks(w, size, g.Document) }

func writeBlocks(w io.Writer, size int, document func(n int) Document) error {
	const documentsPerBlock, lengthBytes = 500, 4
	order := binary.LittleEndian
	block := make([]byte, lengthBytes)
	for first := 0; first < size; first += documentsPerBlock {
		block = block[:lengthBytes]
		for n := first; n < min(first+documentsPerBlock, size); n++ {
			doc := document(n)
			for _, number := range []uint64{uint64(doc.ID), uint64(doc.Views), uint64(doc.Published), math.Float64bits(doc.Score)} {
				block = order.AppendUint64(block, number)
			}
			for _, text := range []string{doc.Category, doc.Title, doc.Body} {
				block = append(order.AppendUint32(block, uint32(len(text))), text...)
			}
		}
		order.PutUint32(block, uint32(len(block)-lengthBytes))
		if _, err := w.Write(block); err != nil {
			return err
		}
	}
	return nil
}
