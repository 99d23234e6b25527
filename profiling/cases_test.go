package profiling_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
)

func TestComplementIsWithinTheUniverse(t *testing.T) {
	p := newShop(t, `
tags:
  a: {template: item, params: {items: [pot]}}
  b: {template: item, params: {items: [tea]}}
  bought: {template: bought}
audiences:
  neither: "!(a | b)"
`)
	run := p.run()
	p.want(run, "neither", "4 5")
	p.want(run, "!bought", "5")
	if dropped := run.Sets["bought"].Dropped; dropped != 1 {
		t.Errorf("%d rows with no id are counted, want 1", dropped)
	}
}

func TestParametersAreValues(t *testing.T) {
	p := newShop(t, `
tags:
  none: {template: item, params: {items: []}}
  some: {template: item, params: {items: [pot, "x') OR ('1'='1"]}}
  not_in_none: {template: other, params: {items: []}}
  brien: {template: named, params: {name: "O'Brien"}}
  sql: {template: named, params: {name: "x' OR '1'='1"}}
  like_brien: {template: like, params: {word: "'Bri"}}
  like_sql: {template: like, params: {word: "' OR name LIKE '"}}
  recent: {template: since, params: {start: stat_date - 1d}}
`)
	p.write("templates/like.sql", "SELECT id AS xxid FROM users WHERE name LIKE '%${word}%'")
	p.write("templates/other.sql", "SELECT user_id AS xxid FROM orders WHERE item NOT IN (${items})")
	for _, unmerged := range []bool{false, true} {
		run := p.runWith(profiling.Options{Unmerged: unmerged, Force: true})
		for tag, want := range map[string]string{
			"none": "", "some": "3", "not_in_none": "1 2 3 4", "brien": "2", "sql": "", "like_brien": "2", "like_sql": "", "recent": "1 3",
		} {
			p.want(run, tag, want)
		}
	}
}

func TestCycleIsNamedAndDiamondAccepted(t *testing.T) {
	p := newShop(t, `
tags:
  bought: {template: bought}
  7: {template: item, params: {items: [tea]}}
audiences:
  c: a | b
  a: bought - b
  b: 7
`)
	run := p.run()
	p.want(run, "a", "3 4")
	p.want(run, "c", "1 2 3 4")
	p.edit("winnow.yaml", "b: 7", "b: 7 | a")
	p.runFails("cycle: a -> b -> a")
}

func TestChangedDefinitionsAreNeverServed(t *testing.T) {
	p := newShop(t, `
tags:
  bought: {template: bought}
  tea: {template: item, params: {items: [tea]}}
audiences:
  no_tea: bought - tea
`)
	run, node := p.run(), expr.Named("no_tea")
	current := func() error {
		definitions := p.definitions()
		if _, err := definitions.CheckCurrent(run.Manifest, node); err != nil {
			return err
		}
		return definitions.CheckRows(t.Context(), run, node)
	}
	for _, step := range []struct{ file, old, new, fault, after string }{
		{"templates/bought.sql", "orders", "orders WHERE amount < 50", "sources of bought changed", "4"},
		{"winnow.yaml", "[tea]", "[cup]", "sources of tea changed", "2"},
		{"orders.csv", "2,2024-02-01,tea,5\n", "5,2024-02-01,pot,15\n", "orders.csv, a file of source orders, changed", "5"},
		{"winnow.yaml", "bought - tea", "bought & tea", "expression of no_tea changed", "1 4"},
	} {
		if err := current(); err != nil {
			t.Fatal(err)
		}
		p.edit(step.file, step.old, step.new)
		p.wantError(current(), step.fault)
		run = p.run()
		p.want(run, "no_tea", step.after)
	}
	p.edit("winnow.yaml", "  tea:", "  cups:")
	p.wantError(current(), "the tag tea has been deleted")
	p.runFails("audiences.no_tea", `unknown tag or audience "tea"`)
}

func TestIDsAreText(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"ids.csv":              "id,n\n007,-1\n7,7\n12345678901234567890,0\n12345678901234567891,9223372036854775807\n\"\",\n",
		"templates/text.sql":   "SELECT id AS xxid FROM ids",
		"templates/number.sql": "SELECT n AS xxid FROM ids",
		"winnow.yaml":          "sources: {ids: {path: ids.csv}}\ntags: {text: {template: text}, number: {template: number}}",
	})
	run := p.run()
	p.want(run, "text", "7 007 12345678901234567890 12345678901234567891")
	p.want(run, "number", "0 7 9223372036854775807 -1")
	p.want(run, "text & number", "7")
	p.write("templates/number.sql", "SELECT n / 1 AS xxid FROM ids")
	p.runFails("tag number", "templates/number.sql", "floating-point")
}

func TestOptOutsInAnotherSpellingFailTheRun(t *testing.T) {
	for name, entities := range map[string]string{"universe": "{user: {universe: SELECT id AS xxid FROM orders}}", "no universe": "{}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{
				"orders.csv":           "id,n\n17850.0,1\n17851.0,1\n",
				"opt.csv":              "id,n\n17850,1\n",
				"templates/buyers.sql": "SELECT id AS xxid FROM orders",
				"templates/opt.sql":    "SELECT id AS xxid FROM opt",
				"winnow.yaml": `
sources: {opt: {path: opt.csv}, orders: {path: orders.csv, columns: {id: text}}}
tags: {buyers: {template: buyers}, opt_out: {template: opt}}
audiences: {campaign: buyers - opt_out}
entities: ` + entities,
			})
			p.runFails("audience campaign", "opt_out would exclude nobody")
			p.edit("winnow.yaml", "{id: text}", `{id: text}, clean: {id: "split_part(id, '.', 1)"}`)
			p.want(p.run(), "campaign", "17851")
		})
	}
}

func TestOptOutsAreGuardedHoweverTheyAreReached(t *testing.T) {
	const universe = "entities: {user: {universe: SELECT id AS xxid FROM users}}\n"
	const nested = "audiences: {suppressed: opt_out, campaign: buyers - suppressed}"
	for name, c := range map[string]struct{ buyer, optOut, definitions, expression, fault, flag string }{
		"the universe is spelled as they are": {buyer: "17850.0", optOut: "17850", definitions: universe + nested, fault: "nobody would be excluded from the tag buyers"},
		"the same with text ids":              {buyer: "U1", optOut: "u1", definitions: universe + nested, flag: "buyers shares no id with the universe"},
		"through another audience":            {buyer: "17850.0", optOut: "17850", definitions: nested, fault: "opt_out would exclude nobody"},
		"the same with text ids too":          {buyer: "U1", optOut: "u1", definitions: nested, flag: "opt_out shares no id"},
		"in no audience":                      {buyer: "17850.0", optOut: "17850", expression: "buyers - opt_out", fault: "opt_out would exclude nobody"},
		"in a delivery":                       {buyer: "U1", optOut: "u1", definitions: "deliveries: {mail: {audience: buyers - opt_out, folder: out}}", expression: "buyers - opt_out", flag: "opt_out shares no id"},
		"spelled alike":                       {buyer: "17850", optOut: "17850", definitions: nested},
		"spelled alike in a universe":         {buyer: "u1", optOut: "u1", definitions: universe + nested},
		"nothing is excluded":                 {buyer: "17850.0", optOut: "17850", definitions: universe, expression: "buyers | opt_out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{
				"users.csv":        "id,n\n" + c.optOut + ",1\n",
				"templates/id.sql": "SELECT '${id}' AS xxid",
				"winnow.yaml": fmt.Sprintf(`
runs: {partitions: 2}
sources: {users: {path: users.csv}}
tags: {buyers: {template: id, params: {id: %s}}, opt_out: {template: id, params: {id: %s}}}
%s`, c.buyer, c.optOut, c.definitions),
			})
			for range 2 { // the second run reuses the sets
				var flags []string
				run, err := p.tryRun(profiling.Options{})
				if err == nil {
					flags, err = run.Guard(must(expr.Parse(cmp.Or(c.expression, "campaign"))))
				}
				if got := strings.Join(flags, "; "); c.fault != "" {
					p.wantError(err, c.fault)
				} else if err != nil || !strings.Contains(got, c.flag) || c.flag == "" && got != "" {
					t.Errorf("got the flags %q and the error %v, want the flag %q", got, err, c.flag)
				}
			}
		})
	}
}

func TestLateDataFailsTheRun(t *testing.T) {
	p := newShop(t, `
tags: {recent: {template: since, params: {start: stat_date - 7d}}}
audiences: {lapsed: "!recent"}
`)
	p.want(p.run(), "lapsed", "2 4 5")
	_, err := p.tryRun(profiling.Options{Day: march10.AddDate(0, 0, 1)})
	p.wantError(err, "source orders does not reach the run's day, 2024-03-11", "2024-03-10")
}

func TestDoubtsAreFlagged(t *testing.T) {
	p := newShop(t, `
tags:
  recent: {template: since, params: {start: stat_date - 1d}}
  nobody: {template: named, params: {name: Zed}}
audiences:
  hot: recent
  unguarded: hot - nobody
`)
	p.runWith(profiling.Options{Day: march10.AddDate(0, 0, -1)})
	for range 2 { // running the day again must not clear a flag
		flags := must(p.run().Guard(expr.Named("unguarded")))
		for _, want := range []string{"hot has at least doubled, from 1 to 2", "the excluded tag nobody is empty"} {
			if !slices.Contains(flags, want) {
				t.Errorf("the flags %q lack %q", flags, want)
			}
		}
	}
}

func TestFailingTemplateLeavesThePreviousRun(t *testing.T) {
	p := newShop(t, `
tags:
  bought: {template: bought}
  fine: {template: cast, params: {prefix: "1"}}
  broken: {template: cast, params: {prefix: "2"}}
`)
	p.write("templates/cast.sql", "SELECT id AS xxid FROM users\nWHERE CAST(${prefix} || id AS INT) > 0")
	previous := p.run()
	p.edit("winnow.yaml", `"2"`, "x")
	p.edit("users.csv", "5,Eve", "66,Eve") // so that both tags are due, and share a scan
	p.runFails("tag broken: templates/cast.sql", "Could not convert")
	latest := must(p.store.Open(t.Context(), ""))
	if latest.ID != previous.ID {
		t.Errorf("the latest run is %s, want %s", latest.ID, previous.ID)
	}
	p.want(latest, "broken", "1 2 3 4 5")
	if left := must(must(blob.Open(t.Context(), p.store.URL())).List(t.Context(), "work")); len(left) > 0 {
		t.Errorf("the failed run left %v", left)
	}
}

func TestGroupsAndValues(t *testing.T) {
	p := newShop(t, `
tags:
  country: {template: country, group: true}
  any: {template: basket, params: {least: 0}}
  dear: {template: basket, params: {least: 20}}
  lists: {template: lists, group: true}
audiences: {british: 'country["United Kingdom"]'}
`)
	p.write("templates/lists.sql", "SELECT user_id AS xxid, collect_set(item) AS p FROM orders GROUP BY 1")
	run := p.run()
	p.want(run, "country[France]", "1 4")
	p.want(run, "british", "3")
	p.want(run, "lists[tea] & lists[cup]", "1")
	p.want(run, "country - british", "1=France=cup+tea=cup 2=Ireland=tea= 4=France=cup=cup 5===", "country", "any", "dear")
	p.edit("winnow.yaml", "United Kingdom", "Frence")
	p.runFails("audience british", `did you mean "France"`)
}

func TestEntitiesDoNotMix(t *testing.T) {
	p := newShop(t, `
tags:
  bought: {template: bought}
  sold: {template: sold, entity: product}
audiences: {a: sold}
`)
	p.write("templates/sold.sql", "SELECT item AS xxid FROM orders")
	p.want(p.run(), "a", "cup pot tea")
	p.edit("winnow.yaml", "a: sold", "a: sold | bought")
	p.runFails("cannot mix entities")
	p.edit("winnow.yaml", "a: sold | bought", "a: NOT sold")
	p.runFails("declare entities.product.universe")
}

func TestShopExample(t *testing.T) {
	t.Parallel()
	p := newExampleShop(t)
	run := p.runWith(profiling.Options{Day: time.Date(2011, 12, 9, 0, 0, 0, 0, time.UTC), Cores: 2})
	for expression, want := range map[string]int{
		"big_spender": 876, "nordic": 39, "bought_90d": 2890, "country[France]": 87, "winback": 71, "winback & !country[France]": 70, "bestseller": 100,
	} {
		if got := len(p.members(run, expression)); got != want {
			t.Errorf("%s has %d, want %d", expression, got, want)
		}
	}
}
