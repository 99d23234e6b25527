package corpus

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// Language selects the real text that documents are made from.
type Language string

// The languages of the corpora.
const (
	English Language = "english" // film summaries from Wikipedia, and the Cranfield abstracts
	Chinese Language = "chinese" // Bilibili titles and descriptions, Zhihu questions, and CMRC passages
)

// A Document is one row of a corpus.
type Document struct {
	ID        int64   `json:"id"`
	Title     string  `json:"title"`
	Body      string  `json:"body"`
	Category  string  `json:"category"`
	Views     int64   `json:"views"`
	Published int64   `json:"published"` // Unix seconds
	Score     float64 `json:"score"`
}

const (
	seed = 0x77696e6e6f77

	firstID = 100_000_000
	idGap   = 16 // the mean distance between ids

	meanTextBytes = 320 // title and body together
	textSpread    = 0.7 // standard deviation of the logarithm of a text's length
	maxTitleBytes = 120

	medianViews = 20_000
	viewsSpread = 2.0

	firstPublished = 1_420_070_400 // 2015-01-01
	publishedSpan  = 10 * 365 * 24 * 60 * 60
)

// A Generator makes documents. It is safe for concurrent use.
type Generator struct {
	titles, bodies *chain
	categories     []string
}

// NewGenerator reads the real text under dataDir, which takes a few seconds.
func NewGenerator(language Language, dataDir string) (*Generator, error) {
	var text sources
	var err error
	switch language {
	case English:
		err = text.readEnglish(dataDir)
	case Chinese:
		err = text.readChinese(dataDir)
	default:
		return nil, fmt.Errorf("no corpus in language %q", language)
	}
	if err != nil {
		return nil, fmt.Errorf("read the real text (WINNOW_TESTDATA names its folder): %w", err)
	}
	// One Han character is too little context to keep words whole.
	pairs := language == Chinese
	return &Generator{newChain(text.titles.texts, pairs), newChain(text.bodies.texts, pairs), text.categories}, nil
}

// Document returns document number n, from zero. It depends on n alone, so a small corpus is the beginning of
// a large one, and numbers past the end give fresh rows. Ids grow with n.
func (g *Generator) Document(n int) Document {
	random := rand.New(rand.NewPCG(seed, uint64(n)*0x9e3779b97f4a7c15)) // spread, as close seeds correlate

	size := int(meanTextBytes * math.Exp(textSpread*random.NormFloat64()-textSpread*textSpread/2))
	text := g.titles.appendText(make([]byte, 0, size+maxTitleBytes), maxTitleBytes, random)
	titleEnd := len(text)
	if random.IntN(4) == 0 { // real bodies often name their subject
		text = append(text, text...)
	}
	for len(text) < size {
		if len(text) > titleEnd {
			text = append(text, ' ')
		}
		text = g.bodies.appendText(text, size, random)
	}
	return Document{
		ID:        firstID + int64(n)*idGap + random.Int64N(idGap),
		Title:     string(text[:titleEnd]),
		Body:      string(text[titleEnd:]),
		Category:  pick(g.categories, random),
		Views:     int64(medianViews * math.Exp(viewsSpread*random.NormFloat64())),
		Published: firstPublished + random.Int64N(publishedSpan),
		Score:     float64(random.IntN(10_000)) / 1000,
	}
}
