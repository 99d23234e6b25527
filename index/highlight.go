package index

import (
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
)

const (
	// snippetBytes is about 240 Latin or 80 Chinese characters. A snippet is longer only to finish a match.
	snippetBytes = 240
	// leadBytes is how much may come before the first match of a snippet that does not start its text.
	leadBytes = 48
)

// highlighter holds a query's words by field.
type highlighter map[int]*fieldWords

type fieldWords struct {
	terms   []analysis.QueryTerm
	phrases [][]analysis.QueryTerm
}

func (s *setting) newHighlighter(root Query) highlighter {
	h := highlighter{}
	eachScoring(root, func(q Terms) bool {
		h.add(s.fieldNamed(q.Field), q.terms)
		return true
	})
	return h
}

// add takes a term or a phrase.
func (h highlighter) add(field int, terms []analysis.QueryTerm) {
	if h[field] == nil {
		h[field] = &fieldWords{}
	}
	if words := h[field]; len(terms) == 1 {
		words.terms = append(words.terms, terms[0])
	} else {
		words.phrases = append(words.phrases, terms)
	}
}

// snippets gives up once ctx is done.
func (h highlighter) snippets(ctx context.Context, s *setting, fields Fields) map[string]Snippet {
	snippets := map[string]Snippet{}
	for field, words := range h {
		name, most := s.config.Fields[field].Name, 0
		values, repeated := fields[name].([]any)
		if !repeated {
			values = []any{fields[name]}
		}
		for i, value := range values {
			text, _ := value.(string)
			spans := words.find(ctx, s.analyzers[field], text)
			if run := densest(spans); len(run) > most {
				most, snippets[name] = len(run), cutSnippet(i, text, spans, run)
			}
		}
	}
	return snippets
}

func (w *fieldWords) find(ctx context.Context, analyzer *analysis.Analyzer, text string) (spans []analysis.Span) {
	if len(w.terms) > 0 && ctx.Err() == nil {
		spans = analyzer.Highlight(text, w.terms, analysis.MatchAny)
	}
	for _, phrase := range w.phrases {
		if ctx.Err() != nil {
			break
		}
		spans = append(spans, analyzer.Highlight(text, phrase, analysis.MatchPhrase)...)
	}
	return analysis.MergeSpans(spans)
}

// snippetStart is where a snippet would start that leads up to a span.
func snippetStart(first analysis.Span) int { return max(first.Start-leadBytes, 0) }

// densest returns the first of the longest runs of spans that start within one snippet.
func densest(spans []analysis.Span) (best []analysis.Span) {
	for first, end := 0, 0; first < len(spans); first++ {
		for end < len(spans) && spans[end].Start < snippetStart(spans[first])+snippetBytes {
			end++
		}
		if end-first > len(best) {
			best = spans[first:end]
		}
	}
	return best
}

// cutSnippet shows a run of the spans, with as much of the text around it as fits.
func cutSnippet(value int, text string, spans, run []analysis.Span) Snippet {
	first, last := run[0], run[len(run)-1]
	start := min(snippetStart(first), max(len(text)-snippetBytes, 0))
	end := min(start+snippetBytes, len(text))
	if start > 0 {
		start = breakNear(text, start, first.Start)
	}
	if end = max(end, last.End); end < len(text) {
		end = breakNear(text, end, last.End)
	}
	return Snippet{Value: value, Start: start, More: end < len(text), Parts: partsOf(text, start, end, spans)}
}

// partsOf cuts a passage of a text at the ends of its matches.
func partsOf(text string, start, end int, spans []analysis.Span) (parts []Part) {
	at, parts := start, make([]Part, 0, min(2*len(spans)+1, 16))
	add := func(to int, match bool) {
		if to = min(to, end); to > at {
			parts, at = append(parts, Part{Text: text[at:to], Match: match}), to
		}
	}
	for _, span := range spans {
		add(span.Start, false)
		add(span.End, true)
	}
	add(end, false)
	return parts
}

// breakNear moves a cut towards limit until it splits no character and, if a space is near, no word.
func breakNear(text string, cut, limit int) int {
	const reach = 16
	step := cmp.Compare(limit, cut)
	for at := cut; at != limit && (at-cut)*step < reach; at += step {
		if text[at-max(step, 0)] == ' ' {
			return at
		}
	}
	for cut != limit && !utf8.RuneStart(text[cut]) {
		cut += step
	}
	return cut
}
