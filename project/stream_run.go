package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/source/kafka"
)

const loopRetryDelay = 10 * time.Second

// chooseStreamed returns the tables that were named or, if none was, all that have streams.
func (s *Streams) chooseStreamed(named []string) ([]string, error) {
	for _, name := range named {
		if _, err := config.Lookup("table", s.config.Tables, name); err != nil {
			return nil, err
		}
	}
	if len(named) == 0 {
		return s.streamedTables(), nil
	}
	return slices.DeleteFunc(s.streamedTables(), func(name string) bool { return !slices.Contains(named, name) }), nil
}

// Follow holds tables and runs their streams, until ctx ends or every stream has stopped. With once, each stream
// runs until it has caught up, and gives up at its first failure. It returns the errors of the streams that stopped.
func (s *Streams) Follow(ctx context.Context, named []string, once bool) (err error) {
	tables, err := s.chooseStreamed(named)
	if err == nil && len(tables) == 0 {
		err = fmt.Errorf("there is nothing to follow: add `sources` or `publish` to a table in %s", config.FileName)
	}
	if err != nil {
		return err
	}
	var all []*source.Stream
	for _, name := range tables {
		t, release, holdErr := s.tables.Hold(ctx, name)
		if holdErr != nil {
			return holdErr
		}
		defer func() { err = errors.Join(err, release()) }()
		streams, err := s.ofTable(t, once)
		if err != nil {
			return err
		}
		for _, name := range s.names(name) {
			all = append(all, streams[name])
		}
	}
	if once {
		return catchUp(ctx, all)
	}
	ctx, stop := context.WithCancel(ctx)
	var beside sync.WaitGroup
	defer beside.Wait()
	defer stop()
	for _, loop := range s.loopsBesideStreams(tables) {
		beside.Go(func() {
			for err := loop.Run(ctx); err != nil && ctx.Err() == nil; err = loop.Run(ctx) {
				s.report.Notice("The %s: %v. Trying again.", loop.Name, err)
				_ = retry.Sleep(ctx, loopRetryDelay) // Run notices the end of ctx too.
			}
		})
	}
	return followAll(ctx, all)
}

// loopsBesideStreams returns the part of a server's work that a follower does too: derived cells, and the deltas of
// the indexes whose documents it publishes.
func (s *Streams) loopsBesideStreams(tables []string) (all []Loop) {
	for name, declared := range s.config.Indexes {
		if !slices.Contains(tables, declared.Table) {
			continue
		}
		all = append(all, s.indexes.indexDeriveLoops(name)...)
		for _, publication := range s.config.Tables[declared.Table].Publish {
			if publication.Index == name {
				all = append(all, Loop{Name: "deltas of index " + name, Run: func(ctx context.Context) error { return s.publishDeltas(ctx, name) }})
				break
			}
		}
	}
	return all
}

func (s *Streams) publishDeltas(ctx context.Context, name string) error {
	var told string
	return s.indexes.Follow(ctx, name, func(news indexer.Progress) {
		if news.Err != nil && news.Err.Error() != told {
			told = news.Err.Error()
			s.report.Notice("Index %s takes no deltas: %v", name, news.Err)
		}
	})
}

// followAll keeps a stream that has stopped ready for a resync, for as long as another is running.
func followAll(ctx context.Context, all []*source.Stream) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var stopped atomic.Int32
	return runEach(all, func(stream *source.Stream) error {
		for {
			err := stream.Follow(ctx)
			if err == nil {
				return nil
			}
			if int(stopped.Add(1)) == len(all) {
				giveUp()
				return err
			}
			stream.Notice("Stopped, while the other streams go on: %v", err)
			if stream.AwaitResync(ctx) != nil {
				return err
			}
			stopped.Add(-1)
		}
	})
}

// catchUp runs the streams in stages, so that each has all that it depends on.
func catchUp(ctx context.Context, all []*source.Stream) (err error) {
	var stages [3][]*source.Stream
	for _, stream := range all {
		stage := 0
		if _, publishes := stream.Driver.(kafka.Publisher); publishes {
			stage = 2
		} else if stream.After != nil {
			stage = 1
		}
		stages[stage] = append(stages[stage], stream)
	}
	for _, stage := range stages {
		if err = errors.Join(err, runEach(stage, func(stream *source.Stream) error { return stream.Run(ctx, true) })); ctx.Err() != nil {
			break
		}
	}
	return err
}

func runEach(streams []*source.Stream, run func(*source.Stream) error) error {
	failures := make([]error, len(streams))
	var running sync.WaitGroup
	for i, stream := range streams {
		running.Go(func() {
			if err := run(stream); err != nil {
				failures[i] = fmt.Errorf("%s: %w", stream, err)
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}

// Status describes the streams of the named tables, or of all.
func (s *Streams) Status(ctx context.Context, named []string) ([]source.Status, error) {
	tables, err := s.chooseStreamed(named)
	if err != nil {
		return nil, err
	}
	all := []source.Status{}
	for _, name := range tables {
		err := s.tables.With(ctx, name, func(t *table.Table) error {
			streams, err := s.ofTable(t, false)
			if err != nil {
				return err
			}
			names := s.names(name)
			statuses, failures := make([]source.Status, len(names)), make([]error, len(names))
			var asking sync.WaitGroup
			for i, name := range names {
				asking.Go(func() { statuses[i], failures[i] = streams[name].Status(ctx) })
			}
			asking.Wait()
			all = append(all, statuses...)
			return errors.Join(failures...)
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Resync makes a stream forget its place and start afresh.
func (s *Streams) Resync(ctx context.Context, tableName, name string) error {
	return s.with(ctx, tableName, name, func(stream *source.Stream) error { return stream.Resync(ctx) })
}

func (s *Streams) with(ctx context.Context, tableName, name string, use func(*source.Stream) error) error {
	return s.tables.With(ctx, tableName, func(t *table.Table) error {
		stream, err := s.stream(t, name)
		if err != nil {
			return err
		}
		return use(stream)
	})
}

func (s *Streams) loops() (all []Loop) {
	for _, tableName := range s.streamedTables() {
		for _, name := range s.names(tableName) {
			all = append(all, Loop{
				Name: "stream " + tableName + "." + name,
				Run: func(ctx context.Context) error {
					return s.with(ctx, tableName, name, func(stream *source.Stream) error { return stream.Run(ctx, false) })
				},
				Gauges: func(ctx context.Context) (gauges []Gauge) {
					// A failure shows as the loop's own.
					_ = s.with(ctx, tableName, name, func(stream *source.Stream) error {
						status, err := stream.Status(ctx)
						if err == nil {
							gauges = streamGauges(status)
						}
						return err
					})
					return gauges
				},
			})
		}
	}
	return all
}

func streamGauges(status source.Status) []Gauge {
	labels := map[string]string{"table": status.Table, "stream": status.Name, "kind": status.Kind}
	up := 0.0
	if status.State == source.Following {
		up = 1
	}
	gauges := []Gauge{
		{"winnow_stream_up", "Whether a stream is following, rather than retrying or stopped.", labels, up},
		{"winnow_stream_rows_total", "Rows that a stream has passed on.", labels, float64(status.Rows)},
		{"winnow_stream_dead_letters_total", "Rows and messages that a stream has set aside.", labels, float64(status.Bad)},
	}
	if status.Behind != nil {
		gauges = append(gauges, Gauge{"winnow_stream_behind", "Binlog bytes, messages, partitions or changes that are waiting.", labels, float64(*status.Behind)})
	}
	if status.LagSeconds != nil {
		gauges = append(gauges, Gauge{"winnow_stream_lag_seconds", "Time since a stream was last complete, or 0 if nothing is waiting.", labels, *status.LagSeconds})
	}
	return gauges
}
