// Command commands times the table, snapshot and index commands on unusual shapes of data, beside ordinary rows
// of the same size. See bench/README.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

const (
	growth = 10
	// smallLimit is the time within which a command that does not read the whole table should answer.
	smallLimit = 150 * time.Millisecond
)

// step is a command line. In it, ID stands for a row's id and ROW for a change to that row.
type step struct {
	line  string
	small bool
}

// The steps run in this order, each on what the earlier ones left.
var steps = []step{
	{"init rows -C draft", false},
	{"check", true},
	{"table load row rows", false},
	{"table get row ID", true},
	{"table scan row", false},
	{"table export row --to snapshot", false},
	{"snapshot inspect snapshot", false},
	{"snapshot dump snapshot", false},
	{"index build rows --snapshot snapshot", false},
	{"table put row ROW", true},
	{"index update rows", true},
	{"index verify rows", false},
	{"index dump rows", false},
	{"index versions rows", true},
	{"index prune rows", true},
}

func (s step) name() string {
	words := strings.Fields(s.line)
	if words[0] == "init" || words[0] == "check" {
		return words[0]
	}
	return words[0] + " " + words[1]
}

var (
	megabytes = flag.Int("megabytes", 20, "size of the large input; the small one is a tenth of it")
	only      = flag.String("shapes", "", "the shapes to measure beside the ordinary one, with commas between (default: all)")
	profiles  = flag.String("profiles", "", "a `folder` for a CPU profile of each command on each large input")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "commands:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	chosen := slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool {
		return *only != "" && s.name != shapes[0].name && !slices.Contains(strings.Split(*only, ","), s.name)
	})
	var small, large [][]measure.Result
	for _, s := range chosen {
		first, err := timeSteps(ctx, s, *megabytes*1e6/growth, "")
		if err != nil {
			return err
		}
		second, err := timeSteps(ctx, s, *megabytes*1e6, *profiles)
		if err != nil {
			return err
		}
		small, large = append(small, first), append(large, second)
	}
	floor, err := measure.Run(exec.CommandContext(ctx, os.Getenv("WINNOW"), "--version"), 0)
	if err != nil {
		return err
	}
	report(chosen, small, large, floor)
	return nil
}

// timeSteps runs every step on a new project of one shape and size.
func timeSteps(ctx context.Context, s shape, size int, profiles string) ([]measure.Result, error) {
	cache, err := measure.CacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "commands", "project")
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	id, err := s.write(dir, size)
	if err != nil {
		return nil, err
	}
	fill := strings.NewReplacer("ID", strings.Trim(id, `"`), "ROW", `{"id":`+id+`,"text":"changed"}`)
	var results []measure.Result
	for _, step := range steps {
		cmd := exec.CommandContext(ctx, os.Getenv("WINNOW"), strings.Fields(fill.Replace(step.line))...)
		cmd.Dir, cmd.Stdout = dir, io.Discard
		if profiles != "" {
			path, err := filepath.Abs(filepath.Join(profiles, s.name+"-"+strings.ReplaceAll(step.name(), " ", "-")))
			if err != nil {
				return nil, err
			}
			cmd.Env = append(os.Environ(), "WINNOW_CPU_PROFILE="+path)
		}
		result, err := measure.Run(cmd, 0)
		if err != nil {
			return nil, fmt.Errorf("shape %s: %w", s.name, err)
		}
		results = append(results, result)
	}
	return results, nil
}

func report(chosen []shape, small, large [][]measure.Result, floor measure.Result) {
	headings := []string{"Command"}
	for _, s := range chosen {
		headings = append(headings, s.name)
	}
	bulk, quick := measure.NewTable(headings...), measure.NewTable(headings...)
	for i, step := range steps {
		cells := []string{"`" + step.name() + "`"}
		for j := range chosen {
			a, b := small[j][i], large[j][i]
			switch cell := fmt.Sprintf("%d / %d", a.CPU.Milliseconds(), b.CPU.Milliseconds()); {
			case step.small:
				cells = append(cells, fmt.Sprintf("%d / %d", a.Wall.Milliseconds(), b.Wall.Milliseconds()))
			case j == 0:
				cells = append(cells, cell)
			default:
				cells = append(cells, fmt.Sprintf("%s (%.1fx)", cell, float64(b.CPU)/float64(large[0][i].CPU)))
			}
		}
		if step.small {
			quick.Add(cells...)
		} else {
			bulk.Add(cells...)
		}
	}
	sizes := fmt.Sprintf("%g MB / %d MB of JSON Lines", float64(*megabytes)/growth, *megabytes)
	fmt.Printf("CPU time in ms on %s. In brackets, the larger against ordinary rows of the same size.\n\n%s\n", sizes, bulk)
	fmt.Printf("Wall time in ms on %s. The target is %d, and the floor, `winnow --version`, is %d.\n\n%s",
		sizes, smallLimit.Milliseconds(), floor.Wall.Milliseconds(), quick)
}
