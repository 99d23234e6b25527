package merge

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/schema/config"
)

// That merged queries give the right members is tested against plain SQL in package profiling.

// tagsOf binds a template once for each value, which all its parameters take.
func tagsOf(text string, values ...string) (tags []*template.Bound) {
	t, err := template.Parse("t.sql", text)
	for i := 0; i < len(values) && err == nil; i++ {
		params := map[string]config.Param{}
		for _, p := range t.Params {
			params[p.Name] = config.Param{Text: values[i]}
		}
		var tag *template.Bound
		if tag, err = t.Bind(fmt.Sprint("tag", i), time.Time{}, params); err == nil {
			tags = append(tags, tag)
		}
	}
	return tags
}

func ExamplePlan() {
	batches := Plan(tagsOf("SELECT id AS xxid FROM orders WHERE paid AND ${least} <= amount", "10", "100", "1000"))
	scan := batches[0].Scan
	fmt.Println(len(batches), scan.Where, scan.Conditions[0].Operand, scan.Conditions[0].Relation, scan.Conditions[0].Values)
	// Output: 1 [paid] amount >= [[ 10 ] [ 100 ] [ 1000 ]]
}

var mergeable = map[string]bool{
	"SELECT u AS xxid, ${tag} AS tag FROM e WHERE a BETWEEN ${x} AND ${y} AND b IN (${z})": true,
	"SELECT u AS xxid FROM e WHERE a = ${x} GROUP BY u HAVING sum(b) > ${y} ORDER BY 1":    true,
	"SELECT u AS xxid FROM e WHERE regexp_matches(a, ${x}) OR b":                           true,
	"SELECT u AS xxid FROM e WHERE a > ${x} GROUP BY u HAVING sum(b) > 1":                  false,
	"SELECT u AS xxid FROM e WHERE a = ${x} ORDER BY b LIMIT 100":                          false,
	"SELECT u AS xxid, rank() OVER () AS p FROM e WHERE a = ${x}":                          false,
	"SELECT u AS xxid FROM e WHERE a = ${x} EXCEPT FROM f":                                 false,
	"SELECT u AS xxid FROM e LEFT JOIN f ON a = ${x}":                                      false,
}

func TestWhatIsMerged(t *testing.T) {
	for text, want := range mergeable {
		if got := len(Plan(tagsOf(text, "1", "2"))) == 1; got != want {
			t.Errorf("%s: merged is %t", text, got)
		}
	}
}

func FuzzPlan(f *testing.F) {
	for text := range mergeable {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tags := tagsOf(text, "1", "2", "1")
		if len(tags) == 0 {
			return
		}
		planned := 0
		for _, batch := range Plan(tags) {
			planned += len(batch.Tags)
		}
		if planned != len(tags) {
			t.Errorf("%d of %d tags are planned", planned, len(tags))
		}
	})
}

func TestLookupAgreesWithComparing(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		rank := func() int64 { return int64(random.Uint64()) >> (seed % 64) }
		starts, ranks := make([]int64, 1+random.IntN(50)), []int64{math.MinInt64, math.MaxInt64}
		for i := range starts {
			starts[i] = rank()
			ranks = append(ranks, starts[i]-1, starts[i], starts[i]+1, rank())
		}
		l := newLookup(starts)
		for segment := range l.masks {
			l.masks[segment] = uint64(segment)
		}
		masks := make([]uint64, len(ranks))
		for i := range masks {
			masks[i] = math.MaxUint64
		}
		l.seal().narrow(masks, ranks)
		for i, rank := range ranks {
			var want uint64
			for _, start := range l.starts {
				if start <= rank {
					want++
				}
			}
			if masks[i] != want {
				t.Fatalf("seed %d: %d is in segment %d, want %d", seed, rank, masks[i], want)
			}
		}
	}
}
