package analysis

import (
	"bytes"
	"iter"
	"unicode"
)

// Remnants yields the terms of a text that would otherwise have none, so that the titles It and $ can be found:
// its stop words or, if it has no words at all, its runs of symbols. Their positions count from 0. Each term
// starts with =, which tells "it" from the stem of "its", and is valid until the next.
func (a *Analyzer) Remnants(tokens *Tokens) iter.Seq2[Token, []byte] {
	return func(yield func(Token, []byte) bool) {
		if a.version < 2 {
			return
		}
		items := tokens.Items
		if len(items) == 0 {
			items = symbolsOf(tokens.Text[:len(tokens.Text)-padding])
		}
		var term []byte
		for _, token := range items {
			term = append(append(term[:0], '='), tokens.surface(token)...)
			if !yield(token, term) {
				return
			}
		}
	}
}

// maxSymbolRuns keeps the positions of symbols within the gap between two values of a field.
const maxSymbolRuns = 16

func symbolsOf(folded []byte) (runs []Token) {
	isSymbol := func(r rune) bool { return r != unicode.ReplacementChar && (unicode.IsSymbol(r) || unicode.IsPunct(r)) }
	for at := 0; len(runs) < maxSymbolRuns; {
		skipped := bytes.IndexFunc(folded[at:], isSymbol)
		if skipped < 0 {
			break
		}
		start := at + skipped
		at = len(folded) - len(bytes.TrimLeftFunc(folded[start:], isSymbol))
		if at-start <= MaxTokenSize {
			runs = append(runs, Token{uint32(start), uint32(at), uint32(len(runs))})
		}
	}
	return runs
}

// QueryRemnants returns the terms to look up for a text to which [Analyzer.Query] gives none. They find only texts
// that are themselves made of stop words or symbols.
func (a *Analyzer) QueryRemnants(text string) (terms []QueryTerm) {
	t := a.borrowTokenizer()
	defer a.idle.Put(t)
	for token, term := range a.Remnants(t.Split([]byte(text))) {
		terms = append(terms, QueryTerm{Text: string(term), Position: token.Position})
	}
	return terms
}
