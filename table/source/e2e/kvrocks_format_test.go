package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/table/source/sourcetest"
)

// The sample is every key that release 0.1.0 stored for a table with one source of each kind, as commands.
func TestKvrocksTableOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	kvrocksCluster(t) // which skips where there are no servers
	nodes, err := sourcetest.StartKvrocks(os.Getenv(sourcetest.KvrocksVariable), t.TempDir(), 1, "rocksdb.write_options.sync yes")
	check(t, err)
	t.Cleanup(nodes[0].Kill)
	for line := range strings.Lines(string(must(os.ReadFile("testdata/kvrocks-v1.txt")))) {
		var words [4]string
		count, _ := fmt.Sscanf(line, "%q %q %q %q", &words[0], &words[1], &words[2], &words[3])
		check(t, nodes[0].Do([]any{words[0], words[1], words[2], words[3]}[:count]...))
	}
	p := newProject(t, "int64 id = 1; string title = 2; int32 stock = 3; int32 score = 4;", fmt.Sprintf(
		"families: {text: [title], stock: [stock], quality: [score]}\nkvrocks: {addresses: [%s], password_env: PASSWORD}\n"+
			"sources: {warehouse: {families: [quality], hive: {path: days}}}", nodes[0].Address), "PASSWORD="+sourcetest.KvrocksPassword)
	rows := []string{`{"id":"1","title":"a","stock":7,"score":90}`, `{"id":"2","title":"b","stock":6,"score":80}`, `{"id":"4","title":"猫"}`}
	p.has(rows...)
	contains(t, p.run("table", "get", "t", "1", "--meta"), `"version":4`, `"source":"feed/0"`, `"source":"db"`, `"time":"2024-05-01T00:00:00Z"`)
	if changes, status := strings.Count(p.run("table", "log", "t"), "\n"), p.status()[0]; changes != 9 || status.Position != "dt=2024-05-01" {
		t.Errorf("%d changes, and %+v", changes, status)
	}
	p.write("old.csv", "id,title\n3,deleted\n4,replaced\n")
	p.run("table", "load", "t", "old.csv")
	p.has(rows...)
}

func TestKvrocksTakesOverATableWithItsDeletions(t *testing.T) {
	t.Parallel()
	node := kvrocksCluster(t)[0]
	p := newProject(t, "int64 id = 1; string title = 2;", "required: []", "PASSWORD="+sourcetest.KvrocksPassword)
	p.write("old.csv", "id,title\n1,a\n2,b\n3,c\n")
	p.run("table", "load", "t", "old.csv")
	p.run("table", "delete", "t", "3")
	p.write("t.backup", p.run("table", "backup", "t"))
	p.edit("required: []", fmt.Sprintf("kvrocks: {addresses: [%s], password_env: PASSWORD, name: moved}", node.Address))
	p.run("table", "restore", "t", "t.backup")
	p.has(threeTitles[:2]...)
	p.run("table", "load", "t", "old.csv")
	p.has(threeTitles[:2]...)
}
