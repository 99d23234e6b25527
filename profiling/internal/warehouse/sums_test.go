package warehouse

import (
	"strings"
	"testing"
)

func TestSumsOfFloatsAreExactAndOthersAsTheyWere(t *testing.T) {
	t.Parallel()
	s, err := Open(t.Context(), "", Limits{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	// Added in order, the terms of each group come to 0.
	const rows = " FROM (SELECT i % 3 AS g, i AS n, [1e100, 1, 1e40, -1e100, -1e40][i // 3 % 5 + 1]::DOUBLE AS x FROM range(300000) AS t(i))"
	for sql, want := range map[string]string{
		"SELECT sum(x), avg(x), sum(x) FILTER (WHERE g = 1), sum(x) FILTER (g > 5), mean(x) FILTER (g = 0)" + rows:   "60000.0 0.2 20000.0 NULL 0.2",
		"SELECT g, SUM (\nx -- terms\n) + 1" + rows + " GROUP BY ALL HAVING sum(x) > 0 ORDER BY sum(x), g DESC":      "2 20001.0",
		"SELECT sum(sum(x)) OVER (), typeof(sum(n)), sum(n / 2), sum(0.25), avg(n), sum(n > 0)" + rows:               "60000.0 HUGEINT 22499925000.0 75000.00 149999.5 299999",
		"SELECT sum(s), count(*) FROM (SELECT sum(x) AS s" + rows + " GROUP BY n // 15)":                             "60000.0 20000",
		"SELECT avg(d), sum(f), avg(i) FROM (SELECT DATE '2024-03-01' AS d, 'inf'::FLOAT AS f, INTERVAL 1 DAY AS i)": "2024-03-01 00:00:00 inf 1 day",
		`WITH sum(x) AS (SELECT 1.5::DOUBLE) SELECT avg(x) FROM sum AS avg(x)`:                                       "1.5",
		`SELECT "sum(x)" FROM (SELECT sum(x) FROM (SELECT 2::DOUBLE AS x))`:                                          "2.0",
	} {
		preview, err := s.Preview(t.Context(), sql, 1)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		var cells []string
		for _, cell := range preview.Rows[0] {
			if cell == nil {
				cell = new("NULL")
			}
			cells = append(cells, *cell)
		}
		if got := strings.Join(cells, " "); got != want {
			t.Errorf("%s gives %s, want %s", sql, got, want)
		}
	}
}
