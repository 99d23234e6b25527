package days

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// absorb copies the older layers, without their skipped parts and the rows that lie before every window.
// No id or text that only those had is left. It finds the ids bucket by bucket, and then copies the rows segment
// by segment, which keeps together those that were.
func (c Chore) absorb(ctx context.Context, w *writer, h *header) error {
	r, err := Open(ctx, w.table, c.Absorb)
	if err != nil || len(r.layers) == 0 {
		return err
	}
	defer r.Close()
	old := map[*openLayer]*oldLayer{}
	for _, l := range r.layers {
		old[l] = &oldLayer{openLayer: l, buckets: make([]oldBucket, w.table.Buckets)}
		for number, part := range l.Parts {
			if old[l].parts = append(old[l].parts, int64(len(h.Parts))); !l.skipped[number] {
				h.Parts = append(h.Parts, part)
			}
		}
	}
	absorbers := make([]*absorber, c.stages(len(w.table.Columns)))
	for i := range absorbers {
		absorbers[i] = &absorber{stage: newStage(w), reader: r, rename: c.Rename, copied: batch{columns: make([]column, len(w.table.Columns)+1)}}
	}
	err = share(absorbers, w.table.Buckets, func(a *absorber, bucket int) error { return a.dealBucket(ctx, bucket, old) })
	for _, l := range r.layers {
		if err == nil {
			err = share(absorbers, len(l.segments), func(a *absorber, segment int) error { return a.copySegment(ctx, old[l], segment) })
		}
	}
	if err != nil {
		return err
	}
	return share(absorbers, len(absorbers), func(a *absorber, _ int) error { return a.flush() })
}

// share gives each of some workers a stretch of the numbers below count, and a goroutine.
func share[T any](workers []T, count int, do func(T, int) error) error {
	var all errgroup.Group
	for i, worker := range workers {
		all.Go(func() (err error) {
			for number := i * count / len(workers); number < (i+1)*count/len(workers) && err == nil; number++ {
				err = do(worker, number)
			}
			return err
		})
	}
	return all.Wait()
}

// oldLayer is a layer that is being copied.
type oldLayer struct {
	*openLayer
	buckets []oldBucket
	parts   []int64 // the new number of each
}

type oldBucket struct {
	extents []extent
	// places has, for each old number, FirstID more than its place in the new layer, or Void if its rows are left behind.
	places []uint32
}

// absorber is the memory of one goroutine.
type absorber struct {
	*stage
	reader *Reader
	rename func(ids.ID) (ids.ID, bool)

	bucket  Bucket
	copied  batch
	rows    []uint32
	spelled [][]byte
	dealt   []uint32
}

// dealBucket gives places to the ids of the rows that will be copied.
func (a *absorber) dealBucket(ctx context.Context, bucket int, old map[*openLayer]*oldLayer) error {
	b := &a.bucket
	var wanted []bool
	err := a.reader.eachLayer(ctx, bucket, b, func(l *openLayer, head bucketHead) error {
		if len(b.renamed) == 0 {
			b.renameNone(int(head.all.Segment))
		}
		old[l].buckets[bucket] = oldBucket{slices.Clone(head.extents), slices.Clone(b.renamed)}
		wanted = append(wanted, make([]bool, b.Numbers()-len(wanted))...)
		return a.eachBlock(ctx, l, old[l].buckets[bucket].extents, func(block *Block) error {
			for _, row := range a.rows {
				wanted[block.IDs[row]] = true
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	places, err := a.dealIDs(wanted)
	for _, l := range old {
		numbers := l.buckets[bucket].places
		rename(numbers, numbers, places)
	}
	return err
}

// dealIDs returns the places of the bucket's joined numbers, as an oldBucket has them.
func (a *absorber) dealIDs(wanted []bool) ([]uint32, error) {
	places, numbers := slices.Repeat([]uint32{Void}, len(wanted)), a.rows[:0]
	if a.rename == nil {
		places[NullID], places[EmptyID] = FirstID+NullID<<a.ids.BucketBits(), FirstID+EmptyID<<a.ids.BucketBits()
	}
	a.spelled = a.spelled[:0]
	for number := uint32(FirstID); int(number) < len(wanted); number++ {
		id, keep := a.bucket.ID(number), wanted[number]
		if keep && a.rename != nil {
			id, keep = a.rename(id)
		}
		if keep {
			numbers, a.spelled = append(numbers, number), append(a.spelled, []byte(id.String()))
		}
	}
	a.dealt = resized(a.dealt, len(numbers))
	err := a.ids.DealTexts(a.spelled, a.dealt)
	for i, number := range numbers {
		places[number] = FirstID + a.dealt[i]
	}
	return places, err
}

func (a *absorber) copySegment(ctx context.Context, l *oldLayer, segment int) error {
	for _, old := range l.buckets {
		place, found := slices.BinarySearchFunc(old.extents, segment, func(e extent, segment int) int { return int(e.Segment) - segment })
		if !found {
			continue
		}
		a.bucket.renamed = old.places
		if err := a.eachBlock(ctx, l.openLayer, old.extents[place:place+1], func(block *Block) error { return a.copyBlock(block, l.parts) }); err != nil {
			return err
		}
	}
	if len(a.staged.places) < a.enough() {
		return nil
	}
	return a.flush()
}

// eachBlock visits the blocks that have rows to copy, once it has listed those.
func (a *absorber) eachBlock(ctx context.Context, l *openLayer, extents []extent, visit func(*Block) error) error {
	for _, e := range extents {
		a.bucket.dropBlocks()
		if err := a.bucket.addExtent(ctx, l, e); err != nil {
			return err
		}
		for i := range a.bucket.Blocks {
			if a.findRows(&a.bucket.Blocks[i]); len(a.rows) == 0 {
				continue
			}
			if err := visit(&a.bucket.Blocks[i]); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// findRows lists those that are not Void and reach some floor.
func (a *absorber) findRows(block *Block) {
	floors := a.table.floors()
	var reaches [MaxBlockRows]bool
	all := floors == nil
	for _, floor := range floors {
		place, least := slices.Index(a.table.Columns, floor.Column), floor.Least
		if floor.Column.Text {
			first, _ := slices.BinarySearch(a.reader.Texts(place), floor.LeastText)
			least = int64(first)
		}
		if value, isConstant := block.Segment.Columns[place].Constant(); all || isConstant {
			all = all || value >= least
			continue
		}
		for row, value := range a.decode(block, place) {
			reaches[row] = reaches[row] || value >= least
		}
	}
	rows, count := resized(a.rows, len(block.IDs)), 0
	for row, number := range block.IDs {
		rows[count] = uint32(row)
		count += oneIf(number != Void && (all || reaches[row]))
	}
	a.rows = rows[:count]
}

func (a *absorber) decode(block *Block, place int) []int64 {
	values := resized(a.copied.columns[place].values, len(block.IDs))
	if v := &block.Segment.Columns[place]; !v.IsKey && v.end-v.first < block.Segment.Kinds { // The rows that it is not kept for get a value that it has.
		for row := range values {
			values[row] = v.Least
		}
	}
	block.Decode(place, values)
	a.copied.columns[place].values = values
	return values
}

func (a *absorber) copyBlock(block *Block, newParts []int64) error {
	columns := a.copied.columns
	for place := range columns {
		a.decode(block, place)
	}
	if a.copied.places = block.IDs; len(a.rows) < len(block.IDs) {
		a.copied.places = pick(block.IDs, a.rows)
		keepRows(columns, a.rows)
	}
	parts := columns[len(columns)-1].values
	for row, part := range parts {
		a.copied.places[row] -= FirstID
		parts[row] = newParts[part]
	}
	for i, texts := range a.texts {
		if texts != nil {
			if err := a.dealTexts(texts, a.reader.Texts(i), columns[i].values); err != nil {
				return err
			}
		}
	}
	return a.add(a.copied)
}

// dealTexts turns places among some texts into numbers in the new layer. It deals one text for each stretch of equal rows.
func (a *absorber) dealTexts(into *textColumn, texts []string, values []int64) error {
	a.spelled = a.spelled[:0]
	for row, place := range values {
		switch {
		case row > 0 && place == values[row-1]:
		case place == Null:
			a.spelled = append(a.spelled, nil)
		default:
			a.spelled = append(a.spelled, append([]byte{}, texts[place]...))
		}
	}
	a.dealt = resized(a.dealt, len(a.spelled))
	err := into.DealTexts(a.spelled, a.dealt)
	stretch, previous := 0, values[0]
	for row, place := range values {
		stretch, previous = stretch+oneIf(place != previous), place
		values[row] = int64(a.dealt[stretch])
	}
	return err
}
