package indexer_test

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/schema/pb"
)

// follow runs a follower until the test ends. It returns a function that waits for it to catch up, and returns its manifest.
func (c *catalogue) follow(r *indexer.Repository) (await func() *pb.IndexManifest) {
	var newest atomic.Pointer[pb.IndexManifest]
	var running sync.WaitGroup
	c.Cleanup(running.Wait)
	running.Go(func() {
		r.Follow(c.Context(), c.table, func(news indexer.Progress) {
			if newest.Store(news.Manifest); news.Err != nil {
				c.Error(news.Err)
			}
		})
	})
	return func() (manifest *pb.IndexManifest) {
		c.Helper()
		_, end, err := c.table.LogBounds(c.Context())
		c.must(err)
		c.eventually("the follower caught up", func() bool {
			manifest = newest.Load()
			return indexer.PositionOf(manifest).Equal(end)
		})
		return manifest
	}
}

func TestEditsDuringAMergeAreNotUndoneByIt(t *testing.T) { eachWayOfMerging(t, testEditsDuringAMerge) }

func testEditsDuringAMerge(t *testing.T, edits []string) {
	c := newCatalogue(t, 10, edits...)
	var deltaLease atomic.Value
	written, signal := context.WithCancel(t.Context())
	resumed, resume := context.WithCancel(t.Context())
	defer signal()
	defer resume()
	await := c.follow(c.watched(func(name string, change func() error) error {
		err := change()
		// The first shard that is written under another lease than the deltas' is a merge's.
		if lease := name[:max(0, strings.LastIndex(name, "-"))]; path.Dir(name) == "deltas" && written.Err() == nil {
			if deltaLease.CompareAndSwap(nil, lease); deltaLease.Load() != lease {
				signal()
				<-resumed.Done()
			}
		}
		return err
	}))
	for id := 1; id <= 3; id++ {
		c.put(fmt.Sprintf(`{"id": %d, "title": "zebra"}`, id), fmt.Sprintf(`{"id": %d, "title": "zebra"}`, id+5))
		await()
	}
	c.eventually("a merge wrote its shard", func() bool { return written.Err() != nil })
	c.delete(1)
	c.delete(6) // The first source now has no document left.
	c.put(`{"id": 2, "title": "horse"}`, `{"id": 3, "views": 99}`)
	await()
	resume()
	c.eventually("the merge was published", func() bool { return len(await().Shards) <= 3 })
	c.equal("zebras", c.hits("zebra"), "7 8 3")
	c.checkAgainstFreshBuild()
}

func TestFollowerKeepsUpAcrossBuildsAndRollbacks(t *testing.T) {
	c := newCatalogue(t, 3000)
	await := c.follow(c.repository)
	for round := range 16 {
		c.churn(1500, 3500)
		switch round {
		case 4, 13:
			c.build()
		case 6:
			c.update()
		case 11:
			_, err := c.Indexes.RollBack(t.Context(), "items", "", "", false)
			c.must(err)
		}
		await()
	}
	c.checkAgainstFreshBuild()
}

func TestFollowerDeletesOldFilesAndLetsTheLogGo(t *testing.T) {
	c := newCatalogue(t, 100)
	await := c.follow(c.repository)
	for range 8 {
		c.churn(5, 100)
		await()
	}
	c.eventually("only the current package's files are left", func() bool {
		return c.files("manifests") == 1 && c.files("deltas") == indexer.Summarize(await()).Deltas && c.keptChanges() == 0
	})
	c.checkAgainstFreshBuild()
}
