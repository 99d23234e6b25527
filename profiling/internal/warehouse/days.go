package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/sqltext"
)

// A marked day that is compared with a time stands for the whole day. Only DuckDB's binder knows which
// operands are times, so each such comparison is given both meanings:
//
//	ts <= DATE '2024-03-10'
//	CASE WHEN typeof(ts) NOT LIKE 'TIMESTAMP%' THEN ts <= DATE '2024-03-10' ELSE ts < the start of 03-11 END
//
// DuckDB drops the other branch before it plans, so it still skips files and blocks by the one that is left.

const (
	dayStartMacro = "winnow_day_start"
	dayOfMacro    = "winnow_day_of"
	midnightMacro = "winnow_midnight"
)

// dayMacros bind for an operand t of any type, as they must in the branch that is dropped.
var dayMacros = map[string]string{
	// DuckDB takes the later instant of a reading that occurs twice, and moves a skipped one forward. That is late
	// for midnight where it occurs twice, and for the moment before where that is skipped, but never for both.
	dayStartMacro: `(d, t) AS cast_to_type(CASE WHEN typeof(t) LIKE 'TIMESTAMP%Z%' THEN CAST(least(CAST(CAST(d AS TIMESTAMP) AS TIMESTAMPTZ),
		CAST(d - INTERVAL 1 MICROSECOND AS TIMESTAMPTZ) + INTERVAL 1 MICROSECOND) AS VARCHAR) ELSE CAST(d AS VARCHAR) END, coalesce(t, ''))`,
	dayOfMacro: `(t) AS ` + dayOfT,
	// It makes a time equal to its day, and leaves other types alone.
	midnightMacro: `(t) AS CASE WHEN typeof(t) LIKE 'TIMESTAMP%' THEN cast_to_type(CAST(` + dayOfT + ` AS VARCHAR), coalesce(t, '')) ELSE t END`,
}

// The cast rounds nanoseconds, and so takes a day's last ones for the next day's.
const dayOfT = `CASE WHEN typeof(t) LIKE '%NS' AND t < cast_to_type(CAST(t AS DATE), coalesce(t, ''))
	THEN CAST(t AS DATE) - 1 ELSE CAST(t AS DATE) END`

// DayBoundsSQL returns the first moment of a day and that of the next, in the type of the expression time.
func DayBoundsSQL(day, time string) (start, next string) {
	return fmt.Sprintf("%s(CAST(%s AS DATE), %s)", dayStartMacro, day, time), fmt.Sprintf("%s(CAST(%s AS DATE) + 1, %s)", dayStartMacro, day, time)
}

// DayOfSQL returns the day of a time, in the session's zone.
func DayOfSQL(time string) string { return dayOfMacro + "(" + time + ")" }

// spanDays rewrites the comparisons with marked days, and leaves every line where it is.
func (s *Session) spanDays(ctx context.Context, sql string) (string, error) {
	tokens, err := sqltext.LexDays(sql)
	if err != nil {
		return "", err
	}
	tokens = spanCases(tokens)
	root, err := s.parseTokens(ctx, tokens)
	if err != nil {
		return "", err
	}
	for _, written := range comparisonsIn(root, tokens) {
		if sql := cmp.Or(spanSubquery(written), spanComparison(written)); sql != "" {
			clear(written)
			written[0] = sqltext.Token{Kind: sqltext.OtherString, Text: sql}
		}
	}
	return tokens.String(), nil
}

// parseTokens returns a tree whose places are those in the tokens, whose spaces it makes plain.
func (s *Session) parseTokens(ctx context.Context, tokens sqltext.Span) (any, error) {
	for i, token := range tokens {
		if token.Kind == sqltext.Space { // DuckDB counts places after it has replaced the spaces outside ASCII.
			tokens[i].Text = " " + strings.Repeat("\n", strings.Count(token.Text, "\n"))
		}
	}
	return s.parse(ctx, tokens.String())
}

// spanComparison returns a comparison with both its meanings, or "" if it has no day.
func spanComparison(written sqltext.Span) string {
	c, found := readComparison(written)
	times := c.timeTests()
	if !found || len(times) == 0 {
		return ""
	}
	return fmt.Sprintf("(CASE%s WHEN NOT (%s) THEN %s ELSE %s END)", c.textBranch(), strings.Join(times, " OR "), written, c.spanningSQL())
}

// spanSubquery rewrites `day [NOT] IN (SELECT ...)`, and returns "" for any other comparison.
func spanSubquery(written sqltext.Span) string {
	day, query, _ := written.Cut("IN")
	if day.At(len(day) - 1).Is("NOT") {
		day = day[:len(day)-1]
	}
	if !day.IsDay() || !query.At(0).Is("(") || !query.Inside().At(0).Is("SELECT", "FROM", "WITH") {
		return ""
	}
	after := written.Find("IN") + 1
	return fmt.Sprintf("%s (SELECT %s(t) FROM %s AS times(t))", written[:after], midnightMacro, written[after:])
}

// spanCases rewrites each `CASE x WHEN day` that has only days after WHEN.
func spanCases(tokens sqltext.Span) sqltext.Span {
	lacksDay := func(branch sqltext.Span) bool {
		value, _, _ := branch.Cut("THEN")
		return !value.IsDay()
	}
	for start := len(tokens) - 1; start >= 0; start-- {
		if !tokens[start].Is("CASE") {
			continue
		}
		body := tokens[start+1:][:max(tokens[start:].Find("END")-1, 0)]
		parts := body.Split("WHEN")
		if len(parts) == 1 || len(parts[0]) == 0 || slices.ContainsFunc(parts[1:], lacksDay) {
			continue
		}
		tokens = slices.Insert(tokens, start+1+body.Find("WHEN"), sqltext.Token{Kind: sqltext.Symbol, Text: ")"})
		tokens = slices.Insert(tokens, start+1, sqltext.Token{Kind: sqltext.Word, Text: " " + midnightMacro}, sqltext.Token{Kind: sqltext.Symbol, Text: "("})
	}
	return tokens
}

// comparisonsIn returns the tokens of each comparison in a query's tree, with the inner ones first.
func comparisonsIn(root any, tokens sqltext.Span) (found []sqltext.Span) {
	offsets := make([]int, len(tokens)+1)
	for i, token := range tokens {
		offsets[i+1] = offsets[i] + len(token.Text)
	}
	walk(root, func(node tree) {
		isAny := node.text("subquery_type") == "any"
		if !strings.HasPrefix(node.text("type"), "compare_") && node.text("function_name") != "contains" && !isAny {
			return
		}
		if start, end := extent(node, offsets[len(tokens)]); start < end {
			first, _ := slices.BinarySearch(offsets, start)
			last, _ := slices.BinarySearch(offsets, end)
			found = append(found, balanced(tokens, first, last))
		}
	})
	slices.SortStableFunc(found, func(a, b sqltext.Span) int { return cmp.Compare(len(a), len(b)) })
	return found
}

// extent returns the bytes that a node and those below it cover. A node's own place may leave out its first operand.
func extent(node tree, size int) (start, end int) {
	start = size
	walk(map[string]any(node), func(inner tree) {
		at, placed := inner["query_location"].(float64)
		length, _ := inner["query_location_length"].(float64)
		if placed && length > 0 && at+length <= float64(size) {
			start, end = min(start, int(at)), max(end, int(at+length))
		}
	})
	return start, end
}

// balanced returns tokens[first:end] with the parentheses around its first and last operands, which no node covers.
func balanced(tokens sqltext.Span, first, end int) sqltext.Span {
	open := 0
	for _, token := range tokens[first:end] {
		switch {
		case token.Is("("):
			open++
		case token.Is(")") && open > 0:
			open--
		case token.Is(")"):
			first = max(len(tokens[:first].TrimEnd())-1, 0)
		}
	}
	for ; open > 0 && end < len(tokens); end++ {
		if tokens[end].Is(")") {
			open--
		}
	}
	return tokens[first:end]
}

// comparison is a comparison taken apart into pairs of operands.
type comparison struct {
	pairs   []pair
	joiner  string // AND or OR
	negated bool
	total   bool // it is never NULL, as IS DISTINCT FROM is not
}

type pair struct {
	left, right sqltext.Span
	relation    string // =, <, <=, > or >=
}

func readComparison(tokens sqltext.Span) (c comparison, found bool) {
	at := tokens.Find("=", "==", "<>", "!=", "<", "<=", ">", ">=", "BETWEEN", "IN", "DISTINCT")
	if at < 0 {
		return c, false
	}
	left, operator, right := tokens[:at].Trim(), tokens[at], tokens[at+1:].Trim()
	if left.At(len(left) - 1).Is("NOT") {
		left, c.negated = left[:len(left)-1].Trim(), true
	}
	switch {
	case operator.Is("BETWEEN"):
		least, most, _ := right.Cut("AND")
		c.pairs, c.joiner = []pair{{left, least, ">="}, {left, most, "<="}}, "AND"
	case operator.Is("IN"):
		c.addItems(left, right)
	case operator.Is("=", "==") && right.At(0).Is("ANY", "SOME") && right[1:].Trim().Inside().At(0).Is("["):
		c.addItems(left, right[1:].Trim().Inside())
	case operator.Is("DISTINCT") && len(left) > 0 && len(right) > 0: // left IS [NOT] DISTINCT FROM right
		c.pairs, c.negated, c.total = []pair{{left[:len(left)-1], right[1:], "="}}, !c.negated, true
	case operator.Is("=", "==", "<>", "!="):
		c.pairs, c.negated = []pair{{left, right, "="}}, operator.Is("<>", "!=")
	default:
		c.pairs = []pair{{left, right, operator.Text}}
	}
	return c, !right.At(0).Is("ANY", "SOME", "ALL") || c.joiner != ""
}

// addItems takes the items of a list in brackets of either kind.
func (c *comparison) addItems(left, list sqltext.Span) {
	if !list.At(0).Is("(", "[") || list.Find(")", "]") != len(list)-1 || list.Inside().Find("SELECT", "FROM", "VALUES") >= 0 {
		return
	}
	c.joiner = "OR"
	for _, item := range list.Inside().Split(",") {
		if len(item) > 0 { // DuckDB allows a last comma.
			c.pairs = append(c.pairs, pair{left, item, "="})
		}
	}
}

// withDay returns the pair as `other relation day`, if just one of its operands is a day.
func (p pair) withDay() (other, relation, day string, found bool) {
	switch leftIsDay := p.left.IsDay(); {
	case leftIsDay == p.right.IsDay():
		return "", "", "", false
	case leftIsDay:
		return inOneLine(p.right), strings.NewReplacer("<", ">", ">", "<").Replace(p.relation), inOneLine(p.left), true
	}
	return inOneLine(p.left), p.relation, inOneLine(p.right), true
}

// timeTests returns, for each operand that is compared with a day, the test that it is a time.
func (c comparison) timeTests() (tests []string) {
	for _, p := range c.pairs {
		if other, _, _, found := p.withDay(); found {
			tests = append(tests, "typeof("+other+") LIKE 'TIMESTAMP%'")
		}
	}
	return slices.Compact(tests)
}

// textDay matches an operand that is a day in quotes, and sorts as text does.
var textDay = regexp.MustCompile(`^\(*\s*'(\d{4}[-/]\d\d[-/]\d\d)'[\s)]*$`)

// AsTextEnd returns what a text is compared with by <= or >, where SQL has a value that may be a marked day.
func AsTextEnd(value string) string {
	if tokens, err := sqltext.LexDays(value); err == nil && tokens.IsDay() {
		if end, found := endOfTextDay(inOneLine(tokens.Trim())); found {
			return end
		}
	}
	return value
}

// endOfTextDay relies on the space or T between a time's day and its hour, by which it sorts before the day and a U.
func endOfTextDay(day string) (end string, found bool) {
	if m := textDay.FindStringSubmatch(day); m != nil {
		return "'" + m[1] + "U'", true
	}
	return "", false
}

// textBranch returns the WHEN for times that are kept as text, as Hive tables keep them, or "" if no range ends with a day.
func (c comparison) textBranch() string {
	var terms, tests []string
	for _, p := range c.pairs {
		text, relation, day, _ := p.withDay()
		if end, found := endOfTextDay(day); found && (relation == "<=" || relation == ">") {
			tests = append(tests, "typeof("+text+") = 'VARCHAR'")
			terms = append(terms, fmt.Sprintf("CAST(%s AS VARCHAR) %s %s", text, relation, end))
		} else {
			terms = append(terms, p.writtenSQL())
		}
	}
	if len(tests) == 0 {
		return ""
	}
	return " WHEN " + strings.Join(tests, " AND ") + " THEN " + c.join(terms)
}

func (c comparison) spanningSQL() string {
	var terms, days []string
	for _, p := range c.pairs {
		if c.joiner == "OR" && p.right.IsDay() && !p.left.IsDay() { // A list of days may be long.
			days = append(days, "CAST("+inOneLine(p.right)+" AS DATE)")
		} else {
			terms = append(terms, p.spanningSQL())
		}
	}
	if len(days) > 0 {
		terms = append(terms, DayOfSQL(inOneLine(c.pairs[0].left))+" IN ("+strings.Join(days, ", ")+")")
	}
	return c.join(terms)
}

func (c comparison) join(terms []string) string {
	sql := "(" + strings.Join(terms, " "+c.joiner+" ") + ")"
	if c.total {
		sql = "coalesce(" + sql + ", false)"
	}
	if c.negated {
		return "NOT " + sql
	}
	return sql
}

func (p pair) writtenSQL() string {
	return inOneLine(p.left) + " " + p.relation + " " + inOneLine(p.right)
}

func (p pair) spanningSQL() string {
	time, relation, day, found := p.withDay()
	if !found {
		return p.writtenSQL()
	}
	start, next := DayBoundsSQL(day, time)
	switch relation {
	case "<", ">=":
		return time + " " + relation + " " + start
	case "<=":
		return time + " < " + next
	case ">":
		return time + " >= " + next
	}
	return fmt.Sprintf("(%s >= %s AND %[1]s < %[3]s)", time, start, next)
}

// inOneLine returns an operand in parentheses, as a copy that moves no later line.
func inOneLine(operand sqltext.Span) string {
	tokens, _ := sqltext.Lex(operand.String()) // It has been lexed before, but may hold a comparison that is rewritten.
	for i, token := range tokens {
		if token.Blank() {
			tokens[i].Text = " "
		}
	}
	return "(" + sqltext.Span(tokens).String() + ")"
}
