package cli

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

var daysSeed = flag.Uint64("days-seed", 1, "the seed of TestSixtyDays")

const (
	simulatedDays = 60
	historyDays   = 35
	customers     = 1500
	rowsADay      = 80
	// With this many changes a day, the log reaches the 1,000,000 that it keeps on day 40.
	loadedADay = 25_000

	// With notes of this size, RocksDB's cache of 64 MB is full after some twenty days.
	noteBytes = 120

	sixtyDaysProject = `
tables:
  item: {proto: item.proto, message: Item, id: id, families: {text: [title], stat: [number, note]}}
indexes:
  items: {table: item, fields: {title: {type: text}, number: {type: int}}}
sources:
  orders: {path: orders, date: dt}
  visits: {path: visits}
  opt_outs: {path: opt_outs.csv}
tags:
  bought_30d: {template: bought, params: {start: stat_date - 29d}}
  bought_7d: {template: bought, params: {start: stat_date - 6d}}
  visited_3d: {template: visited, params: {start: stat_date - 2d}}
  opted_out: {template: opted_out}
audiences:
  winback: bought_30d - bought_7d - visited_3d - opted_out
deliveries:
  crm: {audience: winback, send: changes, folder: out}
  warehouse: {audience: winback, folder: out}
`
)

// TestSixtyDays does each day's work on default settings, beside a server. Partitions come late, in part or never,
// processes are killed, and the disk fills up. A list must be delivered exactly when its data is whole, and equal the model's.
func TestSixtyDays(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts hundreds of processes")
	}
	t.Parallel()
	s := newShop(t)
	levels := map[string][]int{}
	for day := range simulatedDays {
		s.day = day
		s.receivePartitions()
		s.runAudiences()
		s.updateCatalogue()
		for name, level := range s.levels() {
			levels[name] = append(levels[name], level)
		}
	}
	t.Log(s.seen)
	for _, event := range []string{"late", "partial", "missing", "delivered", "held back", "run killed", "run on a full disk", "server killed", "server on a full disk"} {
		if s.seen[event] == 0 {
			t.Errorf("this seed has no day with: %s", event)
		}
	}
	// What grows with each day would be a third larger at the end than on day 45, and thrice as large as on day 20.
	for name, bound := range map[string]struct {
		earlier int
		growth  float64
	}{"package bytes": {20, 1.5}, "kept changes": {45, 1.1}, "temporary files": {20, 1}, "server's kB": {45, 1.25}} {
		earlier, latest := slices.Max(levels[name][:bound.earlier]), slices.Max(levels[name][bound.earlier:])
		t.Logf("%s: at most %d before day %d, and %d since", name, earlier, bound.earlier, latest)
		if float64(latest) > bound.growth*float64(earlier) {
			t.Errorf("%s do not level off: %v", name, levels[name])
		}
	}
}

// shop is a project and the truth about it. Days are numbered from the first that is run.
type shop struct {
	*killedServer
	random    *rand.Rand
	temporary string
	day       int
	seen      map[string]int

	happened map[partition][]string // The customers in each partition.
	due      map[partition]int      // The day on which a partition that is not whole yet will be, or be declared a gap.
	gaps     map[string][]string
	optOuts  []string

	crm      map[string]bool // What a reader of the changes holds.
	sequence int
	deleted  int
}

type partition struct {
	source string
	day    int
}

func dateOf(day int) string {
	return time.Date(2025, 3, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func newShop(t *testing.T) *shop {
	s := &shop{
		killedServer: newKilledServer(t), random: rand.New(rand.NewPCG(*daysSeed, 0)), temporary: t.TempDir(), seen: map[string]int{},
		happened: map[partition][]string{}, due: map[partition]int{}, gaps: map[string][]string{}, crm: map[string]bool{},
	}
	s.environment = []string{"TMPDIR=" + s.temporary}
	s.replace("item.proto", `syntax = "proto3"; message Item { int64 id = 1; string title = 2; int64 number = 3; string note = 4; }`)
	s.replace("winnow.yaml", sixtyDaysProject)
	s.appendTo("templates/bought.sql", "SELECT customer AS xxid FROM orders WHERE dt BETWEEN ${start} AND ${stat_date}")
	s.appendTo("templates/visited.sql", "SELECT customer AS xxid FROM visits WHERE seen BETWEEN ${start} AND ${stat_date}")
	s.appendTo("templates/opted_out.sql", "SELECT customer AS xxid FROM opt_outs WHERE day <= ${stat_date}")
	s.appendTo("opt_outs.csv", "customer,day\n")
	for s.day = -historyDays; s.day < 0; s.day++ {
		s.receivePartitions()
	}
	s.start()
	return s
}

func (s *shop) appendTo(name, text string) {
	before, _ := os.ReadFile(filepath.Join(s.dir, name)) // It may be new.
	s.replace(name, string(before)+text)
}

func (s *shop) replace(name, text string) {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path+".new", []byte(text), 0o644))
	s.must(os.Rename(path+".new", path))
}

// happens draws whether an event happens today, one time in so many. History has none.
func (s *shop) happens(event string, oneIn int) bool {
	if s.day < 0 || s.random.IntN(oneIn) > 0 {
		return false
	}
	s.seen[event]++
	return true
}

func (s *shop) customer() string { return fmt.Sprint("c", s.random.IntN(customers)) }

func (s *shop) receivePartitions() {
	for _, source := range []string{"orders", "visits"} {
		today := partition{source, s.day}
		for range rowsADay {
			s.happened[today] = append(s.happened[today], s.customer())
		}
		switch {
		case s.happens("late", 20):
			s.due[today] = s.day + 1 + s.random.IntN(2)
		case s.happens("partial", 30):
			s.due[today] = s.day + 1
			s.writePartition(today, 3)
		case s.happens("missing", 30):
			s.due[today], s.happened[today] = s.day+2, nil
		default:
			s.writePartition(today, rowsADay)
		}
	}
	for p, day := range s.due {
		if day != s.day {
			continue
		}
		if delete(s.due, p); s.happened[p] != nil {
			s.writePartition(p, rowsADay)
		} else {
			s.recordGap(p)
		}
	}
	if s.day%4 == 0 {
		s.optOuts = append(s.optOuts, s.happened[partition{"orders", -historyDays}][len(s.optOuts)])
		s.appendTo("opt_outs.csv", s.optOuts[len(s.optOuts)-1]+","+dateOf(s.day)+"\n")
	}
}

func (s *shop) writePartition(p partition, rows int) {
	text := "customer,seen\n"
	for i, customer := range s.happened[p][:rows] {
		text += fmt.Sprintf("%s,%s %02d:30:00\n", customer, dateOf(p.day), i%24)
	}
	s.replace(fmt.Sprintf("%s/dt=%s/part.csv", p.source, dateOf(p.day)), text)
}

func (s *shop) recordGap(p partition) {
	s.gaps[p.source] = append(s.gaps[p.source], dateOf(p.day))
	project, err := os.ReadFile(filepath.Join(s.dir, "winnow.yaml"))
	s.must(err)
	declaration := regexp.MustCompile(`(?m)^(  ` + p.source + `: \{)(gaps: \[.*\], )?`)
	s.replace("winnow.yaml", declaration.ReplaceAllString(string(project), "${1}gaps: ["+strings.Join(s.gaps[p.source], ", ")+"], "))
}

// winback is the model's audience, from what really happened.
func (s *shop) winback() map[string]bool {
	within := func(source string, days int) (all []string) {
		for ago := range days {
			all = append(all, s.happened[partition{source, s.day - ago}]...)
		}
		return all
	}
	members := map[string]bool{}
	for _, customer := range within("orders", 30) {
		members[customer] = true
	}
	for _, customer := range slices.Concat(within("orders", 7), within("visits", 3), s.optOuts) {
		delete(members, customer)
	}
	return members
}

func (s *shop) runAudiences() {
	run := []string{"audience", "run", "--date", dateOf(s.day)}
	setup := "export TMPDIR=" + s.temporary
	if s.random.IntN(6) == 0 {
		s.killRun(run)
	}
	if s.happens("run on a full disk", 10) {
		runAfter(s.t, s.dir, setup+"\nulimit -f 0", run...).wantFailure(s.t, "winnow:")
	}
	got := runAfter(s.t, s.dir, setup, run...)
	whole := len(s.due) == 0
	if whole != (got.code == 0) {
		s.t.Fatalf("%s: the partitions %v are not whole, and the run ended with %d:\n%s", dateOf(s.day), s.due, got.code, got.stderr)
	}
	s.seen[map[bool]string{true: "delivered", false: "held back"}[whole]]++

	s.applyChanges()
	for _, delivery := range []string{"crm", "warehouse"} {
		latest := s.readManifest(filepath.Join(s.dir, "out", delivery, "latest.json"))
		if whole != (latest.Day == dateOf(s.day)) {
			s.t.Fatalf("%s: %s has the list of %q, and the partitions %v are not whole", dateOf(s.day), delivery, latest.Day, s.due)
		}
		held := s.crm
		if whole && delivery == "warehouse" {
			held = s.readList(latest, "members")
		}
		if want := s.winback(); whole && !maps.Equal(held, want) {
			s.t.Fatalf("%s: -model +%s:\n%s", dateOf(s.day), delivery, cmp.Diff(want, held))
		}
	}
}

// killRun kills a run once it has stored its job for the workers, unless it ends first.
func (s *shop) killRun(args []string) {
	jobs := func() []string {
		found, _ := filepath.Glob(filepath.Join(s.dir, ".winnow/runs/work/*/job.json")) // The pattern is sound.
		return found
	}
	before, command, ended := jobs(), s.command(args...), make(chan error, 1)
	s.must(command.Start())
	go func() { ended <- command.Wait() }()
	for len(ended) == 0 && !slices.ContainsFunc(jobs(), func(job string) bool { return !slices.Contains(before, job) }) {
		time.Sleep(time.Millisecond)
	}
	_, _ = command.Process.Kill(), <-ended
	if !command.ProcessState.Exited() {
		s.seen["run killed"]++
	}
}

type deliveredManifest struct {
	Delivery, Key, Day string
	Sequence           int
}

func (s *shop) readManifest(path string) (manifest deliveredManifest) {
	if data, err := os.ReadFile(path); !os.IsNotExist(err) {
		s.must(json.Unmarshal(data, &manifest))
	}
	return manifest
}

func (s *shop) readList(manifest deliveredManifest, name string) map[string]bool {
	data, err := os.ReadFile(filepath.Join(s.dir, "out", manifest.Delivery, manifest.Key, name+".jsonl"))
	s.must(err)
	list := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		var row struct{ XXID string }
		s.must(json.Unmarshal([]byte(line), &row))
		list[row.XXID] = true
	}
	return list
}

// applyChanges reads the folder of changes as the manual tells a receiver to. Its keys sort as their sequences do.
func (s *shop) applyChanges() {
	paths, err := filepath.Glob(filepath.Join(s.dir, "out/crm/*/manifest.json"))
	s.must(err)
	for _, path := range paths {
		if manifest := s.readManifest(path); manifest.Sequence > s.sequence {
			s.sequence = manifest.Sequence
			left := s.readList(manifest, "left")
			maps.DeleteFunc(s.crm, func(id string, _ bool) bool { return left[id] })
			maps.Copy(s.crm, s.readList(manifest, "entered"))
		}
	}
}

// updateCatalogue loads a dump in which every row has changed, takes one row down, and builds the index.
func (s *shop) updateCatalogue() {
	// The server is killed only at first, so that a leak in it has time to show.
	if s.day < simulatedDays/4 && s.happens("server killed", 4) {
		s.kill()
		s.start()
	}
	if s.happens("server on a full disk", 6) {
		giveBack := takeAway(s.t, s.process.Process.Pid, unix.RLIMIT_FSIZE)
		if status, answer := s.ask(http.DefaultClient, "PATCH", "/v1/tables/item/rows/0", `{"number": 0}`); status == http.StatusOK {
			s.t.Fatalf("a write to a full disk was acknowledged: %s", answer)
		}
		s.must(giveBack())
		awaitTrue(s.t, "the server is healthy again", func() bool {
			status, _ := s.ask(http.DefaultClient, "GET", "/healthz", "")
			return status == http.StatusOK
		})
	}
	var dump strings.Builder
	for id := 1; id <= loadedADay; id++ {
		fmt.Fprintf(&dump, `{"id": %d, "title": "item n%[1]d", "number": %d, "note": "%0*d"}`+"\n", id, s.day+1, noteBytes, s.day)
	}
	s.replace("dump.jsonl", dump.String())
	s.winnow("table", "load", "item", filepath.Join(s.dir, "dump.jsonl"))
	s.deleted++
	s.must(s.call("DELETE", fmt.Sprint("/v1/tables/item/rows/", s.deleted), "", new(any)))
	s.winnow("index", "build", "items")
	var found struct{ Total int }
	awaitTrue(s.t, "searches show today's rows", func() bool {
		s.must(s.call("GET", fmt.Sprint("/v1/indexes/items/search?count_all=true&filter=number:", s.day+1), "", &found))
		return found.Total == loadedADay-s.deleted
	})
}

// levels measures what must not grow without bound.
func (s *shop) levels() map[string]int {
	var status struct {
		Tables []struct {
			KeptChanges int `json:"kept_changes"`
		}
	}
	s.must(s.call("GET", "/v1/status", "", &status))
	process, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	s.must(err)
	memory, err := strconv.Atoi(string(regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(process)[1]))
	s.must(err)
	_, packageBytes := measure(filepath.Join(s.dir, ".winnow/indexes"))
	temporary, _ := measure(s.temporary)
	work, _ := measure(filepath.Join(s.dir, ".winnow/runs/work"))
	return map[string]int{"package bytes": packageBytes, "kept changes": status.Tables[0].KeptChanges, "temporary files": temporary + work, "server's kB": memory}
}

// measure passes over what the server deletes meanwhile.
func measure(dir string) (files, bytes int) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			files, bytes = files+1, bytes+int(info.Size())
		}
		return nil
	})
	return files, bytes
}
