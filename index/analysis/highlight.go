package analysis

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// A Term is an index term and where it comes from.
type Term struct {
	Text     string
	Position uint32
	// Start and End are byte offsets into the original text.
	Start, End int
}

// Analyze returns the terms that an index holds for a text.
func (a *Analyzer) Analyze(text string) []Term {
	t := a.borrowTokenizer()
	defer a.idle.Put(t)
	return a.analyze(t, text, nil)
}

// analyze leaves the text's tokens in t. Given some starts, it returns only the terms of the words that have one.
func (a *Analyzer) analyze(t *Tokenizer, text string, starts []string) (terms []Term) {
	tokens := t.splitTraced(text)
	if starts == nil {
		terms = make([]Term, 0, len(tokens.Items))
	}
	add := func(token Token, term []byte) {
		source := t.folder.sourceOf(token.Start, token.End)
		terms = append(terms, Term{string(term), token.Position, source.Start, source.End})
	}
	var term []byte
	for _, token := range tokens.Items {
		if starts != nil && !hasStart(tokens.surface(token), starts) {
			continue
		}
		var keep bool
		if term, keep = a.Refine(term[:0], tokens.surface(token)); keep {
			add(token, term)
		}
	}
	if starts != nil {
		return terms
	}
	if len(terms) == 0 {
		for token, term := range a.Remnants(tokens) {
			add(token, term)
		}
	}
	for token, term := range a.Signed(tokens) {
		add(token, term)
	}
	return terms
}

// splitTraced is Split, after which the folder knows where each byte came from.
func (t *Tokenizer) splitTraced(text string) *Tokens {
	t.folder.tracing = true
	tokens := t.Split([]byte(text))
	t.folder.tracing = false
	return tokens
}

func hasStart(word []byte, starts []string) bool {
	for _, start := range starts {
		if word[0] == start[0] && len(word) >= len(start) && string(word[:len(start)]) == start {
			return true
		}
	}
	return false
}

// startsOf appends how the words that match a query must start, so that the others need no stemming. It returns nil if it cannot tell.
func (a *Analyzer) startsOf(starts []string, query []QueryTerm) []string {
	// The English stemmer changes at most the last two letters of what it keeps, as from dying to die.
	const mostTerms, changedLetters = 32, 2
	if len(query) == 0 || len(query) > mostTerms || a.Refines() && a.name != English {
		return nil
	}
	for _, q := range query {
		if len(q.Variants) > 0 || q.Text == "" || q.Text[0] == '=' {
			return nil
		}
		if a.Refines() {
			q.Text = q.Text[:max(len(q.Text)-changedLetters, 1)]
		}
		starts = append(starts, q.Text)
	}
	return starts
}

// Highlight returns the parts of a text that match the result of [Analyzer.Query] for the same mode.
// They are in order, and neither touch nor overlap.
func (a *Analyzer) Highlight(text string, query []QueryTerm, mode Mode) []Span {
	t := a.borrowTokenizer()
	defer a.idle.Put(t)
	starts := a.startsOf(make([]string, 0, 8), query)
	if starts != nil && (mode != MatchPhrase || len(query) == 1 && query[0].Position == 0) {
		return a.highlightWords(t, text, query, starts)
	}
	return a.highlightTerms(t, text, query, mode, starts)
}

// highlightWords is highlightTerms for a few terms that each match one token, wherever it is.
func (a *Analyzer) highlightWords(t *Tokenizer, text string, query []QueryTerm, starts []string) (spans []Span) {
	var isFirst [256]bool
	for _, start := range starts {
		isFirst[start[0]] = true
	}
	tokens := t.splitTraced(text)
	for _, token := range tokens.Items {
		if !isFirst[tokens.Text[token.Start]] || !hasStart(tokens.surface(token), starts) {
			continue
		}
		term := a.termOf(t, tokens.surface(token))
		for i := range query {
			q, end := &query[i], token.End
			if string(term) != q.Text && (!q.Prefix || !bytes.HasPrefix(term, []byte(q.Text))) {
				continue
			}
			if cjkSize(tokens.Text, int(token.Start)) > 0 {
				end = token.Start + uint32(len(q.Text))
			}
			if spans == nil {
				spans = make([]Span, 0, 4)
			}
			spans = append(spans, t.folder.sourceOf(token.Start, end))
		}
	}
	return MergeSpans(spans)
}

// termOf is Refine, or empty for a word that is not indexed. The texts of one page repeat the same few words.
func (a *Analyzer) termOf(t *Tokenizer, word []byte) []byte {
	const mostStems = 64
	if !a.Refines() {
		return word
	}
	term, known := t.stems[string(word)]
	if !known {
		if len(t.stems) == mostStems {
			clear(t.stems)
		}
		term, _ = a.Refine(nil, word)
		t.stems[string(word)] = term
	}
	return term
}

func (a *Analyzer) highlightTerms(t *Tokenizer, text string, query []QueryTerm, mode Mode, starts []string) []Span {
	terms := a.analyze(t, text, starts)
	if len(terms) == 0 {
		return nil
	}
	units := t.tokens.units()
	var spans []Span
	mark := func(first uint32, last QueryTerm, lastPosition uint32) {
		if len(units) == 0 { // The terms are symbols.
			spans = append(spans, Span{terms[first].Start, terms[lastPosition].End})
			return
		}
		spans = append(spans, t.folder.sourceOf(units[first].Start, units[lastPosition+last.Width()-1].End))
	}
	if mode != MatchPhrase {
		query = distinct(query)
	}
	positions := positionsOf(terms)
	found := make([][]uint32, len(query))
	for i, q := range query {
		found[i] = q.positionsIn(positions)
	}
	if mode == MatchPhrase && len(query) > 0 {
		last := query[len(query)-1]
		for _, start := range phraseStarts(query, found) {
			mark(start, last, start+last.Position)
		}
		return MergeSpans(spans)
	}
	for i, q := range query {
		for _, position := range found[i] {
			mark(position, q, position)
		}
	}
	return MergeSpans(spans)
}

// MergeSpans sorts spans in place and joins those that touch or overlap.
func MergeSpans(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// Width returns the number of positions that q covers.
func (q QueryTerm) Width() uint32 {
	if r, _ := utf8.DecodeRuneInString(q.Text); infoOf(r)&cjk != 0 {
		return uint32(utf8.RuneCountInString(q.Text))
	}
	return 1
}

// distinct leaves out the terms that differ from an earlier one only in position.
func distinct(query []QueryTerm) []QueryTerm {
	type key struct {
		text     string
		prefix   bool
		variants int
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(slices.Clone(query), func(q QueryTerm) bool {
		k := key{q.Text, q.Prefix, len(q.Variants)}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

func positionsOf(terms []Term) map[string][]uint32 {
	positions := make(map[string][]uint32, len(terms))
	for _, term := range terms {
		positions[term.Text] = append(positions[term.Text], term.Position)
	}
	return positions
}

// positionsIn returns the sorted positions at which q occurs, given those of each term of a text.
func (q QueryTerm) positionsIn(terms map[string][]uint32) (positions []uint32) {
	switch {
	case len(q.Variants) > 0:
		for _, variant := range q.Variants {
			for _, position := range terms[variant.Text] {
				positions = append(positions, position+variant.Offset)
			}
		}
	case q.Prefix:
		for term, found := range terms {
			if strings.HasPrefix(term, q.Text) {
				positions = append(positions, found...)
			}
		}
	default:
		return terms[q.Text]
	}
	slices.Sort(positions)
	return positions
}

// phraseStarts keeps the positions of the first query term from which all the others follow.
func phraseStarts(query []QueryTerm, found [][]uint32) []uint32 {
	starts := slices.Clone(found[0])
	for i, q := range query {
		starts = slices.DeleteFunc(starts, func(start uint32) bool {
			_, present := slices.BinarySearch(found[i], start+q.Position)
			return !present
		})
	}
	return starts
}
