package mysql

import (
	"bytes"
	"context"
	"slices"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

// eachStale visits the rows that came from a binlog or its copy, and that neither has written since this copy began.
// A family has one source, so such a cell under another name is from before the source was renamed.
func (c *copier) eachStale(ctx context.Context, visit func(schema.ID) error) (all int64, err error) {
	session := c.follower.session
	streamed := func(cell schema.Meta) bool { return len(cell.Position) >= positionBytes }
	fresh := func(cell schema.Meta) bool {
		return cell.Source == session.Name && bytes.Compare(cell.Position, c.at.Position) >= 0
	}
	err = session.Table.CellsOf(ctx, session.Source, func(id schema.ID, cells []schema.Meta) error {
		if !slices.ContainsFunc(cells, streamed) {
			return nil
		}
		if all++; slices.ContainsFunc(cells, fresh) {
			return nil
		}
		return visit(id)
	})
	return all, err
}

// sweep deletes the rows that the server no longer has.
func (c *copier) sweep(ctx context.Context) error {
	session := c.follower.session
	if err := session.Sync(ctx); err != nil {
		return err
	}
	var stale int64
	all, err := c.eachStale(ctx, func(schema.ID) error { stale++; return nil })
	switch {
	case err != nil || stale == 0:
		return err
	case c.at.Compares != nil && stale <= c.at.Bad: // A row that no longer fits keeps its earlier value.
		return nil
	case c.at.Compares != nil:
		c.follower.mutex.Lock()
		defer c.follower.mutex.Unlock()
		if err := ctx.Err(); err != nil {
			return err
		}
		return c.differs()
	case 2*stale > all && 2*c.at.Bad > stale:
		return copyAgain(session.Stream, "%d rows did not fit the table and would be deleted from it; see %s, and change the fields or `columns`", c.at.Bad, session.DeadLetterPath())
	case 2*stale > all && !c.at.Asked:
		return copyAgain(session.Stream, "%s has lost %d of its %d rows. None has been deleted here", c.follower.Table, stale, all)
	}
	var chunk source.Chunk
	_, err = c.eachStale(ctx, func(id schema.ID) error {
		if chunk.Add(table.Mutation{ID: slices.Clone(id), Delete: true, Position: c.at.Position}); chunk.Full() {
			return c.submit(ctx, coordinate{}, &chunk, new(c.at))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.submit(ctx, coordinate{}, &chunk, new(c.at))
}
