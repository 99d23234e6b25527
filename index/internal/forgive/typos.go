package forgive

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
)

// typoQuality is by the number of typos.
var typoQuality = [lexicon.MaxTypos + 1]float64{marksQuality, 0.75, 0.55}

const (
	// A word of so many letters may have one typo, or two.
	oneTypoLetters, twoTyposLetters = 3, 6

	// A correction of a rare word is no second guess if it is so many times as common.
	farCommoner = 20

	longestEnding = len("fulness")
)

// secondGuess is how much of its quality a correction keeps if documents have the word as it was typed. That is more once
// they are known not to have it beside the other words.
func (p *planner) secondGuess() float64 {
	if p.first != nil {
		return 0.8
	}
	return 0.35
}

// typosAllowed is 0 for a word with digits, since iphone14 is no misspelling of iphone15.
func typosAllowed(bare string) int {
	switch letters := utf8.RuneCountInString(bare); {
	case letters < oneTypoLetters || letters > lexicon.MaxSpelled || hasDigit(bare):
		return 0
	case letters < twoTyposLetters:
		return 1
	}
	return lexicon.MaxTypos
}

// addTypos adds the terms within some typos. It takes how many documents have the word as it was typed.
func (p *planner) addTypos(f field, at, most int, documents int64, mistaken bool) {
	if !mistaken || !p.isRare(documents) {
		most = 1
	}
	first := len(p.Forms)
	p.addBest(f, p.corrections(f, at, most, p.isRare(documents)))
	for i := first; i < len(p.Forms); i++ {
		if form := &p.Forms[i]; documents > 0 && (form.documents < farCommoner*documents || !p.isRare(documents)) {
			form.quality *= p.secondGuess()
		}
	}
}

func (p *planner) corrections(f field, at, most int, rare bool) (proposals []proposal) {
	bare := analysis.Bare(p.Words[at].Text)
	limit := min(typosAllowed(bare), most)
	if limit == 0 {
		return nil
	}
	c := corrector{field: f, speller: lexicon.NewSpeller(bare)}
	if rare { // A common word is no misspelling of a word that may not even exist.
		c.endings, c.tails = c.speller.Endings(f.Analyzer.Endings(), limit)
	}
	var forms [len(typoQuality)]Form
	for typos := range forms {
		forms[typos] = Form{From: at, To: at + 1, Kind: Typo, doubt: max(Doubt(typos), doubtful), quality: typoQuality[typos]}
	}
	p.lexicon(f, false).Near(c.speller, c.tails, limit, func(near lexicon.Near) {
		if len(bare)-len(near.Key) > longestEnding+limit {
			return
		}
		if typos := c.typosIn(&near); typos <= near.Limit {
			proposals = append(proposals, offer(&forms[typos], near.Term))
		}
	})
	return proposals
}

// A corrector compares one word with terms.
type corrector struct {
	field
	speller *lexicon.Speller
	// endings are those that the word may have, and tails says where.
	endings []lexicon.Ending
	tails   lexicon.Tails
}

// typosIn returns the fewest typos between the word and a term, or a word whose stem that is.
func (c *corrector) typosIn(near *lexicon.Near) int {
	last := near.Key[near.Last:]
	fewest := c.speller.Typos(c.speller.Read(near.Before, last))
	if len(c.endings) == 0 || near.Last == 0 {
		return fewest
	}
	linked := near.Before
	for repeats := range 3 { // Of the last letter.
		for i := 0; i < len(c.endings) && c.tails.Allow(&linked, min(near.Limit, fewest-1)); i++ {
			if ending := &c.endings[i]; ending.Allow(&linked, min(near.Limit, fewest-1)) {
				typos := c.speller.Typos(c.speller.Read(linked, ending.Text))
				if typos < fewest && typos <= near.Limit && c.refine(near.Key[:near.Last]+strings.Repeat(last, repeats)+ending.Text) == near.Key {
					fewest = typos
				}
			}
		}
		linked = c.speller.Read(linked, last)
	}
	return fewest
}

// suspectStopWord makes a word optional that may be a misspelled or unfinished stop word, since no term would show that.
func (p *planner) suspectStopWord(at int, rare bool) {
	word := &p.Words[at]
	if p.unfinished && at == len(p.Words)-1 {
		word.optional = p.isStopWord(func(stop string) bool { return strings.HasPrefix(stop, word.Text) })
	}
	if bare := analysis.Bare(word.Text); rare && typosAllowed(bare) > 0 {
		speller := lexicon.NewSpeller(bare)
		others := slices.ContainsFunc(p.Words, func(w Word) bool { return !w.optional && w.Start != word.Start })
		if others && p.isStopWord(func(stop string) bool { return speller.Typos(speller.Read(speller.Start(), stop)) <= 1 }) {
			word.optional = true
		}
	}
}

// soundAlikeQuality is below that of any typo.
const soundAlikeQuality = 0.5

// addSoundAlikes adds the terms that a word may spell by ear, as brite does bright. That takes more typos than are allowed.
func (p *planner) addSoundAlikes(f field, at int) {
	const lengthGap, alone = 3, 3
	bare := analysis.Bare(p.Words[at].Text)
	if strings.ContainsFunc(bare, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return
	}
	stem := f.refine(bare)
	if heard := len(lexicon.Consonants(nil, stem)); heard < 2 || heard < alone && len(p.Words) == 1 {
		return
	}
	form := Form{From: at, To: at + 1, Kind: Typo, doubt: farFetched, quality: soundAlikeQuality}
	p.addBest(f, propose(nil, form, p.lexicon(f, false).SoundingLike(stem), func(term lexicon.Term) bool {
		return !term.Piece && max(len(term.Key)-len(bare), len(bare)-len(term.Key)) <= lengthGap
	}))
}
