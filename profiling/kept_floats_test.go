package profiling_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/profiling"
)

func TestFloatsAtTheirEdgesAreTheSameInKeptDaysAndSQL(t *testing.T) {
	t.Parallel()
	const totals = " AS p FROM e WHERE u > ${v} GROUP BY u"
	for _, c := range []struct{ template, value, first, second, want string }{
		// A float among the values has the operand compared as a float too.
		{"SELECT u AS xxid FROM e WHERE x::BIGINT = ${v}::DOUBLE", "9007199254740992", "9007199254740992", "9007199254740993", "1 2"},
		{"SELECT u AS xxid FROM e WHERE x::INTEGER <= ${v}::FLOAT", "16777216", "16777216", "16777217", "1 2"},
		{"SELECT u AS xxid FROM e WHERE x::FLOAT BETWEEN 0e0 AND ${v}", "0.1", "0.05", "0.1", "1"},
		{"SELECT u AS xxid, sum(-x::DOUBLE)" + totals, "0", "nan", "inf\n2,-inf", "1=nan 2=nan"},
		{"SELECT u AS xxid, avg(x::DOUBLE)" + totals, "0", "1", "-5e-324\n2,0\n2,0", "1=1.0 2=-0.0"},
		{"SELECT u AS xxid, sum(x::DOUBLE)" + totals, "0", "1e308\n1,1e308", "1e308\n2,1e308\n2,-1e308", "1=inf 2=1e+308"},
	} {
		p := newDays(t, c.template, "{a: {template: t, params: {v: "+c.value+"}}}", "u,x\n1,"+c.first+"\n", "u,x\n2,"+c.second+"\n")
		p.edit("winnow.yaml", "date: none", "date: none, columns: {x: text}")
		var values []string
		if strings.HasSuffix(c.template, totals) {
			values = []string{"a"}
		}
		for _, unmerged := range []bool{false, true} {
			members := p.members(p.runWith(profiling.Options{Force: true, Unmerged: unmerged}), "a", values...)
			if slices.Sort(members); strings.Join(members, " ") != c.want {
				t.Errorf("%s, unmerged %t, gives %v, want %s", c.template, unmerged, members, c.want)
			}
		}
	}
}
