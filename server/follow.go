package server

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server/internal/supervisor"
	"github.com/winnow-project/winnow/table/source"
)

// FollowOptions adjust Follow.
type FollowOptions struct {
	// Tables are those to follow. None means all that have streams.
	Tables []string
	// Once runs each stream only until it has caught up, or has failed.
	Once bool
}

// Follow holds tables and runs their streams, until ctx ends or every stream has stopped. It also keeps their derived
// cells current, and the indexes whose documents they publish. It returns the errors of the streams that stopped.
func Follow(ctx context.Context, p *project.Project, options FollowOptions) (err error) {
	tables, err := p.Streams.Followed(ctx, options.Tables)
	if err != nil {
		return err
	}
	release, err := p.Tables.HoldAll(ctx, tables)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	f := &follower{project: p, background: supervisor.New(p.Report, func(string) {})}
	if options.Once {
		stop := f.background.Start(ctx, p.Tables.Trimmers(tables))
		defer stop()
		return p.Streams.CatchUp(ctx, tables)
	}
	return f.run(ctx, append(p.Loops(tables), f.deltaLoops(tables)...))
}

type follower struct {
	project    *project.Project
	background *supervisor.Supervisor
	streams    atomic.Int32 // Those that have not stopped.
	giveUp     func()
}

// deltaLoops keeps current the indexes whose documents are published.
func (f *follower) deltaLoops(tables []string) (loops []project.Loop) {
	seen := map[string]bool{"": true}
	for _, name := range tables {
		for _, publication := range f.project.Config.Tables[name].Publish {
			if seen[publication.Index] {
				continue
			}
			seen[publication.Index] = true
			work := "deltas of index " + publication.Index
			tell := func(news indexer.Progress) { f.background.SetProblem(work, news.Err) }
			follow := func(ctx context.Context) error { return f.project.Indexes.Follow(ctx, publication.Index, tell) }
			loops = append(loops, project.Loop{Name: work, Run: follow})
		}
	}
	return loops
}

func (f *follower) run(ctx context.Context, loops []project.Loop) error {
	ctx, f.giveUp = context.WithCancel(ctx)
	defer f.giveUp()
	causes := make([]error, len(loops))
	for i, loop := range loops {
		if loop.AwaitResync != nil {
			f.streams.Add(1)
			loops[i].Run = func(ctx context.Context) error { return f.runStream(ctx, loop, &causes[i]) }
		}
	}
	stop := f.background.Start(ctx, loops)
	<-ctx.Done()
	stop()
	return errors.Join(causes...)
}

// runStream leaves to the supervisor the failures that may pass. After any other it sets cause, and keeps the stream
// ready for a resync for as long as another is running.
func (f *follower) runStream(ctx context.Context, stream project.Loop, cause *error) error {
	for {
		err := stream.Run(ctx)
		if !source.Stops(err) {
			return err
		}
		*cause = fmt.Errorf("%s: %w", stream.Name, err)
		if f.streams.Add(-1) == 0 {
			f.giveUp()
			return nil
		}
		f.project.Report.Notice("%s: Stopped, while the other streams go on: %v", stream.Name, err)
		if stream.AwaitResync(ctx) != nil {
			return nil
		}
		*cause = nil
		f.streams.Add(1)
	}
}
