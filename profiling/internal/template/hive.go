package template

import (
	"errors"
	"regexp"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/sqltext"
)

// HiveNote points at SQL that DuckDB reads differently from Hive, or not at all.
type HiveNote struct {
	Line     int
	Advice   string
	Rejected bool // DuckDB refuses it, rather than giving another answer
}

// site is a position in a template's tokens, which have no blanks.
type site struct {
	tokens sqltext.Span
	at     int
}

func (s site) token(offset int) sqltext.Token { return s.tokens.At(s.at + offset) }

// arguments returns the arguments of a call to one of the functions here, or nil.
func (s site) arguments(functions ...string) []sqltext.Span {
	if !s.token(0).Is(functions...) || !s.token(1).Is("(") {
		return nil
	}
	return s.tokens[s.at+1:].Inside().Split(",")
}

func calls(count int, functions ...string) func(site) bool {
	return func(s site) bool {
		found := len(s.arguments(functions...))
		return found > 0 && (count == 0 || count == found)
	}
}

func keyword(texts ...string) func(site) bool {
	return func(s site) bool { return s.token(0).Is(texts...) }
}

var (
	digits       = regexp.MustCompile(`^\d+$`)
	integerTypes = []string{"INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT"}
)

var hiveRules = []struct {
	rejected bool
	matches  func(site) bool
	advice   string
}{
	{true, func(s site) bool { return s.token(0).Is("LATERAL") && s.token(1).Is("VIEW") },
		"for Hive's `LATERAL VIEW explode(xs) t AS x`, write `, unnest(xs) AS t(x)`"},
	{true, func(s site) bool { return s.token(0).Is("RLIKE", "REGEXP") && !s.token(1).Is(",", ")") },
		"for Hive's `s RLIKE pattern`, write `regexp_matches(s, pattern)`"},
	{true, func(s site) bool { return len(s.arguments("count")) > 1 && s.token(2).Is("DISTINCT") },
		"for Hive's `count(DISTINCT a, b)`, write `count(DISTINCT (a, b)) FILTER (a IS NOT NULL AND b IS NOT NULL)`"},
	{true, keyword("<=>"), "for Hive's `a <=> b`, write `a IS NOT DISTINCT FROM b`"},

	{false, func(s site) bool {
		before := s.token(-1)
		indexed := before.Is(")", "]") || before.Kind == sqltext.QuotedName ||
			before.Kind == sqltext.Word && !before.Is("IN", "ARRAY", "SELECT")
		return indexed && s.token(0).Is("[") && digits.MatchString(s.token(1).Text) && s.token(2).Is("]")
	}, "lists count from 1 here and from 0 in Hive: for Hive's `xs[0]`, write `xs[1]`"},
	{false, func(s site) bool { return s.token(-1).Is("AS") && s.token(0).Is(integerTypes...) && s.token(1).Is(")") },
		"CAST(3.5 AS INT) rounds to 4, where Hive cuts to 3: to cut, write `CAST(trunc(x) AS INT)`"},
	{false, func(s site) bool { return strings.HasPrefix(s.token(0).Text, "`") },
		"`backticks` around a name work here too, though the usual spelling is \"double quotes\""},
	{false, calls(0, "concat"), "concat skips NULL, where Hive returns NULL: for that, write `a || b`"},
	{false, calls(0, "greatest", "least"),
		"greatest and least skip NULL, where Hive returns NULL: for that, write `CASE WHEN a IS NOT NULL AND b IS NOT NULL THEN greatest(a, b) END`"},
	{false, calls(3, "regexp_replace"), "regexp_replace changes the first match, where Hive changes all: add 'g' as a fourth argument"},
	{false, calls(2, "regexp_extract"), "regexp_extract returns the whole match, where Hive returns group 1: add 1 as a third argument"},
	{false, calls(2, "split"), "split cuts at plain text, where Hive cuts at a regular expression: for that, write `regexp_split_to_array(s, pattern)`"},
	{false, func(s site) bool { return s.token(0).Kind == sqltext.String && strings.Contains(s.token(0).Text, `\\`) },
		`a backslash in quotes is an ordinary character: for Hive's '\\d', write '\d'`},
	{false, func(s site) bool {
		compared := s.token(-1).Is("=", "==", "<>", "!=", "LIKE") || s.token(-1).Is("(") && s.token(-2).Is("IN")
		return compared && strings.HasPrefix(s.token(0).Text, `"`) && !s.token(1).Is(".")
	}, `"double quotes" name a column: for text, write 'single quotes'`},
	{false, func(s site) bool {
		divisor := s.token(1)
		return s.token(0).Is("/", "%") && !divisor.Is("nullif", "/") && (divisor.Is("0") || !digits.MatchString(divisor.Text))
	}, "division by zero gives infinity or an error, where Hive gives NULL: for that, write `a / nullif(b, 0)`"},
	{false, keyword("^"), "^ is a power here and exclusive or in Hive: for that, write `xor(a, b)`"},
	{false, func(s site) bool {
		return calls(1, "dayofweek")(s) || s.token(0).Is("dayofweek", "dow") && s.token(1).Is("FROM")
	}, "Sunday is day 0 here and day 1 in Hive: for Hive's numbers, write `dayofweek(d) + 1`"},
	{false, ordersNullsLast, "in ascending order NULL comes last here and first in Hive: say `NULLS FIRST` or `NULLS LAST`"},
	{false, calls(2, "date_add"), "date_add keeps its argument's type, where Hive returns a date: for that, write `CAST(d AS DATE) + n`"},
	{false, func(s site) bool {
		arguments := s.arguments("substr", "substring")
		return len(arguments) == 3 && len(arguments[1]) == 1 && arguments[1][0].Is("0")
	}, "substr(s, 0, 3) gives two characters, where Hive gives three: start at 1"},
	{false, func(s site) bool {
		return s.token(0).Is("LIKE", "ILIKE") && strings.Contains(s.token(1).Text, `\`) && !s.token(2).Is("ESCAPE")
	}, `LIKE has no escape character unless one is named: write LIKE 'a\_b' ESCAPE '\'`},
}

// ordersNullsLast looks at the first key of an ORDER BY, which decides who makes a top N.
func ordersNullsLast(s site) bool {
	if !s.token(0).Is("ORDER") || !s.token(1).Is("BY") {
		return false
	}
	key := s.tokens[s.at+2:]
	for _, end := range []string{",", "LIMIT"} {
		key, _, _ = key.Cut(end)
	}
	return key.Find("DESC", "NULLS") < 0
}

// HiveNotes lists the constructs that someone porting the template from Hive
// must look at, each once for a line.
func (t *Template) HiveNotes() []HiveNote {
	var notes []HiveNote
	seen := map[HiveNote]bool{}
	tokens := t.Tokens.Compact()
	for at, token := range tokens {
		for _, rule := range hiveRules {
			if !rule.matches(site{tokens, at}) {
				continue
			}
			if note := (HiveNote{token.Line, rule.advice, rule.rejected}); !seen[note] {
				seen[note] = true
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Explain names the template's file in an error about its SQL, and adds the
// rewrite of any Hive syntax in it that DuckDB refuses.
func (t *Template) Explain(err error) error {
	if _, aboutSQL := errors.AsType[*sqltext.Error](err); !aboutSQL {
		return err
	}
	all := []error{t.locate(err)}
	for _, note := range t.HiveNotes() {
		if note.Rejected {
			all = append(all, t.errorf(note.Line, "%s", note.Advice))
		}
	}
	return errors.Join(all...)
}
