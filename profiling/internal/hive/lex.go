package hive

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/winnow-project/winnow/profiling/internal/sqltext"
)

var (
	numberToken = regexp.MustCompile(`^(?i)(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(bd|[lsyd])?`)
	longSymbols = []string{"<=>", "<=", ">=", "<>", "!=", "==", "||", "&&", "::", "->"}
)

// lex splits Hive's SQL, which starts on some line, into tokens. A whole number is one Word, and both kinds of quotes make a String.
func lex(sql string, line int) (tokens sqltext.Span, err error) {
	for sql != "" {
		kind, width := nextToken(sql, endsInName(tokens))
		if width < 0 {
			return nil, notClosed(sql, line)
		}
		tokens = append(tokens, sqltext.Token{Kind: kind, Text: sql[:width], Line: line})
		line += strings.Count(sql[:width], "\n")
		sql = sql[width:]
	}
	return tokens, nil
}

func notClosed(sql string, line int) error {
	opening, _, _ := strings.Cut(sql, "\n")
	return errorAt(line, "%.20s is opened here and never closed", opening)
}

func errorAt(line int, format string, args ...any) *sqltext.Error {
	return &sqltext.Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// endsInName tells the dot of `t.1st` from that of `SELECT .5`.
func endsInName(tokens sqltext.Span) bool {
	last := tokens.At(len(tokens) - 1)
	return last.Kind == sqltext.Word || last.Kind == sqltext.QuotedName
}

// nextToken returns the kind and width of the first token, or a negative width if it is not closed.
func nextToken(s string, afterName bool) (sqltext.Kind, int) {
	first, firstWidth := utf8.DecodeRuneInString(s)
	switch {
	case isSpace(first):
		return sqltext.Space, widthOf(s, isSpace)
	case strings.HasPrefix(s, "--"):
		return sqltext.Comment, widthOf(s, func(r rune) bool { return r != '\n' && r != '\r' })
	case strings.HasPrefix(s, "/*"): // Hints are among these.
		return sqltext.Comment, widthUpTo(s, "*/")
	case strings.HasPrefix(s, "${"):
		return sqltext.Placeholder, widthUpTo(s, "}")
	case first == '\'' || first == '"':
		return sqltext.String, stringWidth(s)
	case first == '`':
		return sqltext.QuotedName, nameWidth(s)
	case '0' <= first && first <= '9' || first == '.' && !afterName:
		number := numberToken.FindString(s)
		if number != "" && widthOf(s[len(number):], isWordRune) == 0 { // A name may start with digits.
			return sqltext.Word, len(number)
		}
	}
	if isWordRune(first) {
		return sqltext.Word, widthOf(s, isWordRune)
	}
	for _, symbol := range longSymbols {
		if strings.HasPrefix(s, symbol) {
			return sqltext.Symbol, len(symbol)
		}
	}
	return sqltext.Symbol, firstWidth
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isNumber(token sqltext.Token) bool {
	return token.Kind == sqltext.Word && token.Text[0] <= '9' && numberToken.FindString(token.Text) == token.Text
}

func widthOf(s string, belongs func(rune) bool) int {
	return len(s) - len(strings.TrimLeftFunc(s, belongs))
}

// widthUpTo is for tokens that open with two characters.
func widthUpTo(s, closing string) int {
	i := strings.Index(s[2:], closing)
	if i < 0 {
		return -1
	}
	return 2 + i + len(closing)
}

func stringWidth(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return i + 1
		}
	}
	return -1
}

func nameWidth(s string) int {
	for i := 1; i < len(s) && s[i] != '\n'; i++ {
		if strings.HasPrefix(s[i:], "``") {
			i++
		} else if s[i] == '`' {
			return i + 1
		}
	}
	return -1
}

var (
	escape = regexp.MustCompile(`(?s)(\\u[[:xdigit:]]{4})+|\\[01][0-7]{2}|\\.`)
	// The two wildcards keep their backslash, for LIKE to see.
	escapes = map[string]string{`\0`: "\x00", `\b`: "\b", `\n`: "\n", `\r`: "\r", `\t`: "\t", `\Z`: "\x1a", `\%`: `\%`, `\_`: `\_`}
)

// unescape returns the text that stands between a string's quotes.
func unescape(raw string) string {
	return escape.ReplaceAllStringFunc(raw, func(found string) string {
		switch {
		case escapes[found] != "":
			return escapes[found]
		case found[1] == 'u' && len(found) > 2:
			var units []uint16
			for digits := range strings.SplitSeq(found[2:], `\u`) {
				unit, _ := strconv.ParseUint(digits, 16, 16) // The pattern has checked them.
				units = append(units, uint16(unit))
			}
			return string(utf16.Decode(units))
		case found[1] <= '1' && len(found) == len(`\001`):
			code, _ := strconv.ParseUint(found[1:], 8, 8) // Likewise.
			return string(rune(code))
		}
		return found[1:]
	})
}
