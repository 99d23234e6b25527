package indexer

import (
	"context"
	"errors"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/table"
)

const (
	// deltaInterval is the least time from one delta to the next. Changes that come meanwhile share a delta.
	deltaInterval = 150 * time.Millisecond
	// pollInterval is how soon an idle follower notices a build or a rollback by another process.
	pollInterval = 500 * time.Millisecond
	tidyInterval = 10 * time.Second
	retryDelay   = time.Second
	// Merges of up to this many documents are quick enough to hold up the next delta.
	inlineMergeDocuments = 3 << 10
	maxRunningMerges     = 2
)

// Progress is what a follower tells whenever the current package changes or following fails.
type Progress struct {
	// Manifest is the current package's. It is nil if Err is set.
	Manifest *pb.IndexManifest
	// Lag is how long the oldest change of a new delta waited to be published. It is 0 for other news.
	Lag time.Duration
	// Err is why the follower is waiting to try again. It may be index.ErrNotPublished or ErrNoPosition.
	Err error
}

// Follow keeps the current package, whichever that is, up to date with t until ctx ends.
func (r *Repository) Follow(ctx context.Context, t *table.Table, tell func(Progress)) {
	for ctx.Err() == nil {
		h, err := r.openHead(ctx, t)
		if err == nil {
			tell(Progress{Manifest: h.Manifest})
			f := &follower{head: h, tell: tell, merging: map[*merge]*fileNamer{}, finished: make(chan finishedMerge, maxRunningMerges)}
			err = errors.Join(f.run(ctx), h.close())
		}
		if !errors.Is(err, errOutdated) && ctx.Err() == nil {
			tell(Progress{Err: err})
			sleep(ctx, retryDelay)
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// follower follows one line of manifests, until someone else publishes.
type follower struct {
	*head
	tell     func(Progress)
	merging  map[*merge]*fileNamer
	finished chan finishedMerge
}

type finishedMerge struct {
	*merge
	err error
}

func (f *follower) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for range len(f.merging) {
			f.merging[(<-f.finished).merge].release()
		}
	}()
	if err := f.checkPosition(ctx); err != nil {
		return err
	}
	for tidied, tidiedAt := int64(-1), time.Now(); ; {
		started := time.Now()
		err := f.step(ctx)
		if err == nil && tidied != f.revision && time.Since(tidiedAt) > tidyInterval {
			tidied, tidiedAt, err = f.revision, time.Now(), f.tidy(ctx)
		}
		if err == nil {
			sleep(ctx, deltaInterval-time.Since(started))
			err = f.wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// step publishes one delta, together with any merge that has finished, and then sees to further merges.
func (f *follower) step(ctx context.Context) error {
	select {
	case done := <-f.finished:
		defer f.merging[done.merge].release() // Once its shards are published.
		delete(f.merging, done.merge)
		if done.err != nil {
			return done.err
		}
		if err := f.finishMerge(done.merge); err != nil {
			return err
		}
	default:
	}
	first, err := f.applyChanges(ctx)
	if err == nil {
		err = f.startMerge(ctx)
	}
	if err != nil || f.Manifest.Revision == f.revision {
		return err
	}
	if err := f.commit(ctx); err != nil {
		return err
	}
	news := Progress{Manifest: f.Manifest}
	if !first.IsZero() {
		news.Lag = time.Since(first)
	}
	f.tell(news)
	return nil
}

func (f *follower) startMerge(ctx context.Context) error {
	chosen := chooseMerge(f.Package, func(name string) bool {
		for m := range f.merging {
			if m.sources[name] != nil {
				return true
			}
		}
		return false
	})
	if chosen == nil {
		return nil
	}
	if liveCount(f.Package, chosen) <= inlineMergeDocuments {
		return f.mergeNow(ctx, chosen)
	}
	if len(f.merging) == maxRunningMerges {
		return nil
	}
	m, err := f.beginMerge(chosen)
	if err != nil {
		return err
	}
	files, err := f.repository.leaseFiles(ctx)
	if err != nil {
		return err
	}
	f.merging[m] = files
	go func() { f.finished <- finishedMerge{m, f.runMerge(ctx, m, files)} }()
	return nil
}

func liveCount(p *index.Package, shards []int) (documents int64) {
	for _, i := range shards {
		documents += p.LiveCount(i)
	}
	return documents
}

// wait returns when there is a change, or after a while. It fails if someone else has published.
func (f *follower) wait(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	if err := f.table.Wait(waiting, PositionOf(f.Manifest)); waiting.Err() == nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	versions, err := publish.Read(ctx, f.repository.Folder)
	if err != nil {
		return err
	}
	return f.checkCurrent(versions)
}

// tidy lets the change log be trimmed, and removes the files that earlier deltas needed.
func (f *follower) tidy(ctx context.Context) error {
	files, err := f.repository.leaseFiles(ctx)
	if err != nil {
		return err
	}
	f.files.release()
	f.files = files
	if _, err := f.holdPosition(ctx); err != nil {
		return err
	}
	_, err = f.repository.sweep(ctx, deltasDir, manifestsDir)
	return err
}
