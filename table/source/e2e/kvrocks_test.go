package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/source/sourcetest"
)

var kvrocksCluster = shared(sourcetest.KvrocksVariable, func(program, dir string) ([]*sourcetest.Kvrocks, error) {
	nodes, err := sourcetest.StartKvrocks(program, dir, 2, "rocksdb.write_options.sync yes")
	for _, node := range nodes {
		started.Store(&node.Process, true)
	}
	return nodes, err
})

// twoMachines returns two projects that share nothing but a table, each through another node.
func twoMachines(t *testing.T) (machines [2]*project) {
	for i, node := range kvrocksCluster(t) {
		p := newProject(t, "int64 id = 1; int64 left = 2; int64 right = 3; string title = 4;",
			fmt.Sprintf("kvrocks: {addresses: [%s], password_env: PASSWORD, name: %s}", node.Address, t.Name()),
			"PASSWORD="+sourcetest.KvrocksPassword)
		p.edit("tables:", "indexes: {i: {table: t, fields: {title: {type: text}, left: {type: int}, right: {type: int}}}}\ntables:")
		machines[i] = p
	}
	return machines
}

func TestKvrocksLoadsThatRaceLoseNoField(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	machines := twoMachines(t)
	var racing errgroup.Group
	for i, field := range []string{"left", "right"} { // Both are in one cell.
		var csv strings.Builder
		fmt.Fprintf(&csv, "id,%s\n", field)
		for id := range rows {
			fmt.Fprintf(&csv, "%d,%d\n", id, id+i+1)
		}
		machines[i].write("rows.csv", csv.String())
		racing.Go(func() error {
			if _, stderr, err := machines[i].try("table", "load", "t", "rows.csv"); err != nil {
				return fmt.Errorf("%w\n%s", err, stderr)
			}
			return nil
		})
	}
	machines[0].run("index", "build", "i") // From whatever is there so far.
	check(t, racing.Wait())
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprintf(`{"id":"%d","left":%d,"right":%d,"title":""}`, id, id+1, id+2))
	}
	machines[0].has(want...)

	// Replaying the log completes the export.
	machines[1].run("table", "put", "t", `{"id": 5, "title": "written elsewhere"}`)
	machines[1].run("table", "delete", "t", "6")
	machines[0].run("index", "update", "i")
	contains(t, machines[0].run("index", "search", "i", "elsewhere"), "1 hit")
	machines[1].run("index", "build", "i")
	updated, fresh := machines[0].run("index", "dump", "i"), machines[1].run("index", "dump", "i")
	if updated != fresh || strings.Count(fresh, "\n") != rows-1 {
		t.Errorf("the updated index has %d bytes of documents, and a fresh one %d", len(updated), len(fresh))
	}
}

func TestKvrocksIsExportedInPartsThatHaveEveryRow(t *testing.T) {
	t.Parallel()
	const rows, gap = 60_000, 1 << 47 // The ids spread over all keys, so each part that splits off has some.
	p := twoMachines(t)[0]
	p.env = append(p.env, "GOMAXPROCS=4")
	var csv strings.Builder
	csv.WriteString("id,left\n")
	for row := range rows {
		fmt.Fprintf(&csv, "%d,%d\n", row*gap, row)
	}
	p.write("rows.csv", csv.String())
	p.run("table", "load", "t", "rows.csv")
	snapshot := t.TempDir()
	p.run("table", "export", "t", "--to", snapshot)
	parts, err := filepath.Glob(filepath.Join(snapshot, "*.sst"))
	check(t, err)
	if len(parts) < 2 {
		t.Errorf("the export has %d parts", len(parts))
	}
	contains(t, p.run("table", "load", "t", snapshot), "60,000 rows with 60,000 ids", "0 added, 0 updated, 60,000 unchanged")
}

func TestKvrocksCountersThatRaceLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const each = 12
	machines := twoMachines(t)
	machines[0].run("table", "put", "t", `{"id": 1, "left": 0}`)
	var racing errgroup.Group
	for _, p := range machines {
		racing.Go(func() error {
			for done := 0; done < each; {
				var row struct {
					Version json.Number
					Fields  struct{ Left int }
				}
				stdout, stderr, err := p.try("table", "get", "t", "1", "--meta")
				if err != nil || json.Unmarshal([]byte(stdout), &row) != nil {
					return fmt.Errorf("get: %s%s", stdout, stderr)
				}
				_, stderr, err = p.try("table", "put", "t", fmt.Sprintf(`{"id": 1, "left": %d}`, row.Fields.Left+1), "--if-version", row.Version.String())
				if err == nil {
					done++
				} else if !strings.Contains(stderr, "version") {
					return fmt.Errorf("put: %s", stderr)
				}
			}
			return nil
		})
	}
	check(t, racing.Wait())
	machines[1].has(fmt.Sprintf(`{"id":"1","left":%d,"right":0,"title":""}`, 2*each))
}
