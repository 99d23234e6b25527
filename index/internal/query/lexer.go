package query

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

const noField = -1

// A token is [-][field:] and then a word, a quoted text or an opening parenthesis; or a closing one.
type token struct {
	kind    tokenKind
	negated bool
	field   int
	text    string
	// source is the token as it was written, without its minus sign.
	source string
}

func (t token) is(operator string) bool { return t.source == operator && !t.negated }

// lex never fails on syntax: a quote or a parenthesis without its partner is punctuation.
func (l *Language) lex(text string) ([]token, error) {
	var tokens []token
	var unclosed []int
	for {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text == "" {
			break
		}
		var t token
		switch t, text = l.nextToken(text); {
		case t.kind == openToken:
			unclosed = append(unclosed, len(tokens))
		case t.kind == closeToken && len(unclosed) == 0:
			continue
		case t.kind == closeToken:
			unclosed = unclosed[:len(unclosed)-1]
		}
		tokens = append(tokens, t)
	}
	for _, i := range unclosed {
		tokens[i] = token{field: noField, text: tokens[i].source}
	}
	depth := 0
	for _, t := range tokens {
		switch t.kind {
		case openToken:
			depth++
		case closeToken:
			depth--
		}
		if depth > MaxDepth {
			return nil, fmt.Errorf("the query nests parentheses more than %d deep", MaxDepth)
		}
	}
	return tokens, nil
}

func (l *Language) nextToken(text string) (t token, rest string) {
	if text[0] == ')' {
		return token{kind: closeToken}, text[1:]
	}
	if text[0] == '-' && startsOperand(text[1:]) && text[1] != '-' {
		t.negated, text = true, text[1:]
	}
	t.field, rest = noField, text
	if name, value, found := strings.Cut(text, ":"); found && startsOperand(value) {
		if t.field = l.fieldNamed(name); t.field != noField {
			rest = value
		}
	}
	if quoted, after, found := cutQuoted(rest); found {
		t.kind, t.text, rest = quotedToken, quoted, after
	} else if rest[0] == '(' {
		t.kind, rest = openToken, rest[1:]
	} else {
		end := wordEnd(rest)
		t.text, rest = rest[:end], rest[end:]
	}
	t.source = text[:len(text)-len(rest)]
	return t, rest
}

func startsOperand(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return text != "" && r != ')' && !unicode.IsSpace(r)
}

// wordEnd keeps the parentheses of f(x) in the word.
func wordEnd(text string) int {
	depth := 0
	for i, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		case '"', '“':
			if _, _, quoted := cutQuoted(text[i:]); quoted {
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
func cutQuoted(text string) (quoted, rest string, found bool) {
	if inside, curly := strings.CutPrefix(text, "“"); curly {
		return strings.Cut(inside, "”")
	}
	if text[0] != '"' {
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
	return "", "", false
}

// Quote writes a value so that it can follow "field:".
func Quote(value string) string {
	if value != "" && value != anyValue && !strings.ContainsAny(value, `"“()`) && !strings.ContainsFunc(value, unicode.IsSpace) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
