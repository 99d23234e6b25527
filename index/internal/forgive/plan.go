// Package forgive works out what a visitor may have meant.
//
// A query is a row of words, in which each CJK character counts as one. A Plan lists the forms that stand for some of those
// words in a field: the words themselves, their other spellings, their completions, and so on. Package rank finds the
// documents that have forms, and Plan.Examine judges how well the best of them fit.
//
// A plan depends on the live documents alone. Lexicons only propose terms, and each is counted before it decides anything.
package forgive

import (
	"cmp"
	"context"
	"slices"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
	"github.com/winnow-project/winnow/index/internal/rank"
	"github.com/winnow-project/winnow/index/internal/synonyms"
)

// MaxWords is the most words that a plan takes.
const MaxWords = 100

// Index is what the planners of one search know of a package.
type Index struct {
	*rank.Survey
	// Fields are the text fields to search.
	Fields   []Field
	Lexicon  func(context.Context, lexicon.Subject) (lexicon.Lexicon, error)
	Synonyms *synonyms.Table

	// stems has the terms of the words that any plan has tried, by the analyzer's name.
	stems map[string]map[string]string
	// unheard has the runs of characters, by field, that no document has the sounds of.
	unheard []unheard
}

type unheard struct{ field, from int }

func (x *Index) stemsOf(analyzer *analysis.Analyzer) map[string]string {
	const usualStems = 48
	if x.stems == nil {
		x.stems = map[string]map[string]string{}
	}
	if x.stems[analyzer.Name()] == nil && analyzer.Refines() {
		x.stems[analyzer.Name()] = make(map[string]string, usualStems)
	}
	return x.stems[analyzer.Name()]
}

// Field is a text field.
type Field struct {
	Number   int
	Boost    float64
	Analyzer *analysis.Analyzer
}

// Kind says how a form differs from what was typed.
type Kind string

// The kinds of form, and Ignored for a word that a document lacks.
const (
	Exact      Kind = ""
	Marks      Kind = "marks"
	Unfinished Kind = "unfinished"
	Typo       Kind = "typo"
	Joined     Kind = "joined"
	Split      Kind = "split"
	Part       Kind = "part"
	Pinyin     Kind = "pinyin"
	Homophone  Kind = "homophone"
	Ignored    Kind = "ignored"
)

// Doubt says how far-fetched a form is. Only the least doubtful forms of a word are sure to make a document match.
type Doubt int

const (
	plausible Doubt = iota
	doubtful
	farFetched
)

// A Form stands for the words from one up to another.
type Form struct {
	rank.Alternative
	From, To int
	Kind     Kind
	// Spelling is how a person would write the form, if its terms may not show that.
	Spelling string

	doubt Doubt
	// quality is 1 for what was typed, and less for the rest.
	quality float64
	// documents counts those of a phrase only up to phraseCount.
	documents int64
	// terms is about how much the form adds to the length of a field.
	terms float64
}

// width is the number of positions that the form covers in a document.
func (f *Form) width() int {
	last := f.Terms[len(f.Terms)-1]
	return int(last.Position + last.Width())
}

// A Word is a word or a CJK character of the query.
type Word struct {
	analysis.Unit
	// optional words are not needed for a match. They are stop words, or may be meant as such.
	optional bool
	// weight is how much the word says.
	weight float64
	// doubt is the most that a form may have to make a match. It means nothing unless the word has forms.
	doubt Doubt
	// stop words say little, however rare they are in some field.
	stop, hasForms bool
}

// A Plan is immutable.
type Plan struct {
	Text  string
	Words []Word
	// Forms are in order of field, then of words.
	Forms []Form
	// Alternatives has that of each form.
	Alternatives []rank.Alternative
	// Sentence reports so many words that no document is expected to have them all.
	Sentence bool
	// Scale is about the most that BM25 gives the words in a field with a boost of 1.
	Scale float64

	index *Index
}

// NewPlan plans for a text of 1 to MaxWords words. A first plan, with no evidence, takes the words that documents have to be
// spelled right. A second takes the best evidence for the first, and suspects the words that it lacks, the rarest that it has, and all rare ones.
func NewPlan(ctx context.Context, index *Index, text string, first *Evidence) (*Plan, error) {
	const usualForms = 16
	p := &planner{Plan: &Plan{Text: text, index: index, Forms: make([]Form, 0, usualForms)}, ctx: ctx, first: first}
	if err := p.readWords(); err != nil {
		return nil, err
	}
	p.addForms()
	p.addSynonyms()
	if p.err != nil {
		return nil, p.err
	}
	slices.SortStableFunc(p.Forms, compareSpans)
	p.weighWords()
	p.weighForms()
	p.findScale()
	p.Alternatives = make([]rank.Alternative, len(p.Forms))
	for i := range p.Forms {
		p.Alternatives[i] = p.Forms[i].Alternative
	}
	return p.Plan, nil
}

func compareSpans(x, y Form) int {
	return cmp.Or(cmp.Compare(x.Field, y.Field), cmp.Compare(x.From, y.From), cmp.Compare(x.To, y.To))
}

// Choices returns the forms in runs that stand for the same words in the same field.
func (p *Plan) Choices() (choices [][]Form) {
	for first, end := 0, 0; first < len(p.Forms); first = end {
		for end < len(p.Forms) && compareSpans(p.Forms[first], p.Forms[end]) == 0 {
			end++
		}
		choices = append(choices, p.Forms[first:end])
	}
	return choices
}

// A Need is what makes a match: one form, by its place in the plan, of each of the lists.
type Need [][]int

// AllWords needs every word that some document has. It is empty if nothing can match.
func (p *Plan) AllWords() Need {
	return p.need(func(word int) (Doubt, bool) { return p.Words[word].doubt, p.Words[word].hasForms })
}

// AllWordsAtAStretch is AllWords with every form allowed.
func (p *Plan) AllWordsAtAStretch() Need {
	return p.need(func(word int) (Doubt, bool) { return farFetched, p.Words[word].hasForms })
}

// WordsOf needs the words that a document has, in forms that are no more doubtful than its own.
func (p *Plan) WordsOf(e *Evidence) Need {
	need := p.need(func(word int) (Doubt, bool) {
		return max(p.Words[word].doubt, e.doubts[word]), e.Best[word] != nil
	})
	if len(need) == 0 { // It has only stop words, as its whole title.
		return Need{e.Forms}
	}
	return need
}

// AnyWord needs one form. Stop words do only where they are all of a value, or of the query.
func (p *Plan) AnyWord() Need {
	var forms []int
	for i, f := range p.Forms {
		if p.OnlyStopWords() || isRemnant(&f) || !onlyStopWords(p.Words[f.From:f.To]) {
			forms = append(forms, i)
		}
	}
	if len(forms) == 0 {
		return nil
	}
	return Need{forms}
}

// OnlyStopWords reports whether no word says much.
func (p *Plan) OnlyStopWords() bool { return onlyStopWords(p.Words) }

func onlyStopWords(words []Word) bool {
	return !slices.ContainsFunc(words, func(w Word) bool { return !w.stop })
}

func (p *Plan) need(wanted func(word int) (Doubt, bool)) (need Need) {
	onlyOptional := !slices.ContainsFunc(p.Words, func(w Word) bool { return !w.optional })
	for word := range p.Words {
		most, needed := wanted(word)
		if !needed || p.Words[word].optional && !onlyOptional {
			continue
		}
		var forms []int
		for i := range p.Forms {
			if f := &p.Forms[i]; f.From <= word && word < f.To && f.doubt <= most {
				forms = append(forms, i)
			}
		}
		if len(need) == 0 || !slices.Equal(need[len(need)-1], forms) {
			need = append(need, forms)
		}
	}
	return need
}

// Meets reports whether a document is a match.
func (n Need) Meets(e *Evidence) bool {
	for _, forms := range n {
		if !slices.ContainsFunc(e.Forms, func(form int) bool { return slices.Contains(forms, form) }) {
			return false
		}
	}
	return true
}
