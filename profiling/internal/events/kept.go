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
	// Value has no SQL if the events have no property.
	Value days.Column
}

// Keep returns the scan of those of the streams that have one template, without its Table.
func (s Streams) Keep(ctx context.Context, session *warehouse.Session, form *merge.Form, alike Streams, property Property) (scan KeptScan, err error) {
	var time warehouse.Column
	if scan.Rule, time, err = form.CompileEvents(ctx, session, alike); err != nil {
		return scan, err
	}
	for _, query := range alike {
		scan.Streams = append(scan.Streams, slices.Index(s, query))
	}
	value, err := form.EventColumn(ctx, session, alike[0], property.Name)
	if value.Name != "" {
		scan.Value.SQL = valueSQL(value.Name, value.Type)
	} else if err = cmp.Or(err, property.lacking(slices.Min(scan.Streams))); err != nil {
		return scan, err
	}
	scan.Time.SQL, scan.Zoneless, err = timeSQL(time.Name, time.Type)
	return scan, err
}

// AddTo widens a table by what the scan reads.
func (s KeptScan) AddTo(table *days.Table) {
	table.Need(s.Rule.Filter, append(s.Rule.Columns(), s.Time)...)
	if s.Value.SQL != "" {
		table.Need(s.Rule.Filter, s.Value)
	}
}

// KeptReader groups kept rows by entity. It is not safe for concurrent use.
type KeptReader struct {
	Scans    []KeptScan
	Streams  int
	Property Property
	// Tables holds those that the scans name, by number. They have the same buckets.
	Tables map[int]*days.Reader
	Zone   *Zone
	// End is the first time that is left out.
	End int64
	// Seen counts the events of the buckets that have been visited.
	Seen Written

	*keptBench
	judges []*merge.Judge // by scan
}

// keptBench is the memory for one bucket.
type keptBench struct {
	grouper
	merge.Bench
	bucket days.Bucket
	// With several tables, entities numbers the ids of all.
	entities                ids.Dictionary
	blockTimes, blockValues [days.MaxBlockRows]int64
	sifted                  [days.MaxBlockRows]uint32
}

var (
	keptBenches = sync.Pool{New: func() any { return new(keptBench) }}
	errOddTime  = errors.New("a time lies outside the years 1 to 9999")
)

// Visit calls visit for each entity in the share-th of some shares of the buckets.
func (r *KeptReader) Visit(ctx context.Context, share, shares int, visit Visitor) error {
	return r.eachBucket(share, shares, func(bucket int) error {
		if err := r.load(ctx, bucket); err != nil {
			return err
		}
		numbers, idOf := r.bucket.Numbers(), r.bucket.ID
		if len(r.Tables) > 1 {
			numbers, idOf = days.FirstID+r.entities.Len(), func(number uint32) ids.ID { return r.entities.At(number - days.FirstID) }
		}
		return r.visit(days.FirstID, numbers, r.Streams, idOf, visit)
	})
}

// Span returns times between which all events lie. It reports false unless the reader can Pour.
func (r *KeptReader) Span() (earliest, latest int64, canPour bool) {
	earliest, latest = endOfTime, earliestTime
	for _, scan := range r.Scans {
		table := r.Tables[scan.Table]
		for _, segment := range table.Segments() {
			if v := &segment.Columns[slices.Index(table.Table().Columns, scan.Time)]; v.Most != days.Null {
				earliest, latest = min(earliest, max(v.Least, earliestTime)-Day), max(latest, min(v.Most, endOfTime)+Day)
			}
		}
	}
	return earliest, latest, len(r.Tables) == 1 && earliest < latest
}

// Basin takes the events of one bucket at a time, one stream after another and otherwise in no set order.
type Basin interface {
	Reset(entities int)
	Add(entities []uint32, times []int64, stream uint32)
	// Alike reports whether it makes no difference where an event lies between two times. AddAt may then take the place of Add.
	Alike(earliest, latest int64) bool
	AddAt(entities []uint32, time int64)
}

// Pour is Visit for those who need no timelines. It fills the basin with each bucket, and then calls visit for each entity.
func (r *KeptReader) Pour(ctx context.Context, share, shares int, basin Basin, visit func(ids.ID, int) error) error {
	return r.eachBucket(share, shares, func(bucket int) error {
		err := r.Tables[r.Scans[0].Table].Read(ctx, bucket, &r.bucket)
		basin.Reset(r.bucket.Numbers())
		for stream := range r.Streams {
			for scan := range r.Scans {
				if bit := slices.Index(r.Scans[scan].Streams, stream); bit >= 0 && err == nil {
					err = r.addScan(scan, 1<<bit, basin.Add, basin)
				}
			}
		}
		for number := days.FirstID; number < r.bucket.Numbers() && err == nil; number++ {
			err = visit(r.bucket.ID(uint32(number)), number)
		}
		return err
	})
}

// adder takes some times, each for one list of an entity.
type adder = func(entities []uint32, times []int64, list uint32)

func (r *KeptReader) eachBucket(share, shares int, read func(bucket int) error) error {
	r.keptBench, r.judges = keptBenches.Get().(*keptBench), r.judges[:0]
	defer keptBenches.Put(r.keptBench)
	for _, scan := range r.Scans {
		r.judges = append(r.judges, scan.Rule.Judge(r.Tables[scan.Table].Table(), r.Tables[scan.Table], 0))
	}
	buckets := r.Tables[r.Scans[0].Table].Table().Buckets
	for bucket := share * buckets / shares; bucket < (share+1)*buckets/shares; bucket++ {
		if err := read(bucket); err != nil {
			return err
		}
	}
	return nil
}

func (r *KeptReader) load(ctx context.Context, bucket int) error {
	r.entities.Reset()
	r.piles = r.piles[:0]
	for number, table := range r.Tables {
		if err := table.Read(ctx, bucket, &r.bucket); err != nil {
			return err
		}
		if len(r.Tables) > 1 {
			r.rename()
		}
		if len(r.piles) == 0 {
			r.begin(r.bucket.Rows, r.Property.lists(r.Streams))
		}
		for i, scan := range r.Scans {
			if scan.Table != number {
				continue
			}
			if err := r.addScan(i, math.MaxUint64, r.add, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// rename gives the bucket's rows the numbers that their ids have in all tables.
func (r *KeptReader) rename() {
	renamed := make([]uint32, r.bucket.Numbers())
	for number := range uint32(len(renamed)) {
		if renamed[number] = number; number >= days.FirstID {
			renamed[number] = days.FirstID + r.entities.Add(r.bucket.ID(number))
		}
	}
	for _, block := range r.bucket.Blocks {
		for row, number := range block.IDs {
			block.IDs[row] = renamed[number]
		}
	}
}

// addScan adds the streams of a scan that have a bit in wanted. It takes the blocks in order of time, which leaves little to sort.
// The basin may be nil.
func (r *KeptReader) addScan(number int, wanted uint64, add adder, basin Basin) error {
	scan, blocks := &r.Scans[number], r.bucket.Blocks
	columns := r.Tables[scan.Table].Table().Columns
	column, valueColumn := slices.Index(columns, scan.Time), slices.Index(columns, scan.Value)
	slices.SortFunc(blocks, func(a, b days.Block) int {
		return cmp.Compare(a.Segment.Columns[column].Least, b.Segment.Columns[column].Least)
	})
	for i := range blocks {
		block := &blocks[i]
		blocks[min(i+2, len(blocks)-1)].Prefetch(column)
		runs := r.judges[number].Runs(block, &r.Bench)
		if len(runs) == 0 {
			continue
		}
		if time, found := r.standIn(&block.Segment.Columns[column], scan.Zoneless, basin); found {
			for _, run := range runs {
				if run.Tags&wanted != 0 {
					basin.AddAt(block.IDs[run.Start:run.End], time)
					r.Seen.Events += int64(run.End - run.Start)
				}
			}
			continue
		}
		if block.Decode(column, r.blockTimes[:len(block.IDs)]); valueColumn >= 0 {
			block.Decode(valueColumn, r.blockValues[:len(block.IDs)])
		}
		for _, run := range runs {
			if run.Tags&wanted == 0 {
				continue
			}
			numbers, err := r.eventsOf(block, run, &block.Segment.Columns[column], scan.Zoneless, run.Tags&-run.Tags&wanted != 0)
			if err != nil {
				return err
			}
			for tags := run.Tags & wanted; tags != 0; tags &= tags - 1 {
				stream := scan.Streams[bits.TrailingZeros64(tags)]
				if add(numbers, r.blockTimes[run.Start:], uint32(stream)); valueColumn >= 0 {
					add(numbers, r.blockValues[run.Start:], uint32(r.Streams+stream))
				}
				r.Seen.Events += int64(len(numbers))
			}
		}
	}
	return nil
}

// standIn returns a time that the basin takes for all of a block's, which then need no decoding.
func (r *KeptReader) standIn(bounds *days.Vector, zoneless bool, basin Basin) (time int64, found bool) {
	if basin == nil || r.needsSifting(bounds) || r.Seen.Events == 0 || bounds.Most > r.Seen.Latest-Day {
		return 0, false
	}
	earliest, latest := bounds.Least, bounds.Most
	if zoneless {
		earliest, latest = r.Zone.Instant(earliest), r.Zone.Instant(latest)
	}
	return earliest, latest-earliest == bounds.Most-bounds.Least && basin.Alike(earliest, latest)
}

func (r *KeptReader) needsSifting(bounds *days.Vector) bool {
	return r.bucket.MayLackIDs || bounds.HasNulls || bounds.Least < earliestTime || bounds.Most >= min(r.End, endOfTime)-Day
}

// eventsOf returns the ids' numbers of a run's events, and leaves their times as instants at the run's start.
// A run that has several streams counts as skipped only for the first.
func (r *KeptReader) eventsOf(block *days.Block, run merge.Run, bounds *days.Vector, zoneless, isFirst bool) (numbers []uint32, err error) {
	numbers, times := block.IDs[run.Start:run.End], r.blockTimes[run.Start:run.End]
	if r.needsSifting(bounds) {
		var skipped int64
		if numbers, skipped, err = r.sift(numbers, times, r.blockValues[run.Start:], zoneless); isFirst {
			r.Seen.Skipped += skipped
		}
	} else if zoneless {
		r.Zone.toInstants(times)
	}
	if len(numbers) > 0 && r.Seen.Events == 0 {
		r.Seen.Latest = times[0]
	}
	if len(numbers) > 0 && bounds.Most > r.Seen.Latest-Day {
		r.Seen.Latest = max(r.Seen.Latest, slices.Max(times[:len(numbers)]))
	}
	return numbers, err
}

// sift moves to the front the times and the values of the rows that are events.
func (r *KeptReader) sift(numbers []uint32, times, values []int64, zoneless bool) (sifted []uint32, skipped int64, err error) {
	sifted = r.sifted[:0]
	for row, time := range times {
		switch {
		case numbers[row] == days.Void:
		case numbers[row] < days.FirstID || time == days.Null:
			skipped++
		case time < earliestTime || time >= endOfTime:
			return nil, 0, errOddTime
		default:
			if zoneless {
				time = r.Zone.Instant(time)
			}
			if time < r.End {
				times[len(sifted)], values[len(sifted)], sifted = time, values[row], append(sifted, numbers[row])
			}
		}
	}
	return sifted, skipped, nil
}
