package days

import (
	"errors"
	"math"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/pages"
)

// pieceRows is how many rows are decoded at once: few enough to stay in the cache.
const pieceRows = 4096

// feeder reads a feed, a batch at a time.
type feeder struct {
	*feed
	reader pages.Reader
	// constant is set in place of all else if the statistics of a row group show its only value.
	constant []int64
	// A batch is in codes if the feed has a dealer, and otherwise in values.
	codes  []uint32
	values []int64

	dealt []uint32 // the code of each value in the row group's dictionary
	piece pages.Values
}

func (f *feeder) start(stored pages.Column, group int) error {
	f.constant, f.dealt = nil, f.dealt[:0]
	return f.reader.Start(stored, group)
}

// column lacks the values of any codes.
func (f *feeder) column() column {
	switch {
	case f.constant != nil:
		return column{values: f.constant}
	case f.dealer != nil:
		return column{codes: f.codes}
	}
	return column{values: f.values}
}

// read takes the next rows. Unless chosen is nil, it keeps only those.
func (f *feeder) read(rows int, chosen []uint32) error {
	if f.dealer != nil {
		f.codes = resized(f.codes, rows)[:0]
	} else if f.constant == nil {
		f.values = resized(f.values, rows)[:0]
	}
	for done := 0; done < rows && f.constant == nil; {
		values, codes, err := f.reader.Next(min(pieceRows, rows-done))
		if err != nil {
			return err
		}
		count := len(codes)
		if codes == nil {
			count = values.Len()
		}
		if chosen != nil {
			taken, _ := slices.BinarySearch(chosen, uint32(done+count))
			values, codes, chosen = f.pickRows(values, codes, chosen[:taken], uint32(done)), nil, chosen[taken:]
		}
		if err := f.add(values, codes); err != nil {
			return err
		}
		done += count
	}
	if f.constant != nil {
		return nil
	}
	return f.convert(f.values)
}

// pickRows returns the values of some rows, where the piece begins at first.
func (f *feeder) pickRows(values pages.Values, codes, rows []uint32, first uint32) pages.Values {
	f.piece.Numbers, f.piece.Texts = f.piece.Numbers[:0], f.piece.Texts[:0]
	for _, row := range rows {
		if row -= first; codes != nil {
			row = codes[row]
		}
		if len(values.Texts) > 0 {
			f.piece.Texts = append(f.piece.Texts, values.Texts[row])
		} else {
			f.piece.Numbers = append(f.piece.Numbers, values.Numbers[row])
		}
	}
	return f.piece
}

func (f *feeder) add(values pages.Values, codes []uint32) error {
	var room []uint32
	switch {
	case f.dealer == nil && codes == nil:
		f.values = append(f.values, values.Numbers...)
	case f.dealer == nil:
		var numbers []int64
		f.values, numbers = extend(f.values, len(codes))
		column{values: values.Numbers}.gather(numbers, codes)
	case codes == nil:
		f.codes, room = extend(f.codes, values.Len())
		return f.deal(values, room)
	default:
		if len(f.dealt) == 0 {
			f.dealt = resized(f.dealt, values.Len())
			if err := f.deal(values, f.dealt); err != nil {
				return err
			}
		}
		f.codes, room = extend(f.codes, len(codes))
		for row, code := range codes {
			room[row] = f.dealt[code]
		}
	}
	return nil
}

var errTooVaried = errors.New("a column has too many different values to evaluate SQL for each")

func (f *feeder) deal(values pages.Values, codes []uint32) error {
	if err := f.convert(values.Numbers); err != nil {
		return err
	}
	var err error
	if len(values.Texts) > 0 {
		err = f.dealer.DealTexts(values.Texts, codes)
	} else {
		err = f.dealer.DealNumbers(values.Numbers, codes)
	}
	if f.evaluated != nil && errors.Is(err, ids.ErrFull) {
		return errTooVaried
	}
	return err
}

var errEndless = errors.New("a time is infinite")

// convert applies the feed's reading to times in microseconds.
func (f *feed) convert(times []int64) error {
	const (
		quarter = 15 * 60 * secondStep
		day     = 4 * 24 * quarter
		// Until 1972, some zones were not a whole number of quarters from UTC.
		firstRounded = 3 * 366 * day
	)
	if f.reading == asItIs {
		return nil
	}
	for i, time := range times {
		switch {
		case time == Null:
		case time == math.MaxInt64 || time == -math.MaxInt64:
			return errEndless
		case f.reading == asDay && time >= 0:
			times[i] = int64(uint64(time) / day)
		case f.reading == asDay:
			times[i] = (time+1)/day - 1
		case time >= firstRounded:
			times[i] = time / quarter * quarter
		}
	}
	return nil
}
