package index

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/schema/pb"
)

// A query is typed by a visitor, so what is not syntax is text. A filter is written by a programmer, and often
// guards something, so there the same is a mistake. These checks find such parts.

const (
	maxDoubts = 5
	// shownCharacters is how much of a token a doubt repeats.
	shownCharacters = 80

	notIndexed = "stop words and punctuation are not indexed; to filter on whole values, use a keyword field"
	noRanges   = "only number and time fields have ranges"
	orQuote    = ", or put it in double quotes to search for it as it is"
)

var sqlOperators = []string{"IN", "IS", "LIKE", "BETWEEN"}

// doubt is a notice in a query, and an error in a filter.
func (p *parser) doubt(t token, cause string) {
	if len(p.doubts) < maxDoubts && (len(p.doubts) == 0 || !p.strict) {
		p.doubts = append(p.doubts, fmt.Sprintf("%s is not a filter: %.400s", t.shown(), cause))
	}
}

// refuse is an error in a filter, and nothing in a query.
func (p *parser) refuse(t token, cause string) {
	if p.strict {
		p.doubt(t, cause)
	}
}

func (t token) shown() string {
	shown := fmt.Sprintf("%.*s", shownCharacters, cmp.Or(t.source, strconv.Quote(t.text)))
	if t.kind == openToken {
		return shown + "...)"
	}
	return shown
}

// filterLike spares times, addresses and titles such as Re:Zero.
var filterLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[a-z_][a-z0-9_]{2,}:[^/:]|\pL[^:]*:(?:[<>]|[0-9-]+\.\.))`)
})

// checkWord looks at an unquoted word.
func (p *parser) checkWord(t token, s scope) {
	if t.kind != wordToken || t.source == "" || len(p.doubts) == maxDoubts {
		return
	}
	if s.field == noField {
		p.checkBareWord(t)
	} else if field := p.describe(s.field); field.Type != pb.IndexField_TEXT && field.Type != pb.IndexField_KEYWORD {
		return // Reading it as a number is the check.
	} else if isRange(t.text) {
		p.doubt(t, fmt.Sprintf("%s is a %s field, and %s; change its type%s", field.Name, strings.ToLower(field.Type.String()), noRanges, orQuote))
	}
	if !p.strict {
		return
	}
	first, _ := utf8.DecodeRuneInString(t.text)
	isText := s.field == noField || p.describe(s.field).Type == pb.IndexField_TEXT
	switch {
	case isOperator(strings.ToUpper(t.source)):
		p.refuse(t, "write AND and OR between two conditions and NOT before one, in capitals"+orQuote)
	case isText && (unicode.Is(unicode.Pd, first) || first == '−'):
		p.refuse(t, "to exclude something, write one - right before its field's name"+orQuote)
	case s.field == noField && slices.Contains(sqlOperators, t.source):
		p.refuse(t, "write FIELD:VALUE, FIELD:(a OR b) or FIELD:a..b"+orQuote)
	case !isText && s.field != idField && strings.Contains(t.text, "|"): // It joins the parts of an id.
		p.refuse(t, "write a list as (a OR b)"+orQuote)
	case foreignSyntax(t.text) != "":
		p.refuse(t, foreignSyntax(t.text)+orQuote)
	}
}

// checkBareWord looks at a word that no field's name comes before.
func (p *parser) checkBareWord(t token) {
	name, _, found := strings.Cut(t.source, ":")
	switch {
	case found && p.conditionField(name) != noField:
		p.refuse(t, "a value must come right after the colon")
	case found && (p.strict || t.negated || filterLike().MatchString(t.source)):
		_, err := p.fieldByName(fmt.Sprintf("%.*s", shownCharacters, name))
		p.doubt(t, fmt.Sprint(err))
	case p.strict && strings.ContainsAny(t.source, "<>=："):
		p.refuse(t, "write FIELD:VALUE or FIELD:>VALUE, with no spaces"+orQuote)
	}
}

func isRange(word string) bool {
	return strings.HasPrefix(word, "<") || strings.HasPrefix(word, ">") || strings.Contains(word, "..") && !strings.Contains(word, "...")
}

// foreignSyntax returns advice for a word that other query languages would not take literally.
func foreignSyntax(word string) string {
	switch first, _ := utf8.DecodeRuneInString(word); {
	case first == '"' || first == '“':
		return "close its quote"
	case first == '\'' || first == '‘':
		return "single quotes have no meaning; remove them"
	case first == '[' || first == '{' || strings.Contains(strings.Trim(word, ","), ","):
		return "write a list as (a OR b) and a range as a..b"
	case first == '!' || first == '=':
		return "write FIELD:VALUE or -FIELD:VALUE"
	case word != anyValue && (first == '*' || strings.HasSuffix(word, "*")):
		return "there are no wildcards; write whole values"
	case hasModifier(word):
		return "there are no fuzzy matches or boosts; write the value alone"
	}
	return ""
}

// hasModifier reports whether a word ends as river~ and river^2 do.
func hasModifier(word string) bool {
	stem := strings.TrimRight(word, "0123456789.")
	return len(stem) > 1 && unicode.IsLetter(rune(stem[0])) && strings.ContainsAny(stem[len(stem)-1:], "~^")
}

// checkIndexed looks at what a word or a phrase became. A stop word may be skipped only as one of several words.
func (p *parser) checkIndexed(t token, node Query) {
	switch {
	case !isSkipped(node):
	case t.negated:
		p.doubt(t, notIndexed)
	case t.field != noField || t.kind == quotedToken || isSymbols(t.text) && t.source != "":
		p.refuse(t, notIndexed)
	}
}

// checkValues finds field:(a b) where no document can have both.
func (p *parser) checkValues(all []Query, s scope) {
	if !p.strict || s.field == noField || p.describe(s.field).Repeated {
		return
	}
	values := 0
	for _, node := range all {
		var field string
		switch node := node.(type) {
		case Keyword:
			field = node.Field
		case Range:
			if node.Min == node.Max && node.Min != (Bound{}) {
				field = node.Field
			}
		}
		if field != "" && p.conditionField(field) == s.field {
			values++
		}
	}
	if values > 1 {
		group := token{kind: openToken, source: p.describe(s.field).Name + ":("}
		p.refuse(group, "the field has one value; write OR between alternatives, and double quotes around a value with spaces")
	}
}
