package indexer

import (
	"context"
	"errors"
	"time"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/internal/retry"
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
)

// Progress is what a follower tells whenever the current package changes or following fails.
type Progress struct {
	// Manifest is the current package's. It is nil if Err is set.
	Manifest *pb.IndexManifest
	// Err is why the follower is waiting to try again. It may be index.ErrNotPublished or ErrNoPosition.
	Err error
}

// Follow keeps the current package, whichever that is, up to date with t until ctx ends.
func (r *Repository) Follow(ctx context.Context, t *table.Table, tell func(Progress)) {
	for ctx.Err() == nil {
		h, err := r.openHead(ctx, t)
		if err == nil {
			f := &follower{head: h, tell: tell}
			err = errors.Join(f.run(ctx), h.close())
		}
		if !errors.Is(err, errOutdated) && ctx.Err() == nil {
			tell(Progress{Err: err})
			_ = retry.Sleep(ctx, retryDelay) // The loop ends with ctx.
		}
	}
}

// follower follows one line of manifests, until someone else publishes.
type follower struct {
	*head
	tell func(Progress)
	// merging holds at most one merge for each tier, so that a large one never keeps small shards from being merged.
	merging [len(tiers)]*backgroundMerge
}

type backgroundMerge struct {
	*merge
	files *fileNamer
	done  chan struct{}
	err   error
}

func (f *follower) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for _, m := range f.merging {
			if m != nil {
				<-m.done
				m.files.lease.Release()
			}
		}
	}()
	if err := f.checkPosition(ctx); err != nil {
		return err
	}
	var told, tidied int64 = -1, -1 // The revisions at which that was last done.
	tidiedAt := time.Now()
	for {
		started := time.Now()
		if err := f.step(ctx); err != nil {
			return err
		}
		if told != f.revision {
			told = f.revision
			f.tell(Progress{Manifest: f.Manifest})
		}
		if tidied != f.revision && time.Since(tidiedAt) > tidyInterval {
			if err := f.tidy(ctx); err != nil {
				return err
			}
			tidied, tidiedAt = f.revision, time.Now()
		}
		if err := f.startMerges(ctx); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, deltaInterval-time.Since(started)); err != nil {
			return err
		}
		if err := f.wait(ctx); err != nil {
			return err
		}
	}
}

// step publishes one delta, together with the merges that have finished.
func (f *follower) step(ctx context.Context) error {
	var finished []*publish.Held
	defer func() {
		for _, lease := range finished {
			lease.Release() // Not before its merge's shards are published.
		}
	}()
	for t, m := range f.merging {
		if m == nil || !m.isDone() {
			continue
		}
		finished, f.merging[t] = append(finished, m.files.lease), nil
		if m.err != nil {
			return m.err
		}
		if err := f.finishMerge(ctx, m.merge); err != nil {
			return err
		}
	}
	if err := f.applyChanges(ctx, f.running()...); err != nil {
		return err
	}
	return f.commit(ctx, finished...)
}

func (m *backgroundMerge) isDone() bool {
	select {
	case <-m.done:
		return true
	default:
		return false
	}
}

func (f *follower) running() (merges []*merge) {
	for _, m := range f.merging {
		if m != nil {
			merges = append(merges, m.merge)
		}
	}
	return merges
}

func (f *follower) startMerges(ctx context.Context) error {
	for t := range tiers {
		if f.merging[t] != nil {
			continue
		}
		chosen := tiers[t].choose(f.Package, f.running())
		if chosen == nil {
			continue
		}
		files, err := f.repository.leaseFiles(ctx)
		if err != nil {
			return err
		}
		begun, err := f.beginMerge(chosen)
		if err != nil {
			files.lease.Release()
			return err
		}
		m := &backgroundMerge{merge: begun, files: files, done: make(chan struct{})}
		f.merging[t] = m
		go func() {
			defer close(m.done)
			m.err = f.runMerge(ctx, m.merge, files)
		}()
	}
	return nil
}

// wait returns when there is a change, or after a while. It fails if someone else has published.
func (f *follower) wait(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	if err := f.table.Wait(waiting, PositionOf(f.Manifest)); waiting.Err() == nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	versions, err := publish.Read(ctx, f.repository.folder)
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
	f.files.lease.Release()
	f.files = files
	if _, err := f.holdPosition(ctx); err != nil {
		return err
	}
	return f.repository.tidy(ctx, f.table)
}
