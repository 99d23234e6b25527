package events

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/winnow-project/winnow/profiling/internal/days"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/merge"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// KeptScan reads streams of one template from kept days. It survives encoding as JSON.
type KeptScan struct {
	// Table is the number of its table within the job.
	Table int
	// Bit i of the rule's masks stands for Streams[i].
	Streams  []int
	Rule     *merge.Rule
	Time     days.Column
	Zoneless bool
}

// Keep returns the scan of those of the streams that have one template, without its Table.
func (s Streams) Keep(ctx context.Context, session *warehouse.Session, form *merge.Form, alike Streams) (scan KeptScan, err error) {
	var time warehouse.Column
	if scan.Rule, time, err = form.CompileEvents(ctx, session, alike); err != nil {
		return scan, err
	}
	for _, query := range alike {
		scan.Streams = append(scan.Streams, slices.Index(s, query))
	}
	scan.Time.SQL, scan.Zoneless, err = timeSQL(time.Name, time.Type)
	return scan, err
}

// AddTo widens a table by what the scan reads.
func (s KeptScan) AddTo(table *days.Table) {
	table.Need(s.Rule.Filter, append(s.Rule.Columns(), s.Time)...)
}

// KeptReader groups kept rows by entity. It is not safe for concurrent use.
type KeptReader struct {
	Scans   []KeptScan
	Streams int
	// Tables holds those that the scans name, by number. They have the same buckets.
	Tables map[int]*days.Reader
	Zone   *Zone
	// End is the first time that is left out.
	End int64
	// Seen counts the events of the buckets that have been visited.
	Seen Written

	*keptBench
}

// keptBench is the memory for one bucket.
type keptBench struct {
	grouper
	merge.Bench
	bucket days.Bucket
	// With several tables, entities numbers the ids of all, and renamed gives those numbers for the bucket's.
	entities ids.Dictionary
	renamed  []uint32
	values   [days.MaxBlockRows]int64
}

var (
	keptBenches = sync.Pool{New: func() any { return new(keptBench) }}
	errOddTime  = errors.New("a time lies outside the years 1 to 9999")
)

// Visit calls visit for each entity in the share-th of some shares of the buckets.
func (r *KeptReader) Visit(ctx context.Context, share, shares int, visit Visitor) error {
	r.keptBench = keptBenches.Get().(*keptBench)
	defer keptBenches.Put(r.keptBench)
	judges := make([]*merge.Judge, len(r.Scans))
	for i, scan := range r.Scans {
		judges[i] = scan.Rule.Judge(r.Tables[scan.Table].Table(), r.Tables[scan.Table], 0)
	}
	buckets := r.Tables[r.Scans[0].Table].Table().Buckets
	for bucket := share * buckets / shares; bucket < (share+1)*buckets/shares; bucket++ {
		if err := r.load(ctx, bucket, judges); err != nil {
			return err
		}
		entities, idOf := r.entities.Len(), r.entities.At
		if len(r.Tables) == 1 {
			entities, idOf = r.bucket.Numbers()-days.FirstID, func(entity uint32) ids.ID { return r.bucket.ID(days.FirstID + entity) }
		}
		if err := r.visit(entities, r.Streams, idOf, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *KeptReader) load(ctx context.Context, bucket int, judges []*merge.Judge) error {
	r.entities.Reset()
	r.times, r.lists = r.times[:0], r.lists[:0]
	for number, table := range r.Tables {
		if err := table.Read(ctx, bucket, &r.bucket); err != nil {
			return err
		}
		r.rename()
		for i, scan := range r.Scans {
			if scan.Table != number {
				continue
			}
			if err := r.addScan(&scan, judges[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *KeptReader) rename() {
	r.renamed = slices.Grow(r.renamed[:0], r.bucket.Numbers())[:r.bucket.Numbers()]
	for number := uint32(days.FirstID); int(number) < len(r.renamed); number++ {
		if r.renamed[number] = number - days.FirstID; len(r.Tables) > 1 {
			r.renamed[number] = r.entities.Add(r.bucket.ID(number))
		}
	}
}

// addScan takes the blocks in order of time, which leaves little to sort.
func (r *KeptReader) addScan(scan *KeptScan, judge *merge.Judge) error {
	column, blocks := slices.Index(r.Tables[scan.Table].Table().Columns, scan.Time), r.bucket.Blocks
	slices.SortFunc(blocks, func(a, b days.Block) int { return cmp.Compare(a.Columns[column].Least, b.Columns[column].Least) })
	for i := range blocks {
		masks, vector := judge.RowMasks(&blocks[i], &r.Bench), &blocks[i].Columns[column]
		if len(masks) == 0 {
			continue
		}
		times, numbers := r.values[:len(masks)], blocks[i].IDs
		vector.Decode(times)
		isPlain := !vector.HasNulls && vector.Least >= earliestTime && vector.Most < min(r.End, endOfTime)-Day && slices.Min(numbers) >= days.FirstID
		if !isPlain {
			if err := r.sift(numbers, times, masks, scan.Zoneless); err != nil {
				return err
			}
		} else if scan.Zoneless {
			r.Zone.toInstants(times)
		}
		r.add(numbers, times, masks, scan.Streams)
	}
	return nil
}

// sift clears the masks of the rows that are no events, and makes instants of the others' times.
func (r *KeptReader) sift(numbers []uint32, times []int64, masks []uint64, zoneless bool) error {
	for row, time := range times {
		switch {
		case masks[row] == 0 || numbers[row] == days.Void:
			masks[row] = 0
		case numbers[row] < days.FirstID || time == days.Null:
			masks[row] = 0
			r.Seen.Skipped++
		case time < earliestTime || time >= endOfTime:
			return errOddTime
		default:
			if zoneless {
				times[row] = r.Zone.Instant(time)
			}
			if times[row] >= r.End {
				masks[row] = 0
			}
		}
	}
	return nil
}

// add takes an event for each bit of each mask. Each round takes one bit of each row, with no branch to mispredict.
func (r *KeptReader) add(numbers []uint32, times []int64, masks []uint64, streams []int) {
	var streamOf [ids.MaskBits + 1]uint32
	for bit, stream := range streams {
		streamOf[bit] = uint32(stream)
	}
	before := len(r.times)
	for rest := true; rest; {
		start, end := len(r.times), len(r.times)+len(masks)
		r.times, r.lists = slices.Grow(r.times, len(masks))[:end], slices.Grow(r.lists, len(masks))[:end]
		kept, lists, renamed, width := r.times[start:], r.lists[start:], r.renamed, uint32(r.Streams)
		count, others := 0, uint64(0)
		for row, mask := range masks {
			kept[count], lists[count] = times[row], renamed[numbers[row]]*width+streamOf[bits.TrailingZeros64(mask)]
			count += int((mask | -mask) >> 63)
			masks[row] = mask & (mask - 1)
			others |= mask & (mask - 1)
		}
		r.times, r.lists, rest = r.times[:start+count], r.lists[:start+count], others != 0
	}
	latest := int64(math.MinInt64)
	for _, time := range r.times[before:] {
		latest = max(latest, time)
	}
	r.Seen = r.Seen.Plus(Written{Events: int64(len(r.times) - before), Latest: latest})
}
