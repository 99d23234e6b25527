package analysis

import (
	"slices"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

// A Mode says how the terms of a query will be combined.
type Mode int

const (
	// MatchAll is for a search in which a document must have every term.
	MatchAll Mode = iota
	// MatchAny is for a search in which one term is enough.
	MatchAny
	// MatchPhrase is for a search in which a document must have every term at its relative position.
	MatchPhrase
)

// A QueryTerm is one part of a query. It stands for the index term Text, unless Prefix or Variants
// makes it a set of index terms, of which any one will do.
type QueryTerm struct {
	Text string
	// Position is relative to the first term of the query.
	Position uint32
	// Prefix makes the set all the index terms that start with Text.
	Prefix bool
	// Variants, if there are any, list the whole set. Most of them will not be in a given index.
	Variants []Variant
}

// A Variant is an index term that holds the text of a [QueryTerm]. Where the variant is at position p of
// a document, the query term is at p+Offset. One index term may be listed with several offsets.
type Variant struct {
	Text   string
	Offset uint32
	// Outside says that the variant holds text beyond the query's. Such variants come last.
	Outside bool
}

// Query returns the terms to look up for a word, a phrase or any plain text, in order of position.
// There are none if the text has only punctuation and stop words.
func (a *Analyzer) Query(text string, mode Mode) []QueryTerm {
	terms := a.PlacedQuery(text, mode)
	for i := len(terms) - 1; i >= 0; i-- {
		terms[i].Position -= terms[0].Position
	}
	return terms
}

// PlacedQuery is [Analyzer.Query] with positions that count from the start of the text, as its [Units] do.
func (a *Analyzer) PlacedQuery(text string, mode Mode) []QueryTerm {
	t := a.borrowTokenizer()
	defer a.idle.Put(t)
	defer clear(t.loneVariants)
	terms := make([]QueryTerm, 0, t.Split([]byte(text)).Positions)
	for _, p := range t.pieces(mode) {
		first := len(terms)
		switch {
		case p.characters == nil:
			if term, keep := a.Refine(nil, p.word); keep {
				terms = append(terms, QueryTerm{Text: string(term), Position: p.position})
			}
		case t.dictionary == nil:
			terms = appendBigrams(terms, p)
		case mode == MatchPhrase || len(p.characters) == 1:
			terms = t.appendCharacters(terms, p)
		default:
			terms = t.appendWords(terms, p, mode)
		}
		if mode == MatchAny && slices.ContainsFunc(terms[first:], func(q QueryTerm) bool { return !IsQuestionWord(q) }) {
			terms = terms[:first+len(slices.DeleteFunc(terms[first:], IsQuestionWord))]
		}
	}
	return terms
}

func (a *Analyzer) borrowTokenizer() *Tokenizer {
	if t, _ := a.idle.Get().(*Tokenizer); t != nil {
		return t
	}
	t := a.NewTokenizer()
	t.loneVariants, t.stems = map[rune][]Variant{}, map[string][]byte{}
	return t
}

// IsQuestionWord reports whether a term is a Chinese "what", "which" or "how". Answers seldom hold these,
// so ranking would take them for the rare, telling part of a question.
func IsQuestionWord(q QueryTerm) bool {
	switch q.Text {
	case "什么", "什麼", "为什么", "怎么", "怎麼", "如何", "多少", "哪个", "哪個", "哪些", "哪里", "哪裡":
		return true
	}
	return false
}

// A piece of a query is a word or a run of CJK characters.
type piece struct {
	position   uint32
	word       []byte
	characters []rune
	// Whether the run has a neighbouring word in a phrase, so that it cannot go on in a match either.
	closedBefore, closedAfter bool
}

// pieces groups the positions of the text that was split last.
func (t *Tokenizer) pieces(mode Mode) []piece {
	tokens, phrase := &t.tokens, mode == MatchPhrase
	var pieces []piece
	var lastEnd uint32
	for position, unit := range tokens.units() {
		last := &piece{}
		if position > 0 {
			last = &pieces[len(pieces)-1]
		}
		touches := position > 0 && unit.Start == lastEnd
		lastEnd = unit.End
		r, _ := utf8.DecodeRune(tokens.surface(unit))
		switch {
		case infoOf(r)&cjk == 0:
			last.closedAfter = phrase
			pieces = append(pieces, piece{position: unit.Position, word: tokens.surface(unit)})
		case last.characters != nil && (touches || phrase && t.dictionary != nil): // a word may span the gap
			last.characters = append(last.characters, r)
		default:
			pieces = append(pieces, piece{position: unit.Position, characters: append(make([]rune, 0, 16), r), closedBefore: phrase && position > 0})
		}
	}
	return pieces
}

// units returns the word or the CJK character at each position.
func (t *Tokens) units() []Token {
	units := make([]Token, t.Positions)
	for _, token := range t.Items {
		if cjkSize(t.Text, int(token.Start)) == 0 {
			units[token.Position] = token
			continue
		}
		for start, position := token.Start, token.Position; start < token.End; position++ {
			end := start + uint32(cjkSize(t.Text, int(start)))
			units[position] = Token{start, end, position}
			start = end
		}
	}
	return units
}

func appendBigrams(terms []QueryTerm, p piece) []QueryTerm {
	if len(p.characters) == 1 {
		return append(terms, QueryTerm{Text: string(p.characters), Position: p.position, Prefix: !p.closedAfter})
	}
	rest := string(p.characters)
	for i, first := range p.characters[:len(p.characters)-1] {
		size := utf8.RuneLen(first)
		terms = append(terms, QueryTerm{Text: rest[:size+utf8.RuneLen(p.characters[i+1])], Position: p.position + uint32(i)})
		rest = rest[size:]
	}
	return terms
}

// appendCharacters adds a term for each character, which stands for every token that could hold it.
// The run is then found however a document was segmented.
func (t *Tokenizer) appendCharacters(terms []QueryTerm, p piece) []QueryTerm {
	lone := len(p.characters) == 1 && !p.closedBefore && !p.closedAfter
	if variants, known := t.loneVariants[p.characters[0]]; known && lone {
		return append(terms, QueryTerm{Text: string(p.characters), Position: p.position, Variants: variants})
	}
	variants := slices.Grow(t.variants[:0], len(p.characters))[:len(p.characters)]
	for i, character := range p.characters {
		variants[i] = append(variants[i][:0], Variant{Text: string(character)})
	}
	for i, cover := range t.dictionary.Covers(&t.coversLattice, p.characters, !p.closedBefore, !p.closedAfter) {
		variants[i] = append(variants[i], Variant{cover.Word, uint32(cover.Offset), cover.Outside})
	}
	for i, found := range variants {
		term := QueryTerm{Text: found[0].Text, Position: p.position + uint32(i)}
		if len(found) > 1 {
			term.Variants = slices.Clone(found)
		}
		terms = append(terms, term)
	}
	t.variants = variants
	if lone {
		t.loneVariants[p.characters[0]] = terms[len(terms)-1].Variants
	}
	return terms
}

// appendWords adds the segmentation of a run, with pairs in place of their single characters.
func (t *Tokenizer) appendWords(terms []QueryTerm, p piece, mode Mode) []QueryTerm {
	add := func(i, length int) {
		terms = append(terms, QueryTerm{Text: string(p.characters[i : i+length]), Position: p.position + uint32(i)})
	}
	steps := t.dictionary.Segment(&t.lattice, p.characters)
	inPair := false
	for i := 0; i < len(steps); i += int(steps[i].Best) {
		startsPair := dictionary.StartsPair(steps, i)
		switch {
		case startsPair:
			add(i, 2)
		case inPair:
		case mode == MatchAll && steps[i].Content: // 猫视频 finds what 猫 视频 finds
			terms = t.appendCharacters(terms, piece{position: p.position + uint32(i), characters: p.characters[i : i+1]})
		default:
			add(i, int(steps[i].Best))
		}
		inPair = startsPair
	}
	return terms
}
