package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
)

const (
	keptTexts     = 50_000
	textEditEvery = 10
	// editStride is a prime above any size. Text edits step by it, so that they are spread evenly and
	// none overwrites a probe before that is seen.
	editStride = 2_654_435_761
)

// workload makes the requests. Updates and queries may be made at once, each by one goroutine.
type workload struct {
	ids   []int64
	texts []corpus.Document

	// run sets this run's values apart from those that an earlier one left in the project.
	run              int64
	made, edited     int
	updates, queries *rand.Rand
}

func readWorkload(path string) (*workload, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := &workload{run: time.Now().Unix() % 1e6}
	w.updates, w.queries = rand.New(rand.NewPCG(uint64(w.run), 1)), rand.New(rand.NewPCG(1, 2))
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for lines.Scan() {
		digits, _, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte(`{"id":`)), []byte(","))
		id, err := strconv.ParseInt(string(digits), 10, 64)
		if err == nil && len(w.texts) < keptTexts {
			w.texts = append(w.texts, corpus.Document{})
			err = json.Unmarshal(lines.Bytes(), &w.texts[len(w.texts)-1])
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(w.ids)+1, err)
		}
		w.ids = append(w.ids, id)
	}
	w.edited = w.updates.IntN(len(w.ids))
	return w, lines.Err()
}

// probe is a text edit that holds a word of its own, by which a search can tell that it has arrived.
type probe struct {
	id, word string
	due      time.Time
}

// batch returns the body of a request. If one is wanted and the batch has a text edit, that is a probe.
func (w *workload) batch(size int, wantProbe bool) (body []byte, marked *probe) {
	body = []byte(`{"writes":[`)
	for range size {
		if w.made++; w.made%textEditEvery != 0 {
			body = fmt.Appendf(body, `{"put":{"id":%d,"views":%d}},`, w.ids[w.updates.IntN(len(w.ids))], w.updates.IntN(10_000_000))
			continue
		}
		w.edited = (w.edited + editStride) % len(w.ids)
		id, text := w.ids[w.edited], w.texts[w.updates.IntN(len(w.texts))]
		if wantProbe && marked == nil {
			marked = &probe{id: strconv.FormatInt(id, 10), word: "q" + strconv.FormatInt(w.run*1e8+int64(w.made), 36) + "0"}
			text.Title += " " + marked.word
		}
		fields, _ := json.Marshal(map[string]any{"id": id, "title": text.Title, "body": text.Body}) // Text cannot fail.
		body = fmt.Appendf(body, `{"put":%s},`, fields)
	}
	return append(body[:len(body)-1], "]}"...), marked
}

var twoWords = regexp.MustCompile(`\b[a-z]{4,} [a-z]{4,}\b`)

// query returns the parameters of a search for words as frequent as they are in the text: four in ten
// are one word, three are two words, and one each is a phrase, either of two words, and a word with a filter.
func (w *workload) query() string {
	pair := w.words()
	word, _, _ := strings.Cut(pair, " ")
	values := url.Values{"q": {pair}}
	switch kind := w.queries.IntN(10); {
	case kind < 4:
		values.Set("q", word)
	case kind == 7:
		values.Set("q", `"`+pair+`"`)
	case kind == 8:
		values.Set("match", "any")
	case kind == 9:
		values.Set("q", word+" views:>100000")
	}
	return values.Encode()
}

// words returns two that follow each other in some document.
func (w *workload) words() string {
	var pairs []string
	for len(pairs) == 0 {
		pairs = twoWords.FindAllString(w.texts[w.queries.IntN(len(w.texts))].Body, -1)
	}
	return pairs[w.queries.IntN(len(pairs))]
}
