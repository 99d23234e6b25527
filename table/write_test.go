package table_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/store"
)

var (
	database = table.Source{Name: "database", Families: []string{"text"}, OwnsRow: true}
	counters = table.Source{Name: "counters", Families: []string{"stat"}}
)

func TestALateCounterCannotReviveARow(t *testing.T) {
	f := newFixture(t, embedded)
	f.write(database, f.upsert(`{"id": 1, "title": "a", "note": "n", "views": 5}`))
	equal(t, f.items(), map[string]item{"1": {Title: "a", Note: "n"}})
	f.write(database, deletion(1))
	start := f.end()
	equal(t, f.write(counters, f.upsert(`{"id": 1, "views": 9}`)), []table.Outcome{{}})
	equal(t, f.changesSince(start), nil)
	f.write(database, f.upsert(`{"id": 1, "title": "b"}`))
	equal(t, f.items(), map[string]item{"1": {Title: "b", Views: 9}})
	equal(t, f.changesSince(start), []string{"1[stat text]"})
}

func TestAReplayBringsBackNoOldValue(t *testing.T) {
	f := newFixture(t, embedded)
	events := []table.Mutation{f.upsert(`{"id": 1, "title": "a"}`), deletion(1), f.upsert(`{"id": 1, "title": "b"}`)}
	for i := range events {
		events[i].Position = []byte{byte(i + 1)}
	}
	_, err := f.Write(t.Context(), table.Batch{Source: database, Mutations: events, Checkpoint: []byte("3")})
	check(t, err)
	start := f.end()
	for _, event := range events {
		f.write(database, event)
	}
	backfill, err := f.Write(t.Context(), table.Batch{Source: database, Bulk: true, Mutations: []table.Mutation{f.upsert(`{"id": 1, "title": "a"}`)}})
	check(t, err)
	equal(t, backfill[0].Skipped, 1)
	equal(t, f.changesSince(start), nil)
	equal(t, f.items(), map[string]item{"1": {Title: "b"}})
	checkpoint, err := f.Checkpoint(t.Context(), database.Name)
	check(t, err)
	equal(t, string(checkpoint), "3")
}

func TestAVersionIsNeverUsedTwice(t *testing.T) {
	f := newFixture(t, embedded)
	conditional := func(version uint64, mutation table.Mutation) table.Outcome {
		mutation.IfVersion = &version
		return f.write(table.Source{}, mutation)[0]
	}
	row := f.upsert(`{"id": 1, "title": "a"}`)
	equal(t, conditional(0, row), table.Outcome{Version: 1, Changed: true})
	equal(t, conditional(0, row), table.Outcome{Version: 1, Conflict: true})
	equal(t, conditional(1, row), table.Outcome{Version: 1})
	equal(t, conditional(1, deletion(1)), table.Outcome{Changed: true})
	equal(t, conditional(0, row), table.Outcome{Version: 3, Changed: true})
	equal(t, conditional(1, deletion(1)), table.Outcome{Version: 3, Conflict: true})
}

func TestRacingWritersLoseNoUpdate(t *testing.T) {
	for _, how := range []access{embedded, throughSocket} {
		f := newFixture(t, how)
		const counting, rounds = 4, 25
		var writers errgroup.Group
		for range counting {
			writers.Go(func() error {
				for done := 0; done < rounds; {
					row := f.get(1)
					next := f.upsert(`{"id": 1, "views": %d}`, f.decode(row).Views+1)
					if next.IfVersion = &row.Version; !f.write(table.Source{}, next)[0].Conflict {
						done++
					}
				}
				return nil
			})
		}
		// These two share a cell, and must not undo each other.
		for _, field := range []string{"title", "note"} {
			writers.Go(func() error {
				for round := range rounds {
					f.put(`{"id": %d, %q: "set"}`, 100+round, field)
				}
				return nil
			})
		}
		check(t, writers.Wait())
		want := map[string]item{"1": {Views: counting * rounds}}
		for round := range rounds {
			want[fmt.Sprint(100+round)] = item{Title: "set", Note: "set"}
		}
		equal(t, f.items(), want)
	}
}

func TestDerivedCells(t *testing.T) {
	f, ctx := newFixture(t, embedded), t.Context()
	var cells []table.Derived
	for id := range uint64(4) {
		f.put(`{"id": %d, "title": "old"}`, id)
		cells = append(cells, f.get(id).Derive("~tokens", []byte("of old"), "text"))
	}
	f.put(`{"id": 1, "views": 7}`)
	f.put(`{"id": 2, "title": "new"}`)
	f.write(table.Source{}, deletion(3))
	cells[0].Announce = true
	start, version := f.end(), f.get(0).Version
	for range 2 {
		stored, err := f.WriteDerived(ctx, cells)
		check(t, err)
		equal(t, stored, []bool{true, true, false, false})
	}
	equal(t, f.changesSince(start), []string{"0[~tokens]"})
	equal(t, f.get(0).Version, version)

	f.write(table.Source{}, deletion(1))
	f.put(`{"id": 1, "title": "again"}`)
	snapshot, err := f.Export(ctx, t.TempDir(), progress.Discard{})
	check(t, err)
	ranges, err := snapshot.Plan(ctx, f.Schema)
	check(t, err)
	var tokens []string
	check(t, ranges[0].Read(ctx, f.Schema, []string{"~tokens"}, func(row *sstio.Row) error {
		payload, _ := row.Payload(0)
		tokens = append(tokens, string(payload))
		return nil
	}))
	equal(t, tokens, []string{"of old", "", ""})

	if _, err := f.WriteDerived(ctx, []table.Derived{{ID: schema.IntID(0), Family: "text"}}); err == nil {
		t.Error("a family of fields was written as a derived one")
	}
}

func TestHoldsKeepTheLog(t *testing.T) {
	f, ctx := newFixture(t, embedded), t.Context()
	start, dir := f.end(), t.TempDir()
	f.put(`{"id": 1, "views": 1}`)
	snapshot, err := f.Export(ctx, dir, progress.Discard{})
	check(t, err)
	exported, err := store.ParsePosition(string(snapshot.Position))
	check(t, err)
	f.put(`{"id": 2, "views": 1}`)
	consumed := f.end()
	check(t, f.Hold(ctx, "consumer", consumed))
	f.put(`{"id": 3, "views": 1}`)

	check(t, f.Trim(ctx, 3))
	equal(t, len(f.changesSince(start)), 3)
	check(t, f.Trim(ctx, 0))
	equal(t, f.changesSince(exported), []string{"2[stat]", "3[stat]"})
	check(t, f.Release(ctx, table.SnapshotHoldPrefix+dir))
	check(t, f.Trim(ctx, 0))
	equal(t, f.changesSince(consumed), []string{"3[stat]"})
	equal(t, errors.Is(f.Hold(ctx, "consumer", exported), store.ErrTrimmed), true)
	holds, err := f.Holds(ctx, "")
	check(t, err)
	equal(t, holds, map[string]table.Position{"consumer": consumed})
}

func TestSchemaChanges(t *testing.T) {
	const nested = "enum Unit { MM = 0; CM = 1; } message Size { int32 width = 1; Unit unit = 2; } Size size = 5;"
	for _, c := range []struct{ old, new, text, refusal string }{
		{"", "", "title note size", ""},
		{"int32 views", "int64 views", "title note size", ""},
		{"note = 3;", "remark = 3; bool extra = 6;", "title remark size extra", ""},
		{"", "", "title size", "note moved from family text to stat"},
		{"int32 views", "string views", "title note size", "views was int32 and is now string"},
		{"int32 width", "float width", "title note size", "size.width was int32 and is now float"},
		{"string note", "repeated string note", "title note size", "note was string and is now repeated string"},
		{"title = 2; string note = 3", "title = 3; string note = 2", "title note size", "title was field 2 and is now field 3"},
		{"CM = 1;", "CENTIMETRE = 1; INCH = 2;", "title note size", ""},
		{"CM = 1;", "INCH = 1; CM = 2;", "title note size", "the value CM of size.unit was number 1 and is now 2"},
		{"int64 id", "string id", "title note size", "the id was integer field 1 and is now text field 1"},
	} {
		original := compile(t, itemFields+nested, map[string][]string{"text": {"title", "note", "size"}, "stat": {"views"}})
		families := map[string][]string{"text": strings.Fields(c.text), "stat": {"views"}}
		if c.text == "title size" {
			families["stat"] = []string{"views", "note"}
		}
		changed := compile(t, strings.Replace(itemFields+nested, c.old, c.new, 1), families)
		f := openFixture(t, t.TempDir(), embedded, changed)
		check(t, f.reopen(original)) // an empty table takes any schema
		f.put(`{"id": 1, "title": "a"}`)
		err := f.reopen(changed)
		if c.refusal == "" {
			check(t, err)
			continue
		}
		if _, refused := errors.AsType[*table.SchemaError](err); !refused || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %v, want: %s", err, c.refusal)
		}
		check(t, f.reopen(original))
	}
}

func TestARemovedFieldKeepsItsNumber(t *testing.T) {
	f := newFixture(t, embedded)
	f.put(`{"id": 1, "title": "a", "views": 3}`)
	f.put(`{"id": 2, "views": 3}`)
	text := map[string][]string{"text": {"title", "note"}}
	check(t, f.reopen(compile(t, strings.TrimSuffix(itemFields, "int32 views = 4;"), text)))
	equal(t, f.items(), map[string]item{"1": {Title: "a"}})
	err := f.reopen(compile(t, strings.Replace(itemFields, "int32 views", "float views", 1), itemFamilies))
	if _, refused := errors.AsType[*table.SchemaError](err); !refused {
		t.Errorf("reusing the number gave %v", err)
	}
	// The old views would show as likes.
	err = f.reopen(compile(t, strings.Replace(itemFields, "views", "likes", 1), map[string][]string{"text": text["text"], "stat": {"likes"}}))
	if _, refused := errors.AsType[*table.SchemaError](err); !refused {
		t.Errorf("reusing the number and the type gave %v", err)
	}
	check(t, f.reopen(compile(t, itemFields, itemFamilies)))
}
