package profiling_test

import (
	"fmt"
	"testing"
)

func TestCheckNamesAValueThatItsPlaceCannotTake(t *testing.T) {
	p := newShop(t, "tags:\n  t: {template: t, params: {v: VALUE}}")
	written := "VALUE"
	for _, c := range []struct{ condition, bad, want, good string }{
		{"day BETWEEN ${v} AND ${stat_date}", "90 days", `${v}: "90 days" is not a date; write YYYY-MM-DD`, "stat_date - 90d"},
		{"day = ${v}", "20240310", `"20240310" is not a date`, `"2024-03-10"`},
		{"true GROUP BY ALL HAVING sum(amount) >= ${v}", `"1,000"`, `"1,000" is not a number`, `"1000"`},
		{"amount >= ${v}", "1,000", `${v}: "1,000" is not a number`, "1e30"},
		{"amount IN (${v})", "[10, ten]", `"ten" is not a number`, "[10, 2.5]"},
		{"'${v}' < day::TIMESTAMP", "noon", `"noon" is not a date or a time`, "2024-03-10 12:00:00"},
		{"day >= DATE '${v}'", "10/03/24 am", "is not a date", "2024-03-10"},
		{"day > ${stat_date} - INTERVAL '${v} days'", "many", `"many days" is not a length of time`, "90"},
		{"day > ${stat_date} - INTERVAL ${v} DAY", "90 days", `"90 days" is not a number`, "90"},
		{"item IN (${v})", "[85123, 7]", `"85123" is not text, and it is compared with text that is not all numbers; put it in quotes`, `["85123", 7]`},
		{"(amount > 5) = ${v}", "maybe", "write true or false", "yes"},
		{"${v} = 'any' OR amount = ${v}", "all", `"all" is not a number`, "any"},
	} {
		p.write("templates/t.sql", "SELECT user_id AS xxid FROM orders\nWHERE "+c.condition)
		p.edit("winnow.yaml", "v: "+written, "v: "+c.bad)
		_, err := p.check()
		p.wantError(err, "tags.t: templates/t.sql", c.want)
		p.edit("winnow.yaml", "v: "+c.bad, "v: "+c.good)
		if _, err := p.check(); err != nil {
			t.Errorf("%s with %s: %v", c.condition, c.good, err)
		}
		p.run()
		written = c.good
	}
}

func TestCheckLetsANumberBeComparedWithTextThatIsAllNumbers(t *testing.T) {
	p := newShop(t, "tags: {t: {template: t, params: {v: 80}}}")
	p.write("templates/t.sql", "SELECT user_id AS xxid FROM orders WHERE amount::VARCHAR = ${v}")
	if _, err := p.check(); err != nil {
		t.Error(err)
	}
	p.want(p.run(), "t", "3")
}

func TestCheckNamesADayInTheWrongFormOnce(t *testing.T) {
	p := newShop(t, "tags: {a: {template: t}, b: {template: t}}")
	for condition, want := range map[string]string{
		"amount = '${stat_date_s}'":       "is not a number; for a day as its eight digits, write ${stat_date_s:yyyyMMdd}",
		"day = '${stat_date_s:yyyyMMdd}'": "is not a date; give it another format or none",
	} {
		p.write("templates/t.sql", "SELECT user_id AS xxid FROM orders WHERE "+condition)
		_, err := p.check()
		p.wantOneError(err, want)
	}
}

func TestCheckLooksAtTheValuesOfEveryTag(t *testing.T) {
	tags := "tags:\n"
	for i := range 30 {
		tags += fmt.Sprintf("  a%d: {template: basket, params: {least: '%[1]d'}}\n  b%[1]d: {template: matches, params: {pattern: 'x{%[1]d}'}}\n", i)
	}
	p := newShop(t, tags+"  x: {template: basket, params: {least: $5}}\n  y: {template: basket, params: {least: 1 000}}\n"+
		"  z: {template: matches, params: {pattern: '(x'}}")
	p.write("templates/matches.sql", "SELECT id AS xxid FROM users WHERE regexp_matches(name, ${pattern})")
	_, err := p.check()
	p.wantError(err, `tags.x: templates/basket.sql:1: ${least}: "$5" is not a number`, `tags.y: templates/basket.sql:1: ${least}: "1 000"`, "tags.z: ")
}
