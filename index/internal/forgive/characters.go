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
		if length > 1 && length <= maxRun && !p.Sentence {
			inARow = max(inARow, p.addRun(f, Form{From: from, To: to, quality: recutQuality}))
		}
	}
	for _, f := range p.fields {
		p.addTerms(f, from, to, inARow == 0 || p.first != nil)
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
	if len(terms) == 1 { // It is a bigram, which addTerms adds.
		return p.count(f, terms[0].Text)
	}
	for i := 0; i < len(terms) && !f.bulky; i++ {
		// Hundreds of words may stick out at an end. A pair has only ends, and so takes all the words with each
		// character, whose union serves any pair.
		isPair := len(terms) == 2 && len(terms[i].Variants) > 0
		if isPair {
			terms[i].Variants = f.Analyzer.Query(terms[i].Text, analysis.MatchPhrase)[0].Variants
		}
		for k := 0; k < len(terms[i].Variants) && (isPair || i > 0 && i < len(terms)-1); k++ {
			terms[i].Variants[k].Outside = isPair
		}
	}
	return p.add(f, form, terms...)
}

// addTerms adds the words or the bigrams of a run. With recut, a word is also looked for across the cuts of documents.
func (p *planner) addTerms(f field, from, to int, recut bool) {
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
		case recut && f.Analyzer.Name() == analysis.Chinese && term.Width() > 1 && form.To-form.From < to-from && !p.Sentence && (p.isRare(documents) || p.lacks(form.From, form.To)):
			form.quality = recutQuality
			p.addRun(f, form)
		}
	}
}
