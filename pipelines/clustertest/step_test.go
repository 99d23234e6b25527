package clustertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// stepExample is a binary with a row step, in a module of its own, and its project.
const stepExample = "../../examples/go/step"

func TestATeamsStepGivesTheSameShardsOnFlink(t *testing.T) {
	if os.Getenv(binaryVariable) == "" {
		t.Skip("run `make test-cluster`")
	}
	plainWorkers, binary := winnowWorkers(t), filepath.Join(t.TempDir(), "step")
	if said, err := exec.Command("go", "-C", stepExample, "build", "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	t.Setenv(binaryVariable, binary)
	flink := startEngine(t, "flink")
	onFlink := func(w workers) project {
		storage := t.TempDir()
		return newStepProject(t, storage, flink.settings(t, w, fmt.Sprintf("shared: [%q]", storage), severalProcesses))
	}
	build := func(p project, runner string) []string {
		return []string{"index", "build", "products", "--snapshot", p.url("snapshot"), "--out", p.url("index"), "--runner", runner, "--workers", "2"}
	}

	local := newStepProject(t, t.TempDir(), "")
	local.run(build(local, "direct")...)
	remote := onFlink(winnowWorkers(t))
	notices := remote.run(build(remote, "flink")...).stderr.String()
	t.Log(notices)
	if diff := cmp.Diff(local.shards(), remote.shards()); diff != "" {
		t.Errorf("the shards differ from the direct runner's:\n%s", diff)
	}
	for _, counted := range []string{`Shards: tasks \d+, worker processes 2`, `rows_filtered: 5,400`} {
		if !regexp.MustCompile(counted).MatchString(notices) {
			t.Errorf("the job's metrics lack %q", counted)
		}
	}
	found := remote.run("index", "search", "products", "maker:Harbour", "--from", remote.url("index"), "--json").stdout.String()
	if !strings.HasPrefix(found, `{"total":300,`) {
		t.Errorf("the package answers %s", found)
	}

	mixed := onFlink(plainWorkers)
	mixed.wantFailure(mixed.start(build(mixed, "flink")...), "step barcodes")
	mixed.wantUnpublished("index")
}

// newStepProject gives each of two makers 300 products, and tries each product with all ten check digits.
func newStepProject(t *testing.T, storage, runners string) project {
	p := project{t, t.TempDir(), storage}
	succeed(t, os.CopyFS(p.dir, os.DirFS(stepExample)))
	settings, err := os.ReadFile(filepath.Join(p.dir, "winnow.yaml"))
	succeed(t, err)
	p.write("winnow.yaml", strings.Replace(string(settings), "id: id", "id: id\n    range_rows: 500", 1)+runners)

	rows := []byte("id,title,barcode\n")
	for id := range 6000 {
		rows = fmt.Appendf(rows, "%d,kettle %d,200000%d%06d\n", id, id, 1+id/10%2, id)
	}
	p.write("products.csv", string(rows))
	p.run("table", "load", "product", filepath.Join(p.dir, "products.csv"))
	p.run("table", "export", "product", "--to", p.url("snapshot"))
	return p
}
