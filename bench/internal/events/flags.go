package events

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// Flags are those that the benchmarks on events share.
type Flags struct {
	events, ids, layouts []string
	// Peers is empty if the flag says "none".
	Peers         []string
	Repetitions   int
	Mornings      int
	Prepare, Keep bool
	discard       bool
}

// Parse adds the shared flags to those that are defined, and parses the command line.
func (f *Flags) Parse(knownPeers ...string) error {
	pflag.StringSliceVar(&f.events, "events", []string{"20M"}, "numbers of events, such as 2M or 500k, of which a user has 20 on average")
	pflag.StringSliceVar(&f.ids, "ids", []string{string(Integers), string(Text), string(UUIDs)}, "kinds of id; also url and skewed")
	pflag.StringSliceVar(&f.layouts, "layouts", []string{string(OneFile), string(Daily)}, "one file, or a partition for each day; also hourly, delta, iceberg and orc")
	pflag.StringSliceVar(&f.Peers, "peers", []string{"clickhouse", "duckdb"}, fmt.Sprintf("any of %v, or none", knownPeers))
	pflag.IntVar(&f.Repetitions, "repetitions", 3, "runs of each command, whose median is shown")
	pflag.IntVar(&f.Mornings, "mornings", 1, "daily runs that come before the next day's run or a later question, except with one file")
	pflag.BoolVar(&f.Prepare, "prepare", false, "fill the cache and measure nothing")
	pflag.BoolVar(&f.Keep, "keep", false, "keep each project, and print its folder")
	pflag.BoolVar(&f.discard, "discard", false, "delete each shape's events from the cache once it is measured")
	pflag.Parse()
	f.Repetitions, f.Mornings = max(f.Repetitions, 1), min(max(f.Mornings, 1), Days-1)
	f.Peers = slices.DeleteFunc(f.Peers, func(name string) bool { return name == "none" })
	for _, name := range f.Peers {
		if !slices.Contains(knownPeers, name) {
			return fmt.Errorf("no peer %q: choose from %v, or none", name, knownPeers)
		}
	}
	return nil
}

// EachProject calls use with an empty project for each size and shape that the flags name.
func (f *Flags) EachProject(ctx context.Context, use func(Project) error) error {
	var chosen []Data
	for _, size := range f.events {
		count, unit, err := humanize.ParseSI(size)
		if err != nil || unit != "" {
			return fmt.Errorf("--events %s: write a number, such as 2000000, 2M or 500k", size)
		}
		for _, ids := range f.ids {
			for _, layout := range f.layouts {
				data, err := New(int(count), IDs(ids), Layout(layout))
				if err != nil {
					return err
				}
				chosen = append(chosen, data)
			}
		}
	}
	for _, data := range chosen {
		err := f.WithProject(ctx, data, use)
		if err == nil && f.discard {
			err = os.RemoveAll(data.dir)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", data, err)
		}
	}
	return nil
}

// WithProject generates the data if need be, and calls use with an empty project in a folder of its own.
func (f *Flags) WithProject(ctx context.Context, data Data, use func(Project) error) error {
	if err := data.Generate(ctx); err != nil {
		return err
	}
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	projects := filepath.Join(cache, "projects")
	if err := os.MkdirAll(projects, 0o755); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(projects, filepath.Base(data.dir)+"-")
	if err != nil {
		return err
	}
	err = use(Project{Data: data, Folder: folder})
	if f.Keep {
		log.Printf("kept the project %s", folder)
		return err
	}
	return errors.Join(err, os.RemoveAll(folder))
}
