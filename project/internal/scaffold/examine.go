package scaffold

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/infer"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

// examiner reads the files of a scaffold, as often as it needs to.
type examiner struct {
	files []filereader.File
	Options
	// What the latest reading found.
	goodRows, badRows int64
}

// examine returns the shape of all rows, and a sample of the first. It sets the options that the files call for.
func (e *examiner) examine(ctx context.Context) (*infer.Shape, *sample, error) {
	if e.RowsAt == "" {
		e.RowsAt = filereader.FindRows(e.files, e.Options.Options)
	}
	shape, rows, err := e.profile(ctx)
	e.Notice = nil // further readings would only repeat them
	declared := len(e.NullText) > 0
	for err == nil && !declared && rows.fromText {
		word := placeholderIn(shape, rows)
		if word == "" || slices.Contains(e.NullText, word) { // One that is nested, or has spaces around it, stays.
			break
		}
		e.NullText = append(e.NullText, word)
		shape, rows, err = e.profile(ctx)
	}
	return shape, rows, err
}

func (e *examiner) profile(ctx context.Context) (*infer.Shape, *sample, error) {
	var profiler infer.Profiler
	rows := newSample()
	err := e.read(ctx, func(batch *record.Batch) error {
		if err := profiler.Add(batch); err != nil {
			return err
		}
		if err := profiler.AddFolders(batch); err != nil {
			return err
		}
		return rows.add(batch)
	})
	return &profiler.Row, rows, err
}

// read passes on the rows that are not malformed.
func (e *examiner) read(ctx context.Context, yield func(*record.Batch) error) error {
	e.goodRows, e.badRows = 0, 0
	var first *record.Error
	return filereader.Read(ctx, e.files, e.Options.Options, func(batch *record.Batch) error {
		good := batch.Rows[:0]
		for i, row := range batch.Rows {
			bad := faultIn(row)
			if bad == nil {
				good = append(good, row)
				continue
			}
			if first == nil {
				first, bad.Place = bad, batch.Place(i)
			}
			e.badRows++
		}
		switch {
		case e.badRows > 0 && e.MaxBadRows == 0:
			return errors.Join(first, errors.New("to go by the other rows, use --max-bad-rows N"))
		case e.badRows > e.MaxBadRows:
			return fmt.Errorf("there are more bad rows than --max-bad-rows %d allows. The first:\n%w", e.MaxBadRows, first)
		}
		batch.Rows = good
		e.goodRows += int64(len(good))
		return yield(batch)
	})
}

func faultIn(row record.Row) *record.Error {
	if row.Err != nil || row.Cells != nil {
		return row.Err
	}
	if jx.Raw(row.Raw).Type() != jx.Object || !jx.Valid(row.Raw) || !utf8.Valid(row.Raw) {
		return record.BadJSON(row.Raw)
	}
	return nil
}

// sampleByID adds to a sample of the first rows all later rows of some ids, chosen by hash.
// Rows that share an id then show together, however far apart they are.
func (e *examiner) sampleByID(ctx context.Context, rows *sample, idParts []*field) error {
	oneIn, sampled := uint64(e.goodRows)/uint64(rows.count), rows.count
	rows.shares++
	err := e.read(ctx, func(batch *record.Batch) error {
		passed := min(sampled, len(batch.Rows))
		batch.Rows, sampled = batch.Rows[passed:], sampled-passed
		all := newSample()
		if err := all.add(batch); err != nil {
			return err
		}
		chosen := batch.Rows[:0]
		for i, hash := range all.hashIDs(idParts) {
			if hash%oneIn == 0 {
				chosen = append(chosen, batch.Rows[i])
			}
		}
		batch.Rows = chosen
		return rows.add(batch)
	})
	// Only the chosen ids have all their rows in the sample, so only they show how often an id repeats.
	hashes := slices.DeleteFunc(rows.hashIDs(idParts), func(hash uint64) bool { return hash%oneIn != 0 })
	slices.Sort(hashes)
	if total := len(hashes); len(idParts) == 1 && len(slices.Compact(hashes))*2 <= total {
		rows.mergesMost = idParts[0].column
	}
	return err
}

// hashIDs returns a hash of each row's id.
func (s *sample) hashIDs(idParts []*field) []uint64 {
	hashes := make([]uint64, s.count)
	for _, part := range idParts {
		for _, v := range s.row.at([]byte(part.column)).values {
			hashes[v.row] = xxh3.HashStringSeed(v.text, hashes[v.row])
		}
	}
	return hashes
}

// placeholderIn returns a word for a missing value that alone kept a column from having a type.
func placeholderIn(row *infer.Shape, rows *sample) string {
	for _, column := range row.Fields {
		spoiler := column.Spoiler()
		if spoiler == nil || column.Strays > 0 || !spelling.IsPlaceholder(spoiler.Value) {
			continue
		}
		isDamagedID := idName.MatchString(identifier(column.Name, 0)) && spelling.CheckID([]byte(spoiler.Value)) != nil
		if !isDamagedID && !isCode(spoiler.Value, rows) {
			return spoiler.Value
		}
	}
	return ""
}

// isCode reports whether some column has the word among others like it, as NA is Namibia among the codes of countries.
func isCode(word string, rows *sample) bool {
	alike := regexp.MustCompile(`^[A-Z]{2}$`).MatchString
	for _, column := range rows.row.within {
		holds := slices.ContainsFunc(column.values, func(v value) bool { return v.text == word })
		if alike(word) && holds && distinct(column.values) > 1 && share(column.values, alike) == 1 {
			return true
		}
	}
	return false
}
