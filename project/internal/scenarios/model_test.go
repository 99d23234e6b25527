package scenarios_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer/embedding/embeddingtest"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

const (
	modelSteps = 90
	modelIDs   = 150
)

// modelRow is a row as the manual describes it. A put or a delete pins what it wrote against loads that have no date.
type modelRow struct {
	fields          object
	written, pinned map[string]bool // By family.
	deletePinned    bool
}

var familyOf = map[string]string{"title": "text", "notes": "text", "topic": "base", "hidden": "base", "views": "stat", "likes": "stat"}

func (r *modelRow) upsert(patch object, streamed, dated bool) {
	if r.deletePinned && !streamed && !dated {
		return
	}
	pinned := maps.Clone(r.pinned)
	for field, value := range patch {
		if family := familyOf[field]; field != "id" && (streamed || dated || !pinned[family]) {
			r.written[family], r.pinned[family], r.deletePinned = true, streamed, false
			if r.fields[field] = value; family == "text" && r.fields["title"] == nil {
				r.fields["title"] = ""
			}
		}
	}
}

func (r *modelRow) delete(streamed bool) {
	r.fields, r.deletePinned = object{}, streamed
	for family := range r.written {
		r.pinned[family] = streamed
	}
}

// world is a project and its model.
type world struct {
	*testProject
	random   *rand.Rand
	endpoint *embeddingtest.Server
	down     bool

	rows map[int]*modelRow
	// config is the project's settings, and versions holds those of each kept version.
	config   settings
	versions map[string]settings
	current  string
	// published is what readers should see, whatever was written since.
	published      map[string]index.Fields
	vectorsDelayed bool
	snapshots      []string

	coldBuilds int
}

// TestModel mixes every operation on a project, and checks the table and the index after each against a map.
// WINNOW_MODEL_SEEDS sets the number of seeds.
func TestModel(t *testing.T) {
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("WINNOW_MODEL_SEEDS"), "2"))
	if err != nil {
		t.Fatal(err)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &world{
				random: rand.New(rand.NewPCG(uint64(seed), 5)), endpoint: embeddingtest.Start(t),
				rows: map[int]*modelRow{}, versions: map[string]settings{},
			}
			w.config = settings{url: w.endpoint.URL, allStored: seed%2 == 1}
			w.testProject = openPosts(t, w.config)
			w.run()
		})
	}
}

func (w *world) run() {
	type operation struct {
		name   string
		weight int
		do     func()
	}
	var deck []operation
	for _, o := range []operation{
		{"write", 8, w.write}, {"load", 3, w.loadSome}, {"export", 1, w.export}, {"build", 3, w.buildAnew}, {"update", 6, w.publishDelta},
		{"compact", 2, w.compact}, {"serve", 1, w.serveAWhile}, {"roll back", 1, w.rollBack}, {"prune", 1, w.prune},
		{"restart", 1, w.restart}, {"reconfigure", 1, w.reconfigure}, {"outage", 1, w.toggleOutage}, {"compare", 1, w.compareWithColdBuild},
	} {
		deck = append(deck, slices.Repeat([]operation{o}, o.weight)...)
	}
	var history []string
	defer func() {
		if w.Failed() {
			w.Logf("after: %s", strings.Join(history, ", "))
		}
	}()
	w.loadSome()
	w.buildAnew()
	for len(history) < modelSteps {
		w.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, o := range deck {
			history = append(history, o.name)
			o.do()
			w.checkTable()
			w.expect(w.published, w.vectorsDelayed)
		}
	}
	if w.coldBuilds < 2 {
		w.Errorf("only %d builds were compared with a cold one", w.coldBuilds)
	}
}

func (w *world) row(id int) *modelRow {
	if w.rows[id] == nil {
		w.rows[id] = &modelRow{fields: object{}, written: map[string]bool{}, pinned: map[string]bool{}}
	}
	return w.rows[id]
}

func (w *world) liveRows() (rows []object) {
	for _, id := range slices.Sorted(maps.Keys(w.rows)) {
		if row := maps.Clone(w.rows[id].fields); len(row) > 0 {
			row["id"] = id
			rows = append(rows, row)
		}
	}
	return rows
}

// randomID includes 0, ids whose bytes hold a colon, and ids above 2^53.
func (w *world) randomID() int {
	n := w.random.IntN(modelIDs)
	return n + n/140<<55
}

func (w *world) randomPatch() object {
	r := w.random
	patch := object{"id": w.randomID()}
	for len(patch) == 1 {
		for _, field := range []struct {
			name    string
			percent int
			value   any
		}{
			{"title", 50, randomText(r)}, {"notes", 25, []any{randomText(r), randomText(r)}[:r.IntN(3)]}, {"topic", 25, "abc"[:r.IntN(3)+1][r.IntN(2):]},
			{"hidden", 15, r.IntN(3) == 0}, {"views", 50, r.IntN(50)}, {"likes", 25, r.IntN(5)},
		} {
			if r.IntN(100) < field.percent {
				patch[field.name] = field.value
			}
		}
	}
	return patch
}

func (w *world) write() {
	for range 1 + w.random.IntN(6) {
		if patch := w.randomPatch(); w.random.IntN(5) > 0 {
			w.put(patch)
			w.row(patch["id"].(int)).upsert(patch, true, false)
		} else {
			_, err := w.Tables.DeleteRow(w.Context(), w.table, fmt.Sprint(patch["id"]), nil)
			w.check(err)
			w.row(patch["id"].(int)).delete(true)
		}
	}
}

func (w *world) loadSome() {
	var options table.LoadOptions
	dated, count := w.random.IntN(2) == 0, 5+w.random.IntN(20)
	if dated {
		options.AsOf, options.Replace, options.AllowShrink = time.Now(), w.random.IntN(3) == 0, true
	}
	if options.Replace || len(w.rows) == 0 {
		count = 2 * modelIDs
	}
	var patches []object
	merged := map[int]object{}
	for range count {
		patch := w.randomPatch()
		id := patch["id"].(int)
		if patches = append(patches, patch); merged[id] == nil {
			merged[id] = object{}
		}
		maps.Copy(merged[id], patch)
	}
	w.load(options, patches...)
	for id, patch := range merged {
		w.row(id).upsert(patch, false, dated)
	}
	for id, row := range w.rows {
		if options.Replace && merged[id] == nil && len(row.fields) > 0 {
			row.delete(false)
		}
	}
}

func (w *world) export() {
	url := filepath.Join(w.TempDir(), "snapshot")
	_, err := w.Tables.Export(w.Context(), w.table, url)
	w.check(err)
	w.snapshots = append(w.snapshots, url)
}

// caughtUp says that a version is current and has every write.
func (w *world) caughtUp(version string, vectorsDelayed bool) {
	w.current, w.vectorsDelayed = version, vectorsDelayed
	w.published = w.versions[version].documents(w.liveRows())
}

func (w *world) buildAnew() {
	options := project.BuildOptions{AllowShrink: true}
	if len(w.snapshots) > 0 && w.random.IntN(3) == 0 {
		options.Snapshot = w.snapshots[w.random.IntN(len(w.snapshots))]
	}
	built := w.build(options)
	w.versions[built.Version] = w.config
	for _, version := range built.Pruned.Versions {
		delete(w.versions, version)
	}
	if len(w.versions) > 3 {
		w.Fatalf("a build left %d versions", len(w.versions))
	}
	if w.caughtUp(built.Version, w.down || options.Snapshot != ""); !w.vectorsDelayed {
		w.withColdBuild(w.config, w.liveRows(), w.sameBytes)
		w.coldBuilds++
	}
}

func (w *world) publishDelta() {
	w.update()
	w.caughtUp(w.current, w.down)
}

// compact adds one new row a delta, which empties no shard, until the shards are merged.
func (w *world) compact() {
	shards := w.update().Shards
	for range 30 {
		patch := object{"id": 1000 + len(w.rows), "title": randomText(w.random), "views": 50}
		w.put(patch)
		w.row(patch["id"].(int)).upsert(patch, true, false)
		before := shards
		if shards = w.update().Shards; shards <= before {
			w.caughtUp(w.current, w.down)
			return
		}
	}
	w.Fatal("30 deltas were not merged")
}

func (w *world) serveAWhile() {
	defer w.serve()()
	for range 2 {
		w.write()
		w.caughtUp(w.current, w.down)
		w.eventually(func() string { return difference(w.documents(), w.published, w.down) })
	}
	// A document may be right by now although it has a change still to come, which would take its vector away for a while.
	w.vectorsDelayed = true
}

func (w *world) rollBack() {
	versions, err := w.Indexes.Versions(w.Context(), w.index, "")
	w.check(err)
	if len(versions) != len(w.versions) {
		w.Fatalf("%d versions are listed, and should be %d", len(versions), len(w.versions))
	}
	if versions = slices.DeleteFunc(versions, func(v project.IndexVersion) bool { return v.Current }); len(versions) == 0 {
		return
	}
	target := versions[w.random.IntN(len(versions))].Version
	_, err = w.Indexes.RollBack(w.Context(), w.index, "", target, false)
	w.check(err)
	w.caughtUp(target, true)
}

func (w *world) prune() {
	pruned, err := w.Indexes.Prune(w.Context(), w.index, "", 1+w.random.IntN(3))
	w.check(err)
	for _, version := range pruned.Versions {
		delete(w.versions, version)
	}
	_, err = w.Indexes.DeriveTable(w.Context(), w.table, project.DeriveOptions{Prune: true})
	w.check(err)
	w.check(w.Tables.With(w.Context(), w.table, func(t *table.Table) error { return t.Trim(w.Context(), 0) }))
}

func (w *world) reconfigure() {
	switch c := &w.config; w.random.IntN(4) {
	case 0:
		c.model = []string{"small", "large"}[w.random.IntN(2)]
	case 1:
		c.word = []string{"", "星漫", "蓝星漫游者"}[w.random.IntN(3)]
	case 2:
		c.minViews = w.random.IntN(20)
	default:
		c.uncached = !c.uncached
	}
	w.rewrite(w.config.files())
}

func (w *world) toggleOutage() {
	if w.down = !w.down && w.random.IntN(2) == 0; w.down {
		w.endpoint.Intercept(embeddingtest.Down)
	} else {
		w.endpoint.Intercept(nil)
	}
}

func (w *world) compareWithColdBuild() {
	w.publishDelta()
	requests := postRequests
	if w.down {
		requests = slices.DeleteFunc(slices.Clone(requests), func(r index.Request) bool { return r.Near != nil })
		for i := range requests {
			requests[i].Fields = []string{"title", "notes", "topic", "views"}
		}
	}
	w.withColdBuild(w.versions[w.current], w.liveRows(), func(current, cold *index.Package) {
		if answered := w.sameAnswers(current, cold, requests); answered < len(requests)/2 {
			w.Errorf("only %d of %d requests had hits", answered, len(requests))
		}
	})
}

// checkTable compares every row's id, title and views. The index shows the other fields.
func (w *world) checkTable() {
	var got, want []string
	for _, row := range w.liveRows() {
		title, _ := row["title"].(string)
		views, _ := row["views"].(int)
		want = append(want, fmt.Sprintf("%v %q %d", row["id"], title, views))
	}
	w.check(w.Tables.ScanRows(w.Context(), w.table, project.RowRange{}, func(fields []byte) error {
		row := w.parsePost(fields)
		got = append(got, fmt.Sprintf("%v %q %s", row.ID, row.Title, cmp.Or(row.Views, "0")))
		return nil
	}))
	if !slices.Equal(got, want) {
		w.Fatalf("the table has\n  %v\nand should have\n  %v", got, want)
	}
}
