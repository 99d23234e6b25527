package mysql

import (
	"context"
	"slices"
	"time"

	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

// A statement that is logged as text can change the table without naming it: through a trigger, a view or a function.
// The source's user may not see those, and most such statements are harmless. So the source finds out by a copy that
// expects to change nothing, and stops if it does.

const (
	// restFactor is how many times as long as a comparison took the server is spared the next.
	restFactor = 10
	// commitDelay lets the last transactions that were logged become visible, or their rows would seem to differ.
	commitDelay = time.Second
)

// compareIfDue starts a comparison that a statement has called for. It is called between transactions.
func (f *follower) compareIfDue() error {
	if f.place.Doubt == nil || f.place.Copy != nil || !f.session.Once && time.Now().Before(f.restUntil) {
		return nil
	}
	if f.session.Once && f.goal.before(*f.place.Doubt) {
		return nil
	}
	if err := f.planCopy(f.described, copyPlace{Sweep: true, Compares: f.place.Doubt}); err != nil {
		return err
	}
	f.startCopy()
	return nil
}

// compare writes a chunk apart from the binlog's rows, to see whether it changes any. The caller holds the mutex.
func (c *copier) compare(ctx context.Context, chunk *source.Chunk) error {
	session := c.follower.session
	if err := session.Sync(ctx); err != nil {
		return err
	}
	outcomes, err := session.Table.Write(ctx, table.Batch{Source: session.Source, Mutations: chunk.Mutations})
	*chunk = source.Chunk{Mutations: chunk.Mutations[:0]} // Its bad rows have been set aside before.
	if err != nil || !slices.ContainsFunc(outcomes, func(o table.Outcome) bool { return o.Changed }) {
		return err
	}
	return c.differs()
}

// differs stores the finding, which another comparison might not repeat. The caller holds the mutex.
func (c *copier) differs() error {
	f := c.follower
	f.place.Copy = &copyPlace{Compares: c.at.Compares, Differs: true}
	if err := f.submit(time.Time{}); err != nil {
		return err
	}
	return hiddenChange(f.session.Stream, *c.at.Compares)
}

func hiddenChange(stream *source.Stream, at coordinate) error {
	return copyAgain(stream, "the server's rows have changed with no trace in the binlog, after a write at %s that a session logged as a statement, "+
		"with its own binlog_format; a trigger, a view or a function of such a write must not change the table", at)
}
