// Command cluster times an index build on a local Flink and Spark against the direct runner.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// tinySize is the number of documents in the job that shows an engine's fixed cost.
const tinySize = 100

type benchmark struct {
	winnow, cluster, scratch string
	large, tiny              input
	repetitions              int
	engines                  []string
}

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (*benchmark, error) {
	b := &benchmark{winnow: os.Getenv("WINNOW"), tiny: input{size: tinySize}}
	flag.StringVar(&b.cluster, "cluster", "scripts/cluster", "the `script` that starts the engines")
	flag.IntVar(&b.large.size, "size", 2_000_000, "number of English documents")
	flag.StringVar(&b.large.snapshot, "snapshot", "", "an export of that corpus in a `folder`, instead of making one")
	flag.IntVar(&b.repetitions, "repetitions", 3, "runs of each build; the median is shown")
	engines := flag.String("engines", "flink,spark", "engines to measure")
	flag.Parse()
	if b.winnow == "" || b.repetitions < 1 {
		return nil, errors.New("start this with scripts/bench cluster, and with at least one repetition")
	}
	b.engines = strings.Split(*engines, ",")
	return b, nil
}

func (b *benchmark) run(ctx context.Context) (err error) {
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(cache, "cluster-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if err := errors.Join(b.prepare(ctx, &b.large), b.prepare(ctx, &b.tiny)); err != nil {
		return err
	}
	table := measure.NewTable("", "Worker processes", "Build", "Start-up of a job", "Local build", "Local CPU",
		"(Build - start-up) / local", "Engine's launch and first job")
	for _, engine := range b.engines {
		cells, err := b.compare(ctx, engine)
		if err != nil {
			return fmt.Errorf("%s: %w", engine, err)
		}
		table.Add(cells...)
	}
	fmt.Printf("### %s English documents, %d cores\n\n%s", humanize.Comma(int64(b.large.size)), runtime.NumCPU(), table)
	return nil
}

// compare alternates between the engine and the direct runner, and returns a row of the table.
func (b *benchmark) compare(ctx context.Context, engine string) (cells []string, err error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	script := func(action string) (measure.Result, error) {
		command := exec.CommandContext(context.WithoutCancel(ctx), b.cluster, engine, action)
		command.Env = append(os.Environ(), "PORT="+port)
		return measure.Run(command, 0)
	}
	if _, err := script("install"); err != nil {
		return nil, err
	}
	defer func() {
		_, stopErr := script("stop")
		err = errors.Join(err, stopErr)
	}()
	launch, err := script("start")
	if err != nil {
		return nil, err
	}
	if err := b.writeProject(engine, port); err != nil {
		return nil, err
	}
	first, err := b.build(ctx, engine, b.tiny)
	if err != nil {
		return nil, err
	}

	var startups, remotes, locals []measure.Result
	processes := runtime.NumCPU()
	for range b.repetitions {
		startup, startupErr := b.build(ctx, engine, b.tiny)
		remote, remoteErr := b.build(ctx, engine, b.large)
		local, localErr := b.build(ctx, "direct", b.large)
		if err := errors.Join(startupErr, remoteErr, localErr); err != nil {
			return nil, err
		}
		if remote.shards != local.shards {
			return nil, errors.New("the shards differ from the direct runner's")
		}
		log.Printf("%s: start-up %s, build %s, local %s", engine, measure.Seconds(startup.Wall), measure.Seconds(remote.Wall), measure.Seconds(local.Wall))
		startups, remotes, locals = append(startups, startup.Result), append(remotes, remote.Result), append(locals, local.Result)
		processes = min(processes, remote.processes)
	}
	startup, remote, local := measure.Median(startups), measure.Median(remotes), measure.Median(locals)
	return []string{
		engine, strconv.Itoa(processes), measure.Seconds(remote.Wall), measure.Seconds(startup.Wall), measure.Seconds(local.Wall),
		measure.Seconds(local.CPU), measure.Ratio(remote.Wall-startup.Wall, local.Wall), measure.Seconds(launch.Wall + first.Wall),
	}, nil
}

func (b *benchmark) path(name string) string { return filepath.Join(b.scratch, name) }
