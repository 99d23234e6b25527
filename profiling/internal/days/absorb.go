package days

import (
	"context"
	"math"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// absorb copies the older layers, without their skipped parts and the rows that lie before every window.
// No id or text that only those had is left.
func (c Chore) absorb(ctx context.Context, w *writer, h *header) error {
	r, err := Open(ctx, w.table, c.Absorb)
	if err != nil {
		return err
	}
	defer r.Close()
	a := &absorber{stage: newStage(w), reader: r, rename: c.Rename, copied: batch{columns: make([]column, len(w.table.Columns)+1)}}
	for _, l := range r.layers {
		a.parts = a.parts[:0]
		for number, part := range l.Parts {
			if a.parts = append(a.parts, int64(len(h.Parts))); !l.skipped[number] {
				h.Parts = append(h.Parts, part)
			}
		}
		if err := a.copyLayer(ctx, l); err != nil {
			return err
		}
	}
	return a.flush()
}

type absorber struct {
	*stage
	reader *Reader
	rename func(ids.ID) (ids.ID, bool)
	parts  []int64 // the new number of each of a layer's parts

	bucket  Bucket
	copied  batch
	rows    []uint32
	spelled [][]byte
	dealt   []uint32
}

// oldBucket is a bucket of the layer that is being copied.
type oldBucket struct {
	extents []extent // that are yet to be copied
	ids     ids.Dictionary
	places  []uint32 // in the new layer, by the old number
}

// These stand for the place of an id that no copied row has had yet, and of one whose rows are left behind.
const (
	undealt = math.MaxUint32 - iota
	unwanted
)

// copyLayer goes segment by segment, which keeps together the rows that were.
func (a *absorber) copyLayer(ctx context.Context, l *openLayer) error {
	buckets := make([]oldBucket, l.Table.Buckets)
	for i := range buckets {
		head, err := l.readHead(ctx, i, new([]byte))
		if err != nil {
			return err
		}
		list, err := l.readSection(ctx, head.all.section(), new([]byte))
		if err != nil {
			return err
		}
		old := &buckets[i]
		if old.extents = head.extents; old.ids.Load(list) != nil {
			return l.damaged(ctx)
		}
		old.places = slices.Repeat([]uint32{undealt}, FirstID+old.ids.Len())
		old.places[NullID], old.places[EmptyID], old.places[Void] = NullID<<a.ids.BucketBits(), EmptyID<<a.ids.BucketBits(), unwanted
		if a.rename != nil {
			old.places[NullID], old.places[EmptyID] = unwanted, unwanted
		}
	}
	for segment := range uint32(len(l.segments)) {
		for i := range buckets {
			if old := &buckets[i]; len(old.extents) > 0 && old.extents[0].Segment == segment {
				if err := a.copyExtent(ctx, l, old); err != nil {
					return err
				}
			}
		}
		if len(a.staged.places) >= a.enough() {
			if err := a.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *absorber) copyExtent(ctx context.Context, l *openLayer, old *oldBucket) error {
	a.bucket.dropBlocks()
	if err := a.bucket.addExtent(ctx, l, old.extents[0]); err != nil {
		return err
	}
	old.extents = old.extents[1:]
	for i := range a.bucket.Blocks {
		if err := a.copyBlock(&a.bucket.Blocks[i], old); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (a *absorber) copyBlock(block *Block, old *oldBucket) error {
	columns := a.copied.columns
	for i, vector := range block.Segment.Columns {
		columns[i].values = resized(columns[i].values, len(block.IDs))
		if !vector.IsKey { // The rows that it is not kept for get a value that it has.
			for row := range columns[i].values {
				columns[i].values[row] = vector.Least
			}
		}
		block.Decode(i, columns[i].values)
	}
	a.findRows(block)
	if err := a.dealIDs(block, old); err != nil {
		return err
	}
	a.rows = slices.DeleteFunc(a.rows, func(row uint32) bool { return old.places[block.IDs[row]] == unwanted })
	if len(a.rows) == 0 {
		return nil
	}
	a.copied.places = a.copied.places[:0]
	for _, row := range a.rows {
		a.copied.places = append(a.copied.places, old.places[block.IDs[row]])
	}
	keepRows(columns, a.rows)
	parts := columns[len(columns)-1].values
	for row, part := range parts {
		parts[row] = a.parts[part]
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

// findRows lists those of a decoded block that reach some floor.
func (a *absorber) findRows(block *Block) {
	floors := a.table.floors()
	var reaches [MaxBlockRows]bool
	for _, floor := range floors {
		place, least := slices.Index(a.table.Columns, floor.Column), floor.Least
		if floor.Column.Text {
			first, _ := slices.BinarySearch(a.reader.Texts(place), floor.LeastText)
			least = int64(first)
		}
		for row, value := range a.copied.columns[place].values {
			reaches[row] = reaches[row] || value >= least
		}
	}
	a.rows = a.rows[:0]
	for row := range block.IDs {
		if floors == nil || reaches[row] {
			a.rows = append(a.rows, uint32(row))
		}
	}
}

// dealIDs gives the ids of the rows their places.
func (a *absorber) dealIDs(block *Block, old *oldBucket) error {
	var numbers []uint32
	a.spelled = a.spelled[:0]
	for _, row := range a.rows {
		number := block.IDs[row]
		if old.places[number] != undealt {
			continue
		}
		id, keep := old.ids.At(number-FirstID), true
		if old.places[number] = unwanted; a.rename != nil {
			id, keep = a.rename(id)
		}
		if keep {
			numbers, a.spelled = append(numbers, number), append(a.spelled, []byte(id.String()))
		}
	}
	a.dealt = resized(a.dealt, len(numbers))
	err := a.ids.DealTexts(a.spelled, a.dealt)
	for i, number := range numbers {
		old.places[number] = a.dealt[i]
	}
	return err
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
