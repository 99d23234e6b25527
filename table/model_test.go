package table_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/table"
)

// modelCell and the functions on it restate the rules of the manual over plain maps.
type modelCell struct {
	fields   map[string]any // nil if deleted
	streamed bool
	day      int // 0 if unknown
}

type modelWriter struct {
	source   table.Source
	streamed bool
	day      int
}

// model maps an id and a family to a cell. The family "" is the tombstone.
type model map[string]map[string]modelCell

func (w modelWriter) ownsRow() bool { return w.source.OwnsRow || w.source.Families == nil }

func (w modelWriter) owns(family string) bool {
	return w.source.Families == nil || slices.Contains(w.source.Families, family)
}

func (w modelWriter) beats(row map[string]modelCell, family string) bool {
	cell, stored := row[family]
	if !stored || w.streamed {
		return true
	}
	if cell.streamed {
		return w.day > cell.day
	}
	return w.day == 0 || w.day >= cell.day
}

func (w modelWriter) set(row map[string]modelCell, family string, fields map[string]any, fresh bool) {
	old, stored := row[family]
	cell := modelCell{fields, w.streamed, w.day}
	if stored && !fresh && old.streamed == w.streamed && (old.fields == nil) == (fields == nil) && maps.Equal(old.fields, fields) {
		cell.day = max(old.day, w.day)
	}
	row[family] = cell
}

func (m model) row(id string) map[string]modelCell {
	if m[id] == nil {
		m[id] = map[string]modelCell{}
	}
	return m[id]
}

func (m model) upsert(w modelWriter, id string, patches ...map[string]any) {
	row := m.row(id)
	_, deleted := row[""]
	if deleted && w.ownsRow() && !w.beats(row, "") {
		return
	}
	for family, names := range itemFamilies {
		fields, touched := map[string]any{}, false
		maps.Copy(fields, row[family].fields)
		for _, patch := range patches {
			for _, name := range names {
				if value, given := patch[name]; given {
					if fields[name], touched = value, true; value == nil {
						delete(fields, name)
					}
				}
			}
		}
		if touched && w.owns(family) && w.beats(row, family) {
			if w.set(row, family, fields, deleted && w.ownsRow()); w.ownsRow() {
				delete(row, "")
			}
		}
	}
}

func (m model) delete(w modelWriter, id string) {
	row := m.row(id)
	if w.ownsRow() {
		w.set(row, "", nil, false)
	}
	for family := range itemFamilies {
		if _, stored := row[family]; w.owns(family) && w.beats(row, family) && (stored || !w.ownsRow()) {
			w.set(row, family, nil, false)
		}
	}
}

// visible maps "id family" to the fields that readers see.
func (m model) visible() map[[2]string]map[string]any {
	cells := map[[2]string]map[string]any{}
	for id, row := range m {
		for family, cell := range row {
			if _, deleted := row[""]; !deleted && cell.fields != nil {
				cells[[2]string{id, family}] = cell.fields
			}
		}
	}
	return cells
}

type modelRun struct {
	*fixture
	model  model
	random *rand.Rand
	ids    []string
	day    int
}

func dayTime(day int) time.Time {
	if day == 0 {
		return time.Time{}
	}
	return time.Date(2001, 1, day, 0, 0, 0, 0, time.UTC)
}

func pick[T any](r *modelRun, choices ...T) T { return choices[r.random.IntN(len(choices))] }

func (r *modelRun) patch(id string, names ...string) (map[string]any, string) {
	fields := map[string]any{"id": id}
	for _, name := range names {
		if fields[name] = pick[any](r, "a", "b", nil); name == "views" {
			fields[name] = pick[any](r, 1, 2, nil)
		}
	}
	text, err := json.Marshal(fields)
	check(r.t, err)
	return fields, string(text)
}

func (r *modelRun) writeBatch() {
	w := modelWriter{streamed: true, day: r.day, source: pick(r, table.Source{},
		table.Source{Name: "db", Families: []string{"text"}, OwnsRow: true}, table.Source{Name: "counters", Families: []string{"stat"}})}
	var mutations []table.Mutation
	for range 1 + r.random.IntN(3) {
		id := pick(r, r.ids...)
		fields, text := r.patch(id, pick(r, "title", "note", "views"), pick(r, "title", "views"))
		mutation := r.upsert("%s", text)
		if mutation.Time, mutation.Delete = dayTime(r.day), r.random.IntN(4) == 0; mutation.Delete {
			r.model.delete(w, id)
		} else {
			r.model.upsert(w, id, fields)
		}
		mutations = append(mutations, mutation)
	}
	r.write(w.source, mutations...)
}

func (r *modelRun) bulkLoad() {
	w := modelWriter{day: pick(r, 0, r.day, r.day, 1+r.random.IntN(r.day))}
	replace := r.random.IntN(3) == 0
	patches := map[string][]map[string]any{}
	var rows []string
	for range 1 + r.random.IntN(12) {
		id := pick(r, r.ids...)
		fields, text := r.patch(id, pick(r, "title", "note"), "views")
		patches[id], rows = append(patches[id], fields), append(rows, text)
	}
	visible := r.model.visible()
	for _, id := range r.ids {
		exists, beaten := false, true
		for family := range itemFamilies {
			if visible[[2]string{id, family}] != nil {
				exists, beaten = true, beaten && w.beats(r.model[id], family)
			}
		}
		if patches[id] != nil {
			r.model.upsert(w, id, patches[id]...)
		} else if replace && exists && beaten {
			r.model.delete(w, id)
		}
	}
	result := r.load(table.LoadOptions{AsOf: dayTime(w.day), Replace: replace, AllowShrink: true}, rows...)
	equal(r.t, []int64{result.IDs, result.Repeats}, []int64{int64(len(patches)), int64(len(rows) - len(patches))})
}

func (r *modelRun) export(dir string) {
	snapshot, err := r.Export(r.t.Context(), dir, progress.Discard{})
	check(r.t, err)
	equal(r.t, r.wantRows(r.capture(r.t.TempDir())), r.wantRows(snapshot))
}

// compare checks the rows, and that the log since the step began names exactly what differs.
func (r *modelRun) compare(before map[[2]string]map[string]any, from table.Position) {
	after := r.model.visible()
	items := map[string]item{}
	var changes []string
	for _, id := range r.ids {
		var changed []string
		for _, family := range []string{"stat", "text"} {
			old, fields := before[[2]string{id, family}], after[[2]string{id, family}]
			if (old == nil) != (fields == nil) || !maps.Equal(old, fields) {
				changed = append(changed, family)
			}
			if fields != nil {
				row := items[id]
				text, err := json.Marshal(fields)
				check(r.t, err)
				check(r.t, json.Unmarshal(text, &row))
				items[id] = row
			}
		}
		if changed != nil {
			changes = append(changes, fmt.Sprintf("%s%v", id, changed))
		}
	}
	slices.Sort(changes)
	equal(r.t, r.items(), items)
	equal(r.t, r.changesSince(from), changes)
}

func TestAgreesWithAModel(t *testing.T) {
	idsOf := map[string][]string{
		"int64":  {"0", "1", "58", "14906", "9007199254740993", "9223372036854775807", "255", "256"},
		"string": {"a", "a:", "a:text", "ab", "007", "7", "猫", "a\x01"},
	}
	for i, how := range everyAccess {
		for kind, ids := range idsOf {
			t.Run(fmt.Sprintf("%s/%s", how, kind), func(t *testing.T) {
				t.Parallel()
				f := openFixture(t, t.TempDir(), how, compile(t, strings.Replace(itemFields, "int64", kind, 1), itemFamilies))
				r := &modelRun{fixture: f, model: model{}, ids: ids, random: rand.New(rand.NewPCG(uint64(i), uint64(len(kind))))}
				snapshots := t.TempDir()
				for r.day = 1; r.day <= 250; r.day++ {
					before, from := r.model.visible(), r.end()
					switch n := r.random.IntN(40); {
					case n < 24:
						r.writeBatch()
					case n < 37:
						r.bulkLoad()
					case n < 39:
						r.export(snapshots)
					default:
						check(t, r.Trim(t.Context(), 0))
						check(t, r.reopen(r.Schema))
					}
					r.compare(before, from)
				}
			})
		}
	}
}
