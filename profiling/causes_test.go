package profiling_test

import (
	"fmt"
	"strings"
	"testing"
)

func (p *testProject) wantOneError(err error, part string) {
	p.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") || len(err.Error()) > 400 || !strings.Contains(err.Error(), part) {
		p.Errorf("got the error %.600v, want one short line with %q", err, part)
	}
}

func TestALongChainOfAudiencesIsOneFault(t *testing.T) {
	for _, c := range []struct {
		length    int
		end, want string
	}{
		{100, "t", ""},
		{101, "t", "audiences.a0: audiences use each other more than 100 levels deep"},
		{5000, "t", "audiences.a4899: audiences use each other more than 100 levels deep"},
		{5000, "a0", "in a cycle: a0 -> a1 -> "},
		{5000, "misspelled", `audiences.a4999: unknown tag or audience "misspelled"`},
	} {
		t.Run(fmt.Sprint(c.length, c.end), func(t *testing.T) {
			var audiences strings.Builder
			for i := range c.length - 1 {
				fmt.Fprintf(&audiences, "  a%d: a%d\n", i, i+1)
			}
			p := newShop(t, fmt.Sprintf("tags: {t: {template: bought}}\naudiences:\n%s  a%d: %s", &audiences, c.length-1, c.end))
			if c.want == "" {
				p.want(p.run(), "a0", "1 2 3 4")
				return
			}
			_, err := p.check()
			p.wantOneError(err, c.want)
		})
	}
}

func TestASourceWithOnlyAHeaderIsOneFault(t *testing.T) {
	t.Parallel()
	const cause = "source orders has a header and no rows"
	p := newProject(t, files{
		"orders.csv":      "id,day,amount\n",
		"templates/a.sql": "SELECT id AS xxid FROM orders WHERE amount + 1 > 5",
		"templates/b.sql": "SELECT id AS xxid FROM orders WHERE day <= ${stat_date}",
		"winnow.yaml":     "sources: {orders: {path: orders.csv}}\ntags: {a: {template: a}, b: {template: b}}",
	})
	for _, options := range []string{"", ", clean: {amount: amount * 100}"} {
		p.edit("winnow.yaml", ".csv}", ".csv"+options+"}")
		_, err := p.check()
		p.wantOneError(err, cause)
		p.runFails(cause)
	}
	p.edit("winnow.yaml", "clean:", "columns: {day: date, amount: double}, clean:")
	p.want(p.run(), "a | b", "")

	p.edit("winnow.yaml", "day: date, ", "")
	p.write("orders.csv", "id,day,amount\n1,,5\n")
	p.runFails("orders.day is text because no row has a value in it")
}

func TestATagDependsOnTheSourceThatItsParameterNames(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"a.csv": "id\n1\n", "b.csv": "id\n2\n",
		"templates/all.sql": "SELECT id AS xxid FROM ${source}",
		"templates/b.sql":   "SELECT id AS xxid FROM b",
		"winnow.yaml": "sources: {a: {path: a.csv}, b: {path: b.csv}}\n" +
			"tags: {in_a: {template: all, params: {source: a}}, in_b: {template: all, params: {source: b}}, plain: {template: b}}",
	})
	p.want(p.run(), "in_b", "2")
	p.write("b.csv", "id\n3\n")
	p.want(p.run(), "in_b", "3")
}
