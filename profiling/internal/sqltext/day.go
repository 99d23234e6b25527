package sqltext

import "strings"

// dayMark stands before the literal of a date placeholder. A bound template has no other comment.
const dayMark = "/*whole day*/"

// MarkDay returns a date's literal, marked as one that stands for its whole day when it is compared with a time.
func MarkDay(literal string) string { return dayMark + literal }

// MayHaveDays is false for SQL in which no day is marked.
func MayHaveDays(sql string) bool { return strings.Contains(sql, dayMark) }

// WithoutMarks returns SQL as it reads to a person. It is not for running.
func WithoutMarks(sql string) string { return strings.ReplaceAll(sql, dayMark, "") }

// LexDays is Lex for a bound template. Each marked literal becomes one Day token, without its mark.
func LexDays(sql string) (Span, error) {
	all, err := Lex(sql)
	var tokens Span
	for i := 0; i < len(all); i++ {
		token := all[i]
		if token.Kind == Comment && token.Text == dayMark {
			token.Kind, token.Text = Day, ""
			for all[i].Kind != String && i+1 < len(all) {
				i++
				token.Text += all[i].Text
			}
		}
		tokens = append(tokens, token)
	}
	return tokens, err
}

// IsDay reports whether the tokens are one Day, in any number of parentheses.
func (s Span) IsDay() bool {
	s = s.Trim()
	for s.At(0).Is("(") && s.At(len(s)-1).Is(")") {
		s = s[1 : len(s)-1].Trim()
	}
	return len(s) == 1 && s[0].Kind == Day
}

// IsDay reports whether sql is one marked literal.
func IsDay(sql string) bool {
	if !MayHaveDays(sql) {
		return false
	}
	tokens, err := LexDays(sql)
	return err == nil && tokens.IsDay()
}
