package index

import (
	"slices"
	"strings"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/forgive"
)

// evidenceFor returns that of each of some matches.
func (f *forgiver) evidenceFor(matches []*ranked) ([]*forgive.Evidence, error) {
	others := slices.DeleteFunc(slices.Clone(matches), func(r *ranked) bool { return f.candidates[r.Place] != nil })
	found, err := f.examine(others)
	examined := make(map[Place]*forgive.Evidence, len(found))
	for i := range found {
		examined[others[i].Place] = &found[i]
	}
	evidence := make([]*forgive.Evidence, len(matches))
	for i, r := range matches {
		if c := f.candidates[r.Place]; c != nil {
			evidence[i] = c.Evidence
		} else {
			evidence[i] = examined[r.Place]
		}
	}
	return evidence, err
}

// report says what was forgiven of each hit, and of the best match. It keeps the hits' evidence for their highlights.
func (f *forgiver) report(result *Result, page []*ranked) (err error) {
	if f.onPage, err = f.evidenceFor(page); err != nil {
		return err
	}
	for i, evidence := range f.onPage {
		for _, pardon := range f.Pardons(evidence) {
			if hit := &result.Hits[i]; !slices.Contains(hit.Forgiven, string(pardon.Kind)) {
				hit.Forgiven = append(hit.Forgiven, string(pardon.Kind))
			}
		}
	}
	if f.best == nil {
		return nil
	}
	pardons := f.Pardons(f.best.Evidence)
	var document Document
	if slices.ContainsFunc(pardons, func(p forgive.Pardon) bool { return p.Form != nil }) {
		if document, err = f.fetch(&f.fetcher, f.best.Place); err != nil {
			return err
		}
	}
	for _, pardon := range pardons {
		forgiven := Forgiven{Typed: f.Text[pardon.Start:pardon.End], Kind: string(pardon.Kind)}
		if pardon.Form != nil {
			forgiven.As = f.spellingOf(pardon.Form, document.Fields)
		}
		result.Forgiven = append(result.Forgiven, forgiven)
	}
	result.DidYouMean = corrected(f.request.Query, result.Forgiven)
	return nil
}

// textsOf returns the stored values of a text field. An unstored one has those of a stored field with the same source.
func (s *setting) textsOf(field int, stored Fields) (texts []string) {
	own := s.config.Fields[field]
	value := stored[own.Name]
	for _, other := range s.config.Fields {
		if value == nil && own.From != "" && (other.From == own.From || strings.HasPrefix(other.From, own.From+".split(")) {
			value = stored[other.Name]
		}
	}
	values, repeated := value.([]any)
	if !repeated {
		values = []any{value}
	}
	for _, value := range values {
		if text, isText := value.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// spellingOf returns a form as a document writes it, or as near to that as is stored.
func (s *setting) spellingOf(form *forgive.Form, stored Fields) string {
	if form.Spelling != "" {
		return form.Spelling
	}
	for _, text := range s.textsOf(form.Field, stored) {
		if spans := s.analyzers[form.Field].Highlight(text, form.Terms, analysis.MatchPhrase); len(spans) > 0 {
			return text[spans[0].Start:spans[0].End]
		}
	}
	if term := form.Terms[0]; len(form.Terms) == 1 && !term.Prefix && term.Variants == nil {
		return term.Text
	}
	return ""
}

// corrected returns a query with its mistakes put right, or "" if it has none.
func corrected(query string, all []Forgiven) string {
	mistakes := []forgive.Kind{forgive.Typo, forgive.Joined, forgive.Split, forgive.Pinyin, forgive.Homophone}
	var done strings.Builder
	for _, forgiven := range all {
		if at := indexOfWord(query, forgiven.Typed); at >= 0 && forgiven.As != "" && slices.Contains(mistakes, forgive.Kind(forgiven.Kind)) {
			if forgiven.Typed == strings.ToLower(forgiven.Typed) {
				forgiven.As = strings.ToLower(forgiven.As)
			}
			done.WriteString(query[:at] + forgiven.As)
			query = query[at+len(forgiven.Typed):]
		}
	}
	if done.Len() == 0 {
		return ""
	}
	return done.String() + query
}

// indexOfWord returns where a word first starts a unit of a query, other than right after a field's name, a quote or a minus sign.
func indexOfWord(query, word string) int {
	if len(query) > MaxQueryTerms {
		return -1
	}
	units := analysis.Units(query)
	for _, unit := range units {
		before := query[:unit.Start]
		isSyntax := strings.HasSuffix(before, ":") || strings.HasSuffix(" "+before, " -") || strings.Count(before, `"`)%2 == 1
		endsUnit := func(last analysis.Unit) bool { return last.End == unit.Start+len(word) }
		if strings.HasPrefix(query[unit.Start:], word) && !isSyntax && slices.ContainsFunc(units, endsUnit) {
			return unit.Start
		}
	}
	return -1
}

// highlighterFor marks the words that were not forgiven, and the forms that one hit has of the others.
func (f *forgiver) highlighterFor(evidence *forgive.Evidence) highlighter {
	h := f.newHighlighter(f.root)
	for _, form := range f.Shown(evidence) {
		h.add(form.Field, form.Terms)
	}
	return h
}
