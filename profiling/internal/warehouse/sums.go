package warehouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/sqltext"
)

// DuckDB adds floats in whatever order its threads meet them, so that a total near a threshold would pass in one
// run and fail in the next. Only its binder knows which arguments are floats, so each sum and average is given both meanings:
//
//	CASE WHEN typeof(min(x)) IN ('DOUBLE', 'FLOAT') THEN the exact sum of x ELSE sum(x) END
//
// DuckDB drops the other branch before it plans.

var mayHaveSums = regexp.MustCompile(`(?i)\b(sum|avg|mean)\b`)

// exactSums rewrites the sums and averages in a query with no marked days, and leaves every line where it is.
func (s *Session) exactSums(ctx context.Context, sql string) (string, error) {
	if !mayHaveSums.MatchString(sql) {
		return sql, nil
	}
	tokens, err := sqltext.Lex(sql)
	if err != nil || slices.ContainsFunc(tokens, needsCallsAsWritten) {
		return sql, err
	}
	root, err := s.parseTokens(ctx, tokens)
	if err != nil {
		return "", err
	}
	calls := map[int]bool{}
	walk(root, func(node tree) {
		if at, placed := node["query_location"].(float64); placed && node.text("class") == "function" {
			calls[int(at)] = true
		}
	})
	offset := len(sqltext.Span(tokens).String())
	for at := len(tokens) - 1; at >= 0; at-- { // The inner ones come first.
		offset -= len(tokens[at].Text)
		if before := sqltext.Span(tokens[:at]).TrimEnd(); calls[offset] && tokens[at].Is("sum", "avg", "mean") && !before.At(len(before)-1).Is(".") {
			rewriteSum(tokens[at:])
		}
	}
	return sqltext.Span(tokens).String(), nil
}

// needsCallsAsWritten reports whether a token may refer to a column by the call that makes it, such as "sum(x)".
func needsCallsAsWritten(token sqltext.Token) bool {
	return token.Is("PIVOT") || token.Kind == sqltext.QuotedName && strings.Contains(token.Text, "(") && mayHaveSums.MatchString(token.Text)
}

// rewriteSum takes tokens that start with a function's name. It leaves alone a window, and a call that sets its own order.
func rewriteSum(tokens sqltext.Span) {
	argument, end := bracketsAfter(tokens, 1)
	if len(argument) == 0 || argument.Find("DISTINCT", "ALL", "ORDER", ",") >= 0 || argument.Has("COLUMNS") {
		return
	}
	filter := ""
	if next := afterBlanks(tokens, end); tokens.At(next).Is("FILTER") {
		_, end = bracketsAfter(tokens, next+1)
		filter = " " + strings.TrimSuffix(strings.TrimPrefix(inOneLine(tokens[next:end]), "("), ")")
	}
	if tokens.At(afterBlanks(tokens, end)).Is("OVER", "WITHIN", "EXPORT_STATE") {
		return
	}
	x, written := inOneLine(argument), tokens[:end].String()
	exact := fmt.Sprintf("%s(TRY_CAST(%s AS DOUBLE))%s", duckdb.ExactSum, x, filter)
	if !tokens[0].Is("sum") {
		exact += " / count" + x + filter
	}
	clear(tokens[:end])
	tokens[0] = sqltext.Token{Kind: sqltext.OtherString, Text: fmt.Sprintf("(CASE WHEN typeof(min%s) IN ('DOUBLE', 'FLOAT') THEN cast_to_type(%s, %s) ELSE %s END)",
		x, exact, inOneLine(sqltext.Span{{Kind: sqltext.OtherString, Text: written}}), written)}
}

func afterBlanks(tokens sqltext.Span, at int) int {
	for at < len(tokens) && tokens[at].Blank() {
		at++
	}
	return at
}

// bracketsAfter returns what the parentheses hold that follow a place, and where they end. With none, that is the place.
func bracketsAfter(tokens sqltext.Span, at int) (inside sqltext.Span, end int) {
	start := afterBlanks(tokens, at)
	if !tokens.At(start).Is("(") {
		return nil, at
	}
	return tokens[start:].Inside(), start + tokens[start:].Find(")") + 1
}
