package measure_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

func TestRunCapturesOutputAndMemory(t *testing.T) {
	result, err := measure.Run(exec.CommandContext(t.Context(), "echo", "hello"), time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	if string(result.Stdout) != "hello\n" || result.Stopped || result.PeakMemory < 100<<10 {
		t.Errorf("got %+v", result)
	}
}

func TestRunReportsStandardErrorOfAFailure(t *testing.T) {
	_, err := measure.Run(exec.CommandContext(t.Context(), "sh", "-c", "echo $((6*7)) >&2; exit 1"), time.Hour)
	if err == nil || !strings.Contains(err.Error(), "42") {
		t.Errorf("got %v", err)
	}
}

func TestRunStopsAtTheLimit(t *testing.T) {
	result, err := measure.Run(exec.CommandContext(t.Context(), "sleep", "600"), time.Millisecond)
	if err != nil || !strings.HasPrefix(result.Cells()[0], "stopped after") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestFolderSize(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "nested"), 0o750); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "nested/b"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("four"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if size, err := measure.FolderSize(dir); size != 8 || err != nil {
		t.Errorf("got %d, %v; want 8", size, err)
	}
}

func ExampleTable() {
	runs := []measure.Result{{Wall: 9 * time.Second}, {Wall: time.Second}, {Wall: 2 * time.Second}}
	median, total := measure.Median(runs), measure.Total(runs...)
	table := measure.NewTable("Run", "Wall", "Ratio")
	table.Add("median", measure.Seconds(median.Wall))
	table.Add("total", measure.Seconds(total.Wall), measure.Ratio(total.Wall, median.Wall))
	fmt.Print(table)
	// Output:
	// | Run    |    Wall | Ratio |
	// | ------ | ------: | ----: |
	// | median |  2.00 s |       |
	// | total  | 12.00 s | 6.00x |
}

func ExampleGrid() {
	var grid measure.Grid
	for _, run := range []struct {
		job, shape string
		ms         time.Duration
	}{{"scan", "ordinary", 10}, {"scan", "wide", 90}, {"scan", "wide", 30}, {"scan", "wide", 20}, {"bare", "wide", 15}} {
		grid.Add(run.job, run.shape, false, measure.Result{CPU: run.ms * time.Millisecond})
		grid.Add(run.job, run.shape, true, measure.Result{CPU: 10 * run.ms * time.Millisecond})
	}
	fmt.Print(grid.AgainstOrdinary(measure.CPU, []string{"scan"}))
	fmt.Print(grid.Against(measure.CPU, []string{"bare"}, map[string]string{"bare": "scan"}))
	// Output:
	// |      | ordinary |            wide |
	// | ---- | -------: | --------------: |
	// | scan | 10 / 100 | 30 / 300 (3.0x) |
	// |      | ordinary |            wide |
	// | ---- | -------: | --------------: |
	// | bare |          | 15 / 150 (2.0x) |
}
