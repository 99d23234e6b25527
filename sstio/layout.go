package sstio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A layout's key is its prefix and then the id. Big-endian and text ids sort as
// keys do. Decimal ids do so only among keys of one width ("10" comes before "9"),
// so they are read in one scan for each width that occurs, narrowest first.
const (
	decimalIDs = "decimal"
	// maxIDWidth leaves room for zeros in front of the 19 digits of the greatest id.
	maxIDWidth = 64
)

// findIDWidths checks every key under the prefix, and returns the widths that occur.
func findIDWidths(ctx context.Context, space keyspace, layout *pb.Layout) ([]int32, error) {
	var widths []int32
	err := space.scan(ctx, prefixSpan(layout.Prefix), func(pair *scanner) error {
		digits := pair.key[len(layout.Prefix):]
		if _, err := parseDecimal(digits); err != nil {
			return malformedID(pair, layout, err)
		}
		if width := int32(len(digits)); !slices.Contains(widths, width) {
			widths = append(widths, width)
		}
		return nil
	})
	slices.Sort(widths)
	return widths, err
}

func prefixSpan(prefix string) rocks.Span {
	return rocks.Span{Lower: []byte(prefix), Upper: successor([]byte(prefix))}
}

// layoutSpans is rowReader.spans for a layout.
func layoutSpans(layout *pb.Layout, idWidths []int32, first, last schema.ID) []rocks.Span {
	between := func(first, last string) rocks.Span {
		return rocks.Span{Lower: []byte(layout.Prefix + first), Upper: []byte(layout.Prefix + last + "\x00")}
	}
	if layout.Id != decimalIDs {
		if first == nil {
			return []rocks.Span{prefixSpan(layout.Prefix)}
		}
		return []rocks.Span{between(string(first), string(last))}
	}
	low, high := uint64(0), uint64(math.MaxInt64)
	if first != nil {
		low, high = binary.BigEndian.Uint64(first), binary.BigEndian.Uint64(last)
	}
	var spans []rocks.Span
	for _, width := range idWidths {
		lowest, highest := fmt.Sprintf("%0*d", width, low), fmt.Sprintf("%0*d", width, high)
		if len(lowest) > int(width) {
			continue
		}
		if len(highest) > int(width) {
			highest = strings.Repeat("9", int(width))
		}
		span := between(lowest, highest)
		span.KeySize = len(span.Lower)
		spans = append(spans, span)
	}
	return spans
}

var errNotDecimal = fmt.Errorf("the id is not a decimal number from 0 to %d", math.MaxInt64)

func parseDecimal(digits []byte) (id uint64, err error) {
	if len(digits) == 0 || len(digits) > maxIDWidth {
		return 0, errNotDecimal
	}
	for _, c := range digits {
		digit := uint64(c - '0')
		if digit > 9 || id > (math.MaxInt64-digit)/10 {
			return 0, errNotDecimal
		}
		id = id*10 + digit
	}
	return id, nil
}

func malformedID(pair *scanner, layout *pb.Layout, err error) error {
	return pair.malformedf("%w; every key that starts with the layout's prefix %q must be a row", err, layout.Prefix)
}

func (r *rowReader) readLayout(ctx context.Context, spans []rocks.Span, visit func(*Row) error) error {
	layout := r.table.Spec.Layout
	split, err := newValueSplitter(r.table)
	if err != nil {
		return err
	}
	var decoded [schema.IntIDBytes]byte
	addCell := r.addCell
	readRow := func(pair *scanner) error {
		id := pair.key[len(layout.Prefix):]
		if layout.Id == decimalIDs {
			number, err := parseDecimal(id)
			if err != nil {
				return malformedID(pair, layout, err)
			}
			id = binary.BigEndian.AppendUint64(decoded[:0], number)
		}
		if err := r.table.IDKind.Check(id); err != nil {
			return malformedID(pair, layout, err)
		}
		if bytes.Compare(id, r.row.ID) <= 0 {
			return malformedID(pair, layout, errors.New("ids are padded with zeros to differing widths"))
		}
		r.row.reset(id)
		if err := split(r.row.ID, pair.value, addCell); err != nil {
			return pair.malformedf("the value is not a %s row of table %s: %w", layout.Value, r.table.Name, err)
		}
		return r.finishRow(visit)
	}
	for _, span := range spans {
		if err := r.space.scan(ctx, span, readRow); err != nil {
			return err
		}
	}
	return nil
}
