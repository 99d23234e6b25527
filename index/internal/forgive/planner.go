package forgive

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
	"github.com/winnow-project/winnow/index/internal/rank"
)

const (
	// A query of more words is a sentence. Two CJK characters count as a word, and stop words not at all.
	sentenceWords = 6

	// A word is rare, and so may be a mistake, in fewer than fewDocuments or one in rareShare.
	fewDocuments, rareShare = 3, 5000

	// Of the terms that a lexicon proposes for one purpose, the best maxKept are kept.
	maxKept = 16
	// phraseCount is how far the documents with a phrase are counted.
	phraseCount = 200

	// A field is bulky if it has more than bulkyTerms, and its values more than shortValue on average. What takes time
	// in proportion to a field's size is left out there.
	bulkyTerms, shortValue = 2_000_000, 24
)

// planner remembers its first error, after which it finds nothing.
type planner struct {
	*Plan
	ctx   context.Context
	first *Evidence
	err   error

	fields []field
	// documents is the most that have any one field.
	documents int64
	// unfinished means that nothing follows the last word.
	unfinished bool
}

type field struct {
	Field
	documents int64
	bulky     bool
	stems     map[string]string
}

func (p *planner) readWords() error {
	for _, f := range p.index.Fields {
		documents, length, err := p.index.Totals(f.Number)
		if err != nil {
			return err
		}
		if documents > 0 {
			p.fields = append(p.fields, field{f, documents, length > bulkyTerms && length > shortValue*documents, p.index.stemsOf(f.Analyzer)})
			p.documents = max(p.documents, documents)
		}
	}
	var halfWords int
	for _, unit := range analysis.Units(p.Text) {
		word := Word{Unit: unit}
		word.stop = unit.Signed == "" && p.isStopWord(func(stop string) bool { return stop == strings.TrimSuffix(unit.Text, "'s") })
		word.optional = word.stop
		switch {
		case isCJK(unit.Text):
			halfWords++
		case !word.stop && !isUnspaced(unit.Text):
			halfWords += 2
		}
		p.Words = append(p.Words, word)
	}
	p.Sentence = halfWords > 2*sentenceWords
	p.unfinished = p.Words[len(p.Words)-1].End == len(p.Text)
	return nil
}

func (p *planner) isStopWord(is func(string) bool) bool {
	return slices.ContainsFunc(p.fields, func(f field) bool { return slices.ContainsFunc(f.Analyzer.StopWords(), is) })
}

func isCJK(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return analysis.IsCJK(first)
}

// isUnspaced reports whether a word is a letter of a script whose words the analyzers cannot tell apart.
func isUnspaced(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return first >= utf8.RuneSelf && unicode.In(first, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func (p *planner) addForms() {
	for from := 0; from < len(p.Words) && p.err == nil; {
		to := from + 1
		switch text := p.Words[from].Text; {
		case isCJK(text):
			to = p.runEnd(from, isCJK)
			p.addCharacters(from, to)
		case isUnspaced(text):
			to = p.runEnd(from, isUnspaced)
			p.addLetters(from, to)
		default:
			p.addWord(from)
		}
		from = to
	}
}

// runEnd returns the end of the words of one class that follow each other with nothing between.
func (p *planner) runEnd(from int, inClass func(string) bool) int {
	to := from + 1
	for to < len(p.Words) && inClass(p.Words[to].Text) && p.Words[to].Start <= p.Words[to-1].End {
		to++
	}
	return to
}

func (p *planner) join(from, to int) string {
	var text strings.Builder
	for _, word := range p.Words[from:to] {
		text.WriteString(word.Text)
	}
	return text.String()
}

// suspects reports whether some words, which so many documents have, may be mistaken.
func (p *planner) suspects(from, to int, documents int64) bool {
	if p.first == nil {
		return documents < fewDocuments
	}
	isRarer := func(other *Form) bool {
		return other != nil && other.documents < p.first.Best[from].documents && !p.Words[other.From].stop
	}
	return p.isRare(documents) || p.lacks(from, to) || !slices.ContainsFunc(p.first.Best, isRarer)
}

// lacks reports whether the best document of a first plan lacks one of some words.
func (p *planner) lacks(from, to int) bool {
	return p.first != nil && slices.Contains(p.first.Best[from:to], nil)
}

func (p *planner) isRare(documents int64) bool {
	return documents < max(fewDocuments, p.documents/rareShare)
}

func (p *planner) lexicon(f field, cjk bool) (l lexicon.Lexicon) {
	if p.err == nil {
		l, p.err = p.index.Lexicon(p.ctx, lexicon.Subject{Field: f.Number, CJK: cjk})
	}
	return l
}

// find returns nothing after an error.
func (p *planner) find(f field, kind Kind, terms ...analysis.QueryTerm) (found *rank.Found) {
	if p.err == nil && len(terms) > 0 {
		found, p.err = p.index.Find(f.Number, terms, f.outside(kind, terms))
	}
	if p.err != nil || found == nil {
		return &rank.Found{}
	}
	return found
}

// outside keeps a search by sound to documents that have some words of the phrase, and not just single characters.
func (f field) outside(kind Kind, terms []analysis.QueryTerm) rank.Outside {
	switch bySound := kind == Pinyin || kind == Homophone; {
	case bySound && len(terms) >= rank.Window:
		return rank.Seldom
	case bySound || len(terms) == 2 && !f.bulky:
		return rank.United
	}
	return rank.Probed
}

func (p *planner) count(f field, term string) int64 {
	var found *rank.Found
	if p.err == nil {
		found, p.err = p.index.Term(f.Number, term)
	}
	if p.err != nil {
		return 0
	}
	return found.Documents
}

// add adds a form with some terms if a document has them, and returns how many do.
func (p *planner) add(f field, form Form, terms ...analysis.QueryTerm) int64 {
	found := p.find(f, form.Kind, terms...)
	if form.documents = found.Documents; len(terms) > 1 {
		form.documents = min(form.documents, phraseCount)
	}
	if form.documents > 0 {
		p.keep(f, form, found, terms)
	}
	return form.documents
}

func (p *planner) keep(f field, form Form, found *rank.Found, terms []analysis.QueryTerm) {
	form.Alternative = rank.Alternative{Field: f.Number, Terms: terms, Found: found}
	if form.terms = cmp.Or(form.terms, float64(len(terms))); isCJK(terms[0].Text) {
		// A dictionary gives about two terms for three characters, and bigrams one for each.
		if form.terms = float64(form.width()); f.Analyzer.Name() == analysis.Chinese {
			form.terms *= 2.0 / 3
		}
	}
	p.Forms = append(p.Forms, form)
}

// A proposal is a form of one term that may or may not be live.
type proposal struct {
	*Form
	text string
	// documents is the most that could have the term, until they are counted.
	documents int64
}

func offer(form *Form, term lexicon.Term) proposal {
	return proposal{form, term.Text, int64(term.Documents)}
}

// propose appends the wanted ones of some terms.
func propose(proposals []proposal, form Form, terms iter.Seq[lexicon.Term], wanted func(lexicon.Term) bool) []proposal {
	var shared *Form
	for term := range terms {
		if !wanted(term) {
			continue
		}
		if shared == nil {
			shared = new(form)
		}
		proposals = append(proposals, offer(shared, term))
	}
	return proposals
}

func isWhole(term lexicon.Term) bool { return !term.Piece }

func compareProposals(x, y proposal) int {
	switch {
	case x.quality != y.quality:
		return cmp.Compare(y.quality, x.quality)
	case x.documents != y.documents:
		return cmp.Compare(y.documents, x.documents)
	}
	return cmp.Or(cmp.Compare(len(x.text), len(y.text)), cmp.Compare(x.text, y.text))
}

// addBest adds the best of proposals for the same words, but for those that the words have already. It counts them
// in the order of their bounds, until no other can be among the best.
func (p *planner) addBest(f field, proposals []proposal) {
	var best []proposal
	for _, next := range distinct(proposals) {
		if len(best) == maxKept && compareProposals(best[maxKept-1], next) < 0 || p.err != nil {
			break
		}
		if p.has(f, next) {
			continue
		}
		if next.documents = p.count(f, next.text); next.documents > 0 {
			at, _ := slices.BinarySearchFunc(best, next, compareProposals)
			best = slices.Insert(best, at, next)
			best = best[:min(len(best), maxKept)]
		}
	}
	for _, kept := range best {
		p.add(f, *kept.Form, analysis.QueryTerm{Text: kept.text})
	}
}

// distinct leaves the best proposal of each term, with the sum of their bounds, and sorts those.
func distinct(proposals []proposal) []proposal {
	slices.SortFunc(proposals, func(x, y proposal) int {
		if order := strings.Compare(x.text, y.text); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(y.quality, x.quality), cmp.Compare(x.doubt, y.doubt))
	})
	kept := proposals[:0]
	for _, next := range proposals {
		if last := len(kept) - 1; last >= 0 && kept[last].text == next.text {
			kept[last].documents += next.documents
		} else {
			kept = append(kept, next)
		}
	}
	slices.SortFunc(kept, compareProposals)
	return kept
}

// has reports whether the words of a proposal have its term as a form.
func (p *planner) has(f field, proposed proposal) bool {
	for i := range p.Forms {
		form := &p.Forms[i]
		if form.From == proposed.From && form.To == proposed.To && form.Field == f.Number &&
			len(form.Terms) == 1 && !form.Terms[0].Prefix && form.Terms[0].Text == proposed.text {
			return true
		}
	}
	return false
}

// refine returns a word's term, or "" for a stop word.
func (f field) refine(word string) string {
	if !f.Analyzer.Refines() {
		return word
	}
	term, known := f.stems[word]
	if !known {
		var buffer [32]byte
		stem, _ := f.Analyzer.Refine(buffer[:0], []byte(word))
		term = string(stem)
		f.stems[word] = term
	}
	return term
}
