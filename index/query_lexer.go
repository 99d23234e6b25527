package index

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	wordToken tokenKind = iota
	quotedToken
	openToken
	closeToken
)

// A token is [-][field:] and then a word, a quoted text or an opening parenthesis; or a closing one.
type token struct {
	kind    tokenKind
	negated bool
	field   int
	text    string
	// source is the token as it was written, without its minus sign. It is empty for plain text.
	source string
	// stretch is nil unless a phrase with synonyms starts in the token.
	stretch *stretch
}

func (t token) is(operator string) bool { return t.source == operator && !t.negated }

func isOperator(word string) bool { return word == "AND" || word == "OR" || word == "NOT" }

func plainTokens(text string) (tokens []token) {
	for word := range strings.FieldsSeq(text) {
		tokens = append(tokens, token{field: noField, text: word})
	}
	return tokens
}

// lexer cuts a text into tokens, in time that grows only with its length.
type lexer struct {
	*setting
	// Once a quote is not closed, no later one of its kind is.
	unclosedStraight, unclosedCurly bool
}

// lex never fails on syntax: a quote or a parenthesis without its partner is punctuation.
func (p *parser) lex(text string) error {
	l := lexer{setting: p.setting}
	var unclosed []int
	for {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text == "" {
			break
		}
		t, rest := l.nextToken(text)
		text = rest
		switch {
		case t.kind == openToken:
			unclosed = append(unclosed, len(p.tokens))
		case t.kind == closeToken && len(unclosed) == 0:
			p.refuse(t, "no parenthesis is open")
			continue
		case t.kind == closeToken:
			unclosed = unclosed[:len(unclosed)-1]
		}
		p.tokens = append(p.tokens, t)
	}
	for _, i := range unclosed {
		p.tokens[i] = token{field: noField, text: p.tokens[i].source, source: p.tokens[i].source}
		p.refuse(p.tokens[i], "its parenthesis is not closed")
	}
	depth := 0
	for _, t := range p.tokens {
		switch t.kind {
		case openToken:
			depth++
		case closeToken:
			depth--
		}
		if depth > maxDepth {
			return fmt.Errorf("the query nests parentheses more than %d deep", maxDepth)
		}
	}
	return nil
}

func (l *lexer) nextToken(text string) (t token, rest string) {
	if text[0] == ')' {
		return token{kind: closeToken, source: ")"}, text[1:]
	}
	if text[0] == '-' && startsOperand(text[1:]) && text[1] != '-' {
		t.negated, text = true, text[1:]
	}
	t.field, rest = noField, text
	if end := strings.IndexFunc(text, endsName); end >= 0 {
		name := text[:end]
		if text[end] == '(' && isOperator(name) && !t.negated {
			return token{field: noField, text: name, source: name}, text[end:]
		}
		if text[end] == ':' && startsOperand(text[end+1:]) {
			t.field = l.conditionField(name)
		}
		if t.field != noField {
			rest = text[end+1:]
		}
	}
	if quoted, after, found := l.cutQuoted(rest); found {
		t.kind, t.text, rest = quotedToken, quoted, after
	} else if rest[0] == '(' {
		t.kind, rest = openToken, rest[1:]
	} else {
		end := l.wordEnd(rest)
		t.text, rest = rest[:end], rest[end:]
	}
	t.source = text[:len(text)-len(rest)]
	return t, rest
}

func endsName(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`:()"“`, r) }

func startsOperand(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return text != "" && r != ')' && !unicode.IsSpace(r)
}

// wordEnd keeps the parentheses of f(x) in the word.
func (l *lexer) wordEnd(text string) int {
	depth := 0
	for i, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		case '"', '“':
			if _, _, quoted := l.cutQuoted(text[i:]); quoted {
				return i
			}
		}
		if depth < 0 || unicode.IsSpace(r) {
			return i
		}
	}
	return len(text)
}

// cutQuoted reads "text", in which a backslash protects a quote or a backslash, or “text”.
func (l *lexer) cutQuoted(text string) (quoted, rest string, found bool) {
	if inside, curly := strings.CutPrefix(text, "“"); curly && !l.unclosedCurly {
		quoted, rest, found = strings.Cut(inside, "”")
		l.unclosedCurly = !found
		return quoted, rest, found
	}
	if text[0] != '"' || l.unclosedStraight {
		return "", "", false
	}
	var unescaped []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unescaped), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\') {
			i++
		}
		unescaped = append(unescaped, text[i])
	}
	l.unclosedStraight = true
	return "", "", false
}

// quote writes a keyword so that it can follow "field:".
func quote(value string) string {
	if value == "" || value == anyValue || isRange(value) || foreignSyntax(value) != "" || strings.ContainsAny(value, `"“()|`) ||
		strings.ContainsFunc(value, unicode.IsSpace) {
		return `"` + escaper.Replace(value) + `"`
	}
	return value
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quoteRange does the same for a range of numbers or times.
func quoteRange(text string) string {
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return quote(text)
	}
	return text
}
