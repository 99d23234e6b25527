package export_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
	"github.com/winnow-project/winnow/profiling/export"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func members(expression string) *runs.Members {
	ctx := context.Background()
	run := must(must(runs.OpenStore(ctx, "../runs/testdata/format1")).Open(ctx, ""))
	return must(run.Evaluate(ctx, must(expr.Parse(expression))))
}

func ExampleWrite() {
	result, _ := export.Write(context.Background(), os.Stdout, members("buyers"), export.Options{Columns: []string{"country", "basket"}})
	fmt.Printf("%+v\n", result)
	// Output:
	// xxid,country,basket
	// 7,France,"[""cup"",""tea""]"
	// '+8613800000000,China,'=1+1
	// 007,,-5
	// {Rows:3 Escaped:2}
}

func write(t *testing.T, expression string, options export.Options) []byte {
	var out bytes.Buffer
	if _, err := export.Write(t.Context(), &out, members(expression), options); err != nil {
		return []byte(err.Error())
	}
	return out.Bytes()
}

func TestMachineFormatsChangeNothing(t *testing.T) {
	for format, want := range map[string]string{
		"csv-raw": "xxid,basket\n" + `7,"[""cup"",""tea""]"` + "\n+8613800000000,=1+1\n007,-5\n",
		"jsonl":   `{"xxid":"7","basket":["cup","tea"]}` + "\n" + `{"xxid":"+8613800000000","basket":"=1+1"}` + "\n" + `{"xxid":"007","basket":"-5"}` + "\n",
	} {
		if got := write(t, "buyers", export.Options{Format: format, Columns: []string{"basket"}}); string(got) != want {
			t.Errorf("%s is\n%s", format, got)
		}
	}
}

func TestParquet(t *testing.T) {
	db, file := must(plainsql.Open(nil)), filepath.Join(t.TempDir(), "out.parquet")
	defer db.Close()
	for expression, want := range map[string]string{
		"buyers": `[{"xxid":"7","country":"France","basket":["cup","tea"]},` +
			`{"xxid":"+8613800000000","country":"China","basket":["=1+1"]},{"xxid":"007","country":null,"basket":["-5"]}]`,
		"buyers - basket": "[]",
	} {
		var got string
		err := os.WriteFile(file, write(t, expression, export.Options{Format: "parquet", Columns: []string{"country", "basket"}}), 0o644)
		if err == nil {
			err = db.QueryRow("SELECT to_json(coalesce(list(r), []))::VARCHAR FROM read_parquet(?) r", file).Scan(&got)
		}
		if err != nil || got != want {
			t.Errorf("%s is %s (%v)", expression, got, err)
		}
	}
}

func TestRoaring(t *testing.T) {
	narrow, wide := roaring.New(), roaring64.New()
	must(narrow.ReadFrom(bytes.NewReader(write(t, "country[France]", export.Options{Format: "roaring"}))))
	must(wide.ReadFrom(bytes.NewReader(write(t, "country[France]", export.Options{Format: "roaring64"}))))
	if got := fmt.Sprint(narrow, wide); got != "{1,7} {1,7}" {
		t.Errorf("the bitmaps are %s", got)
	}
	if got := write(t, "buyers", export.Options{Format: "roaring"}); !bytes.Contains(got, []byte(`"+8613800000000" is not a plain number`)) {
		t.Errorf("text ids give %q", got)
	}
}

func TestSplitIsStableAndFair(t *testing.T) {
	// printf spring:17850 | sha256sum starts with ac4d6e1e5c5b3aff, which is 2495 modulo 10,000.
	for percent, want := range map[float64]string{24.95: export.Treatment, 24.96: export.Holdout} {
		if got := must(export.NewHoldout(percent, "spring")).Arm("17850"); got != want {
			t.Errorf("at %g%%, 17850 is in %s", percent, got)
		}
	}
	spring, autumn, cells := must(export.NewSplit("a=50,b=50", "spring")), must(export.NewSplit("x=20%, y=80%", "autumn")), map[string]int{}
	for id := range 20_000 {
		cells[spring.Arm(fmt.Sprint(id))+autumn.Arm(fmt.Sprint(id))]++
	}
	for cell, want := range map[string]int{"ax": 2000, "bx": 2000, "ay": 8000, "by": 8000} {
		if off := cells[cell] - want; off < -250 || off > 250 { // over three standard deviations
			t.Errorf("%s has %d ids, want about %d", cell, cells[cell], want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, arms := range []string{"a=50,b=50", "a=100", "a=50,a=50", "a=NaN", "a=33.33,b=66.67,c=0", "a=60,b=50"} {
		f.Add(arms, "7")
	}
	f.Fuzz(func(t *testing.T, arms, id string) {
		if split, err := export.NewSplit(arms, "salt"); err == nil {
			if arm := split.Arm(id); arm == "" || !strings.Contains(arms, arm) {
				t.Errorf("%q puts %q in the arm %q", arms, id, arm)
			}
		}
	})
}
