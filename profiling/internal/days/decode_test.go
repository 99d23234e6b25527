package days

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const eventsSQL = `SELECT ['', NULL, (r %% 50)::VARCHAR, '0' || r %% 9, '-' || r %% 7, 'u' || r %% 900, 'visitor-from-far-away-' || r %% 60][1 + (r // 1000 %% 7)::INT] AS u,
		nullif((r %% 3000)::BIGINT - 200, 9) * 1000003 AS big, ['a', 'b', 'c', 'O''x', 'É', '', NULL][1 + (r // 7000 %% 7)::INT] AS kind,
		nullif((r // 50000 %% 12)::SMALLINT - 5, 6)::SMALLINT AS n, nullif((r // 700000 %% 82)::INT - 40, 41) / 8 AS x, 'note ' || r %% 1500 AS note,
		(nullif(r // 90000000 %% 700, 0) / 100 - 2)::DECIMAL(9, 2) AS price, TIMESTAMP '2024-03-08' + to_seconds(i * 19) AS clock,
		clock AT TIME ZONE 'UTC' AS ts, CASE WHEN r %% 99 > 0 THEN DATE '1969-12-30' + (i // 3000)::INT END AS day, clock - INTERVAL 19791 DAY AS old
	FROM (SELECT i, hash(i) AS r FROM range(%d, %d) AS t(i))`

// newSource writes three days in folders, or in one file, and returns a chore that reads them all.
func newSource(t *testing.T, options string, daily bool) (Chore, map[string]*source.Source) {
	const rowsADay = 4500
	dir, db := t.TempDir(), must(duckdb.Open(map[string]string{"threads": "1"}))
	defer db.Close()
	for day := range 3 {
		first, end := day*rowsADay, (day+1)*rowsADay
		if !daily {
			first, end, day = 0, 3*rowsADay, 1
		}
		folder := filepath.Join(dir, "e", fmt.Sprintf("dt=2024-03-%02d", 8+day))
		sql := fmt.Sprintf("COPY (%s) TO '%s/rows.parquet' (ROW_GROUP_SIZE 2048, %s)", fmt.Sprintf(eventsSQL, first, end), folder, options)
		if err := errors.Join(os.MkdirAll(folder, 0o755), db.Exec(t.Context(), sql)); err != nil {
			t.Fatal(err)
		}
	}
	project := must(config.Parse(dir, []byte("sources: {e: {path: e}}")))
	e := must(source.Resolve(t.Context(), project, "e", must(source.List(t.Context(), project, "e")), progress.Discard{}))
	chore := Chore{Parts: e.Parts(), Folder: t.TempDir(), Allowance: Allowance{Memory: 1 << 30}}
	chore.Limits.Threads = 2
	return chore, map[string]*source.Source{"e": e}
}

// rowsOf spells the rows of some layers, with the value of each column that is kept for them.
func rowsOf(t *testing.T, table *Table, layers ...Layer) (rows []string) {
	r := must(Open(t.Context(), table, layers))
	defer r.Close()
	var bucket Bucket
	for number := range table.Buckets {
		if err := r.Read(t.Context(), number, &bucket); err != nil {
			t.Fatal(err)
		}
		for _, block := range bucket.Blocks {
			var columns [][]int64
			for i := range block.Segment.Columns {
				columns = append(columns, make([]int64, len(block.IDs)))
				block.Decode(i, columns[i])
			}
			for row, id := range block.IDs {
				cells := []any{id, columns[len(table.Columns)][row]}
				if id >= FirstID {
					cells[0] = "id " + bucket.ID(id).String()
				}
				for i, column := range table.Columns {
					switch value := columns[i][row]; {
					case slices.ContainsFunc(table.guards(column), func(guard int) bool { return columns[guard][row] != 1 }):
					case column.Text && value != Null:
						cells = append(cells, "'"+r.Texts(i)[value])
					default:
						cells = append(cells, value)
					}
				}
				rows = append(rows, fmt.Sprintln(cells...))
			}
		}
	}
	slices.Sort(rows)
	return rows
}

func plainTables() map[string]*Table {
	const buys, dear = "kind = 'b'", "price > 1.5"
	newTable := func(id string, filters []Filter, columns ...Column) *Table {
		return &Table{Origin{Source: "e", From: "e AS t", ID: id, Timezone: "America/New_York", Buckets: 3}, columns, filters}
	}
	texts, numbers, day, clockDay := "CAST((t.u) AS VARCHAR)", "CAST((big) AS BIGINT)", Column{SQL: "(dt)"}, Column{SQL: "(clock::DATE)"}
	return map[string]*Table{
		"columns": newTable(texts, []Filter{{}}, Column{SQL: "(kind)", Text: true}, Column{SQL: "note", Text: true}, Column{SQL: "n"}, Column{SQL: "x"},
			Column{SQL: "price"}, Column{SQL: "CAST((clock) AS TIMESTAMP)"}, Column{SQL: "CAST(ts AS TIMESTAMPTZ)"}, Column{SQL: "day"}, Column{SQL: "old"}, day),
		"formulas": newTable(numbers, []Filter{{}}, Truth(buys), Truth("kind IS NULL"), Truth(dear), Truth("n % 2 = -1"), Column{SQL: "lower(kind)", Text: true},
			Column{SQL: "year(day)"}, Column{SQL: "hour(ts)"}, Column{SQL: "CAST(ts AS DATE)"}, clockDay, Column{SQL: "old::DATE"}, Column{SQL: "dt::VARCHAR", Text: true}),
		"guarded": newTable(texts, []Filter{{Floor: &Floor{Column: day, Least: 19791, SQL: "dt >= DATE '2024-03-09'"}}},
			Truth(buys), Column{SQL: "price"}.OnlyIf([]string{buys}), day, Column{SQL: "n"}),
		"filtered": newTable(numbers, []Filter{{Conditions: []string{buys, dear}}, {Floor: &Floor{Column: clockDay, Least: 19792, SQL: "clock >= DATE '2024-03-10'"}}},
			Truth(buys), Truth(dear), clockDay, Column{SQL: "note", Text: true}),
	}
}

func TestDecodingAndAbsorbingGiveTheRowsOfDuckDB(t *testing.T) {
	for i, options := range []string{"COMPRESSION snappy", "COMPRESSION zstd, DICTIONARY_SIZE_LIMIT 0", "COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 5000"} {
		chore, sources := newSource(t, options+", PARQUET_VERSION V1", i != 1)
		for name, table := range plainTables() {
			want := rowsOf(t, table, must(chore.write(t.Context(), table, sources, chore.query)))
			decoded, err := chore.write(t.Context(), table, sources, chore.decode)
			if err != nil {
				t.Fatalf("%s, %s: %v", options, name, err)
			}
			again := Chore{Absorb: []Layer{decoded}, Folder: chore.Folder, Allowance: chore.Allowance}
			for way, layer := range map[string]Layer{"decoded": decoded, "absorbed": must(again.build(t.Context(), table, nil))} {
				if got := rowsOf(t, table, layer); !slices.Equal(got, want) || len(want) < 1000 {
					t.Errorf("%s, %s: the %d %s rows are not DuckDB's %d", options, name, len(got), way, len(want))
				}
			}
		}
	}
}

func TestWhatIsNotPlainIsLeftToDuckDB(t *testing.T) {
	chore, sources := newSource(t, "COMPRESSION snappy", true)
	for _, sql := range []string{"n * price", "x * 2", "note[6:]::INT + kind::INT", "CASE WHEN kind = 'a' THEN 1 ELSE n END"} {
		table := plainTables()["filtered"]
		table.Columns = append(table.Columns, Column{SQL: sql})
		if _, err := chore.write(t.Context(), table, sources, chore.decode); !errors.Is(err, errNotPlain) {
			t.Errorf("%s: %v", sql, err)
		}
		if _, err := chore.Run(t.Context(), table, sources); (err != nil) != strings.Contains(sql, "kind::INT") {
			t.Errorf("%s, by DuckDB: %v", sql, err)
		}
	}
}

func TestFootersCountTheDaysThatSQLDoes(t *testing.T) {
	for _, daily := range []bool{true, false} {
		_, sources := newSource(t, "COMPRESSION snappy", daily)
		session := must(source.Open(t.Context(), "UTC", Allowance{}.Limits, sources))
		expected := source.Expectation{Source: "e", Day: time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC), Columns: []string{"dt", "clock", "ts", "day", "other"}}
		want, got := must(session.CountDays(t.Context(), expected, nil)), must(sources["e"].CountStoredDays(t.Context(), "UTC", expected, nil))
		if err := session.Close(); err != nil || len(want) != 4 || !maps.EqualFunc(got, want, maps.Equal) {
			t.Errorf("the footers give %v, and SQL %v: %v", got, want, err)
		}
	}
}
