package sqltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/sqltext"
)

func ExampleSpan_Cut() {
	tokens, _ := sqltext.Lex("SELECT 'FROM', (SELECT 1 FROM a) /* FROM */ FROM b")
	_, after, _ := sqltext.Span(tokens).Cut("from")
	fmt.Println(after[0].Text)
	// Output: b
}

var lexed = map[string]string{
	`'it''s'"a""b"`:         `'it''s' "a""b"`,
	`E'\'' '\'`:             `E'\'' '\'`,
	"$a$ ' $$ $a$x$1":       "$a$ ' $$ $a$ x$1",
	"a/* /* ' */ */b--'\nc": "a b c",
	"x${y:yyyy}::int<=>z":   "x ${y:yyyy} :: int <=> z",
}

func TestLex(t *testing.T) {
	for sql, want := range lexed {
		tokens, err := sqltext.Lex(sql)
		var got []string
		for _, token := range sqltext.Span(tokens).Compact() {
			got = append(got, token.Text)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %q (%v), want %s", sql, got, err, want)
		}
	}
	for _, opening := range []string{"'", `"`, "/* /* */", "${", "$$", `E'\'`} {
		if _, err := sqltext.Lex("a\n" + opening); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%s gives %v, want a fault on line 2", opening, err)
		}
	}
}

func FuzzLex(f *testing.F) {
	for sql := range lexed {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, quoted := range []string{duckdb.Quote(text), duckdb.QuoteName(text)} {
			if tokens, err := sqltext.Lex(quoted); err != nil || len(tokens) != 1 {
				t.Errorf("%s is %d tokens (%v)", quoted, len(tokens), err)
			}
		}
		tokens, err := sqltext.Lex(text)
		var joined strings.Builder
		for _, token := range tokens {
			joined.WriteString(token.Text)
		}
		if err == nil && joined.String() != text {
			t.Errorf("the tokens of %q add up to %q", text, joined.String())
		}
	})
}
