package forgive

import (
	"github.com/winnow-project/winnow/index/analysis"
)

const (
	// maxRun is the most characters that are looked for as a phrase, or by their sound.
	maxRun = 16
	// recutQuality is for characters that are in a row, but that a document's words are cut across.
	recutQuality = 0.8
)

// addCharacters adds the forms of a run of CJK characters.
func (p *planner) addCharacters(from, to int) {
	run, length := p.join(from, to), to-from
	var inARow int64
	for _, f := range p.fields {
		p.addTerms(f, from, to)
		if length > 1 && length <= maxRun && !p.Sentence {
			inARow = max(inARow, p.addRun(f, Form{From: from, To: to, quality: recutQuality}))
		}
	}
	const shortName = 3
	if length > 1 && length <= maxRun && !p.Sentence && (inARow == 0 || (p.first != nil || length <= shortName) && p.suspects(from, to, inARow)) {
		for _, f := range p.fields {
			p.addHomophones(f, run, Form{From: from, To: to}, inARow)
		}
	}
}

// addRun adds characters that are in a row, however a document's words are cut.
func (p *planner) addRun(f field, form Form) int64 {
	terms := f.Analyzer.Query(p.join(form.From, form.To), analysis.MatchPhrase)
	if len(terms) == 1 { // It is a bigram, which addTerms has added.
		return p.count(f, terms[0].Text)
	}
	if f.Analyzer.Name() == analysis.Chinese && !f.bulky {
		for i := range terms {
			terms[i].Variants = f.variantsInTitles(terms[i], i == 0 || i == len(terms)-1)
		}
	}
	return p.add(f, form, terms...)
}

// variantsInTitles returns those of a character in a run. Hundreds of words may stick out at an end. So that is found in the
// union of all the words with the character, which serves any run and is kept.
func (f field) variantsInTitles(character analysis.QueryTerm, isEnd bool) []analysis.Variant {
	variants := character.Variants
	if isEnd && len(variants) > 0 {
		variants = f.Analyzer.Query(character.Text, analysis.MatchPhrase)[0].Variants
	}
	for i := range variants {
		variants[i].Outside = isEnd
	}
	return variants
}

// addTerms adds the words or the bigrams of a run.
func (p *planner) addTerms(f field, from, to int) {
	mode := analysis.MatchAll
	if p.Sentence {
		mode = analysis.MatchAny
	}
	for _, term := range f.Analyzer.PlacedQuery(p.join(from, to), mode) {
		at := from + int(term.Position)
		form := Form{From: at, To: min(at+int(term.Width()), to), quality: 1}
		if term.Position = 0; analysis.IsQuestionWord(term) && form.To-form.From < to-from {
			for word := form.From; word < form.To; word++ {
				p.Words[word].stop, p.Words[word].optional = true, true
			}
		}
		documents := p.add(f, form, term)
		switch {
		case f.Analyzer.Name() != analysis.Chinese && !f.bulky:
			form.Kind, form.quality = Marks, marksQuality
			p.addBest(f, propose(nil, form, p.lexicon(f, true).Under(analysis.Bare(term.Text)), isWhole))
		case f.Analyzer.Name() == analysis.Chinese && term.Width() > 1 && form.To-form.From < to-from && !p.Sentence && (p.first != nil || p.isRare(documents)):
			form.quality = recutQuality
			p.addRun(f, form)
		}
	}
}
