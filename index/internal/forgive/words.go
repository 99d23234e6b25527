package forgive

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
	"github.com/winnow-project/winnow/index/internal/rank"
)

// The qualities of forms.
const (
	marksQuality      = 0.95
	joinedQuality     = 0.85
	unfinishedQuality = 0.9
	pieceQuality      = 0.7
	compoundQuality   = 0.5
	unsignedQuality   = 0.5
)

// addWord adds the forms of a word in a script that has spaces.
func (p *planner) addWord(at int) {
	word := &p.Words[at]
	var documents int64
	for _, f := range p.fields {
		documents = max(documents, p.addAsTyped(f, at))
	}
	if word.Signed != "" || utf8.RuneCountInString(word.Text) > lexicon.MaxSpelled || analysis.Bare(word.Text) == "" {
		return
	}
	suspect := !word.stop && p.suspects(at, at+1, documents)
	// A word that several documents have, and the best one too, is not far from what was meant.
	mistaken := suspect && (documents < fewDocuments || p.lacks(at, at+1))
	for _, f := range p.fields {
		if p.unfinished && at == len(p.Words)-1 {
			p.addCompletions(f, at)
		}
		p.addJoined(f, at)
		if !word.stop && (suspect || !p.Sentence) {
			p.addParts(f, at, suspect || len(p.Words) == 1)
			p.addSplits(f, at, p.isRare(documents), mistaken)
			p.addPinyin(f, at, p.isRare(documents))
		}
	}
	// Beside other words, a wrong guess finds no document, and a second plan then looks further.
	hasty := p.first == nil && len(p.Words) > 1 && !p.Sentence
	for typos := 1; suspect && typos <= lexicon.MaxTypos && (!hasty || !p.isExplained(at)); typos++ {
		for _, f := range p.fields {
			if hasty || typos == lexicon.MaxTypos {
				p.addTypos(f, at, typos, documents, mistaken)
			}
			if typos == lexicon.MaxTypos && documents < fewDocuments && !p.Sentence {
				p.addSoundAlikes(f, at)
			}
		}
	}
	if len(p.Words) > 1 && !word.stop {
		p.suspectStopWord(at, p.isRare(documents))
	}
}

// isExplained reports whether several documents have a likely form of a word.
func (p *planner) isExplained(at int) bool {
	return slices.ContainsFunc(p.Forms, func(f Form) bool {
		return f.From <= at && at < f.To && f.documents >= fewDocuments && (f.doubt == plausible || f.Kind == Typo)
	})
}

// addAsTyped adds the word, with any marks, and returns how many documents have it.
func (p *planner) addAsTyped(f field, at int) (documents int64) {
	word, form := p.Words[at], Form{From: at, To: at + 1, quality: 1}
	if signed := form; word.Signed != "" {
		signed.terms = 2 // A document has the word both with its signs and without.
		if documents = p.add(f, signed, analysis.QueryTerm{Text: word.Signed}); documents > 0 || p.hasSigned(word) {
			form.Kind, form.doubt, form.quality = Marks, doubtful, unsignedQuality
		}
	}
	term := f.refine(word.Text)
	if term == "" {
		return p.add(f, form, f.Analyzer.QueryRemnants(word.Text)...)
	}
	first := len(p.Forms)
	p.add(f, form, analysis.QueryTerm{Text: term})
	form.Kind, form.quality = Marks, form.quality*marksQuality
	p.addBest(f, p.spellings(f, form, word.Text, isWhole))
	for _, added := range p.Forms[first:] {
		documents = max(documents, added.documents)
	}
	return documents
}

func (p *planner) hasSigned(word Word) bool {
	return slices.ContainsFunc(p.fields, func(f field) bool { return p.count(f, word.Signed) > 0 })
}

// spellings proposes the terms that are filed under a word. Marks can change what a stemmer does.
func (p *planner) spellings(f field, form Form, word string, wanted func(lexicon.Term) bool) (proposals []proposal) {
	bare, own := analysis.Bare(word), f.refine(word)
	stem := own
	if bare != word {
		stem = f.refine(bare)
	}
	keys := [...]string{bare, stem, analysis.Bare(own)}
	for i, key := range keys {
		if key == "" || slices.Contains(keys[:i], key) {
			continue
		}
		proposals = propose(proposals, form, p.lexicon(f, false).Under(key), func(term lexicon.Term) bool {
			// A plain term that is not the word's own is the stem of another word.
			return wanted(term) && (term.Text != term.Key || term.Text == own || term.Text == stem)
		})
	}
	return proposals
}

// addCompletions takes the last word to be unfinished.
func (p *planner) addCompletions(f field, at int) {
	const bulkyLetters = 3
	typed := p.Words[at].Text
	bare := analysis.Bare(typed)
	if f.bulky && utf8.RuneCountInString(bare) < bulkyLetters {
		return
	}
	form := Form{From: at, To: at + 1, Kind: Unfinished, quality: unfinishedQuality}
	united := !f.bulky && p.hasMany(f, typed)
	if united {
		p.addUnited(f, form, typed)
	}
	var proposals []proposal
	if long := len(bare) >= bulkyLetters; long || !united {
		proposals = propose(nil, form, p.lexicon(f, false).StartingWith(bare), func(term lexicon.Term) bool {
			return (!term.Piece || long && term.Key != bare) && (!united || !strings.HasPrefix(term.Text, typed))
		})
	}
	// The word may have gone past the end of its stem, as beginni has. Any stem and ending make a word here, so that is in doubt.
	form.doubt, form.quality = doubtful, typoQuality[1]
	for end := max(len(bare)-longestEnding, 2); end < len(bare); end++ {
		for _, ending := range f.Analyzer.Endings() {
			if len(ending) > len(bare)-end && strings.HasPrefix(ending, bare[end:]) {
				proposals = propose(proposals, form, p.lexicon(f, false).Under(f.refine(bare[:end]+ending)), isWhole)
			}
		}
	}
	if end := len(bare) - 1; end > 1 && bare[end] == bare[end-1] && f.Analyzer.Refines() { // As runn has.
		proposals = propose(proposals, form, p.lexicon(f, false).Under(bare[:end]), isWhole)
	}
	p.addBest(f, proposals)
}

// addUnited adds all the completions as one form. The word itself is mostly the commonest by far, and has a form of its own.
func (p *planner) addUnited(f field, form Form, typed string) {
	prefix := []analysis.QueryTerm{{Text: typed, Prefix: true}}
	if f.refine(typed) != typed || p.err != nil {
		p.add(f, form, prefix...)
		return
	}
	var longer *rank.Found
	if longer, p.err = p.index.Longer(f.Number, typed); p.err == nil {
		form.documents = min(longer.Documents+p.count(f, typed), f.documents)
		p.keep(f, form, longer, prefix)
	}
}

// hasMany reports whether more live terms start with a prefix than could be kept one by one.
func (p *planner) hasMany(f field, prefix string) bool {
	live := map[string]bool{}
	for term := range p.lexicon(f, false).StartingWith(analysis.Bare(prefix)) {
		if strings.HasPrefix(term.Text, prefix) && p.count(f, term.Text) > 0 {
			if live[term.Text] = true; len(live) > maxKept/2 {
				return true
			}
		}
	}
	return false
}

// addJoined adds the words that are one word with those that follow it, as spider is in spiderman.
func (p *planner) addJoined(f field, from int) {
	const mostWords, unfinishedLetters = 4, 5
	for to := from + 2; to <= min(from+mostWords, len(p.Words)) && !isCJK(p.Words[to-1].Text); to++ {
		joined := p.join(from, to)
		form := Form{From: from, To: to, Kind: Joined, quality: joinedQuality}
		if p.Words[from].stop || p.Words[to-1].stop { // Few mean "apart" by "a part".
			form.doubt = doubtful
		}
		proposals := p.spellings(f, form, joined, func(lexicon.Term) bool { return true })
		bare := analysis.Bare(joined)
		open := p.unfinished && to == len(p.Words) && len(bare) >= unfinishedLetters
		if open || hasDigit(p.Words[to-1].Text) && !hasDigit(p.Words[to-2].Text) {
			form.quality *= unfinishedQuality
			proposals = propose(proposals, form, p.lexicon(f, false).StartingWith(bare), func(term lexicon.Term) bool {
				return open || !hasDigit(term.Key[len(bare):min(len(bare)+1, len(term.Key))]) // mate60pro, but not mate600
			})
		}
		p.addBest(f, proposals)
	}
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

// addParts adds the terms of which the word is a part, as olive is of d'olive and schuhe of wanderschuhe.
// Doubtful compounds are added only if it looks far.
func (p *planner) addParts(f field, at int, far bool) {
	// By the letters of the word and of the rest of a term, a compound is plausible, or doubtful.
	const plausibleWord, plausibleRest, doubtfulWord, doubtfulRest = 5, 4, 4, 3
	typed := p.Words[at].Text
	form := Form{From: at, To: at + 1, Kind: Part, quality: pieceQuality}
	proposals := p.spellings(f, form, typed, func(term lexicon.Term) bool { return term.Piece })

	stem, shortest, leastRest := f.refine(analysis.Bare(typed)), doubtfulWord, doubtfulRest
	if first, _ := utf8.DecodeRuneInString(stem); unicode.In(first, unicode.Arabic, unicode.Hebrew) {
		shortest, leastRest = doubtfulWord-1, 1 // Articles and prepositions are written onto their words.
	}
	letters := utf8.RuneCountInString(stem)
	likely, unlikely := form, form
	likely.quality = compoundQuality
	unlikely.quality, unlikely.doubt = compoundQuality*pieceQuality, doubtful
	compound := func(term lexicon.Term, last bool) {
		rest := utf8.RuneCountInString(term.Key) - letters
		switch afterArticle := rest == 2 && strings.HasPrefix(term.Key, "ال"); {
		case last && (letters >= plausibleWord && rest >= plausibleRest || afterArticle):
			proposals = append(proposals, offer(&likely, term))
		case far && rest >= leastRest:
			proposals = append(proposals, offer(&unlikely, term))
		}
	}
	if !far && leastRest == doubtfulRest {
		shortest = plausibleWord
	}
	if letters >= shortest && !hasDigit(stem) {
		// A stemmer may take more from a word at the end of a longer one.
		const head = "banan"
		for _, end := range slices.Compact([]string{stem, strings.TrimPrefix(f.refine(head+analysis.Bare(typed)), head)}) {
			if len(end) >= lexicon.MinSuffix {
				for term := range p.lexicon(f, false).EndingWith(end) {
					compound(term, true)
				}
			}
		}
		if open := p.unfinished && at == len(p.Words)-1; far && letters >= plausibleWord && !open {
			for term := range p.lexicon(f, false).StartingWith(stem) {
				compound(term, false)
			}
		}
	}
	// The other way round, l'olive should find olive.
	if pieces := lexicon.Pieces(typed); len(pieces) > 0 {
		longest := slices.MaxFunc(pieces, func(x, y string) int { return len(x) - len(y) })
		form.quality, form.doubt = compoundQuality, doubtful
		proposals = append(proposals, p.spellings(f, form, longest, func(lexicon.Term) bool { return true })...)
	}
	p.addBest(f, proposals)
}

// addLetters adds a run of Thai or a like script, in which each letter is a term.
func (p *planner) addLetters(from, to int) {
	for _, f := range p.fields {
		p.add(f, Form{From: from, To: to, quality: 1}, f.Analyzer.Query(p.join(from, to), analysis.MatchPhrase)...)
		// Overlapping parts let a longer run match all but some of its words.
		const part = 3
		for at := from; at+part <= to && to-from > part; at++ {
			form := Form{From: at, To: at + part, quality: 1, doubt: doubtful}
			p.add(f, form, f.Analyzer.Query(p.join(at, at+part), analysis.MatchPhrase)...)
		}
	}
}
