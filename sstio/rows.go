package sstio

import (
	"bytes"
	"context"
	"fmt"

	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A rowReader joins the pairs of a keyspace into rows.
type rowReader struct {
	table    *schema.Table
	space    keyspace
	idWidths []int32 // See layout.go.

	// The requested families are numbered first. The others are dropped unless keepAll is set.
	families  *familyNames
	requested int32
	keepAll   bool
	// declared is how many families are numbered once the table's are. A capture may still hold others, which are not read.
	declared int32

	row Row
}

// usesLayout reports whether the pairs are whole rows. An export holds cells, whatever its table was loaded from.
func (r *rowReader) usesLayout() bool { return r.table.Spec.Layout != nil && r.space.kind.foreign() }

// spans returns the keys of the rows from first to last, in id order. Nil ids mean all rows.
func (r *rowReader) spans(first, last schema.ID) []rocks.Span {
	switch kind := r.table.IDKind; {
	case r.usesLayout():
		return layoutSpans(r.table.Spec.Layout, r.idWidths, first, last)
	case first == nil && r.space.kind == Capture:
		return []rocks.Span{{Upper: []byte(storeKeys)}}
	case first == nil:
		return []rocks.Span{{}}
	default:
		return []rocks.Span{{Lower: kind.AppendKey(nil, first, ""), Upper: successor(kind.AppendKey(nil, last, ""))}}
	}
}

func (r *rowReader) survey(ctx context.Context, spans []rocks.Span) ([]*pb.SnapshotRange, error) {
	s := surveyor{budget: budgetOf(r.table), families: r.families}
	err := r.read(ctx, spans, func(row *Row) error {
		s.add(row)
		return nil
	})
	return s.finish(), err
}

func (r *rowReader) read(ctx context.Context, spans []rocks.Span, visit func(*Row) error) error {
	if r.usesLayout() {
		return r.readLayout(ctx, spans, visit)
	}
	captured := r.space.kind == Capture
	if captured {
		for _, family := range r.table.Families {
			r.families.number(family.Name)
		}
		r.declared = int32(len(r.families.known))
	}
	err := r.space.scan(ctx, spans[0], func(pair *scanner) error {
		id, family, err := r.table.IDKind.SplitKey(pair.key)
		if err != nil {
			return pair.malformedf("%w; if the database has one key per row, give table %s a layout", err, r.table.Name)
		}
		if !bytes.Equal(id, r.row.ID) {
			if err := r.finishRow(visit); err != nil {
				return err
			}
			if err := r.table.IDKind.Check(id); err != nil {
				return pair.malformedf("%w", err)
			}
			r.row.reset(id)
		}
		if len(family) == 0 && !captured {
			return pair.malformedf("the key has no family; to read one of Winnow's own tables, export it")
		}
		meta, payload, err := schema.SplitCell(pair.value)
		shown := err == nil
		if shown && captured {
			shown, err = r.row.shows(family, meta)
		}
		if shown {
			err = r.addCell(family, payload)
		}
		if err != nil {
			return pair.malformedf("%w", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.finishRow(visit)
}

func (r *rowReader) finishRow(visit func(*Row) error) error {
	if !r.row.exists {
		return nil
	}
	return visit(&r.row)
}

func (r *rowReader) addCell(family, payload []byte) error {
	number, derived, err := r.families.lookUp(family)
	if err != nil || r.declared > 0 && number >= r.declared && !derived {
		return err
	}
	r.row.count(derived, payload)
	switch {
	case number < r.requested && !derived:
		r.row.keep(&r.row.message, number, payload)
	case number < r.requested || r.keepAll:
		r.row.keep(&r.row.others, number, payload)
	}
	return nil
}

// request numbers the families that the caller wants.
func (r *rowReader) request(families []string) error {
	for i, name := range families {
		if !schema.IsDerived(name) && r.table.FamilyIndex(name) < 0 {
			return fmt.Errorf("table %s has no family %q", r.table.Name, name)
		}
		number, _, err := r.families.lookUp([]byte(name))
		if err != nil {
			return err
		}
		if int(number) != i {
			return fmt.Errorf("family %q is requested twice", name)
		}
	}
	r.requested = int32(len(families))
	return nil
}
