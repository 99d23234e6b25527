// Command commands times the commands for tables, snapshots and indexes on unusual shapes of data, beside ordinary rows
// of the same size and beside bare libraries. See bench/README.md.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

const (
	growth     = 10
	quickLimit = 150 * time.Millisecond
)

type benchmark struct {
	megabytes, repetitions int
	shapes                 []shape
	profiles, bare         string

	dir  string
	grid measure.Grid
}

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (b *benchmark, err error) {
	b = &benchmark{}
	flag.IntVar(&b.megabytes, "megabytes", 20, "size of the large input; the small one is a tenth of it")
	flag.IntVar(&b.repetitions, "repetitions", 3, "runs of each command, whose median is shown")
	flag.StringVar(&b.profiles, "profiles", "", "a `folder` for a CPU profile of each command on each large input")
	flag.StringVar(&b.bare, "bare", "", "the built `program` of bench/commands/bare")
	only := flag.String("shapes", "", "the shapes to measure beside the ordinary one, with commas between (default: all)")
	if flag.Parse(); b.bare == "" || min(b.megabytes, b.repetitions) < 1 {
		return nil, errors.New("start this with scripts/bench commands, and with at least one megabyte and one repetition")
	}
	b.shapes = slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool {
		return *only != "" && s.name != shapes[0].name && !slices.Contains(strings.Split(*only, ","), s.name)
	})
	if b.profiles != "" {
		b.profiles, err = filepath.Abs(b.profiles)
	}
	return b, err
}

func (b *benchmark) run(ctx context.Context) error {
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	b.dir = filepath.Join(cache, "commands", "project")
	defer os.RemoveAll(b.dir)
	var demos []measure.Result
	for range b.repetitions { // The shapes take turns, so that a slow spell of the machine does not fall on one.
		for _, s := range b.shapes {
			for _, large := range []bool{false, true} {
				if err := b.timeSteps(ctx, s, large); err != nil {
					return fmt.Errorf("shape %s: %w", s.name, err)
				}
			}
		}
		demo, err := measure.Run(measure.Winnow(ctx, b.dir, "demo", filepath.Join(b.dir, "demo")), 0)
		if err != nil {
			return err
		}
		demos = append(demos, demo)
	}
	b.report()
	fmt.Printf("`demo` takes %s.\n", measure.Seconds(measure.Median(demos).Wall))
	return nil
}

// timeSteps runs every step on new projects of one shape and size.
func (b *benchmark) timeSteps(ctx context.Context, s shape, large bool) error {
	size := b.megabytes * 1e6
	if !large {
		size /= growth
	}
	if err := os.RemoveAll(b.dir); err != nil {
		return err
	}
	id, err := s.write(b.dir, size)
	if err != nil {
		return err
	}
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer discard.Close()
	fill := strings.NewReplacer("ID", strings.Trim(id, `"`), "ROW", `{"id":`+id+`,"text":"changed"}`)
	for i, step := range steps {
		line, kept, _ := strings.Cut(step.line, " > ")
		args := strings.Fields(fill.Replace(line))
		cmd := measure.Winnow(ctx, ".", args...)
		if step.kind == bare {
			cmd = exec.CommandContext(ctx, b.bare, args...)
		} else if b.profiles != "" && large && step.kind != hidden {
			name := s.name + "-" + strings.NewReplacer("`", "", " ", "-").Replace(title(i))
			cmd.Env = append(os.Environ(), "WINNOW_CPU_PROFILE="+filepath.Join(b.profiles, name))
		}
		var result measure.Result
		if cmd.Dir = b.dir; slices.Contains(args, "--listen") {
			result, err = untilReady(cmd)
		} else if kept != "" {
			if result, err = measure.Run(cmd, 0); err == nil {
				err = os.WriteFile(filepath.Join(b.dir, kept), result.Stdout, 0o644)
			}
		} else {
			cmd.Stdout = discard
			result, err = measure.Run(cmd, 0)
		}
		if err != nil {
			return err
		}
		if step.kind != hidden {
			b.grid.Add(title(i), s.name, large, result)
		}
	}
	return nil
}

// untilReady times a server until it prints its address, and then stops it.
func untilReady(cmd *exec.Cmd) (measure.Result, error) {
	output, err := cmd.StdoutPipe()
	start := time.Now()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return measure.Result{}, err
	}
	_, err = bufio.NewReader(output).ReadString('\n')
	return measure.Result{Wall: time.Since(start)}, errors.Join(err, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}

func (b *benchmark) report() {
	jobOf := map[string]string{}
	for i, s := range steps {
		if s.kind == bare {
			jobOf[title(i)] = title(i - 1)
		}
	}
	sizes := fmt.Sprintf("%g MB / %d MB of JSON Lines", float64(b.megabytes)/growth, b.megabytes)
	fmt.Printf("CPU time in ms on %s. In brackets, the larger against ordinary rows of the same size.\n\n%s\n",
		sizes, b.grid.AgainstOrdinary(measure.CPU, titlesOf(bulk)))
	fmt.Printf("CPU time in ms of a bare library. In brackets, Winnow's command against it on the larger input.\n\n%s\n",
		b.grid.Against(measure.CPU, titlesOf(bare), jobOf))
	fmt.Printf("Wall time in ms. The target is %d, and the floor is `--version`.\n\n%s\n", quickLimit.Milliseconds(), b.grid.Times(measure.Wall, titlesOf(quick)))
}
