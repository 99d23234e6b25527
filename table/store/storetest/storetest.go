// Package storetest is the conformance suite that every store must pass.
package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/table/store"
)

// Opener opens one and the same store each time it is called. The suite closes it in between.
type Opener func() (store.Store, error)

// Run tests the stores that fresh makes, each of which starts empty. It tests bulk loads if they
// implement store.Ingester.
func Run(t *testing.T, fresh func(*testing.T) Opener) {
	for name, test := range map[string]func(*fixture){
		"ReadsWhatWasWritten":        readsWhatWasWritten,
		"ReadsManyRows":              readsManyRows,
		"RefusesStaleUpdates":        refusesStaleUpdates,
		"RacingWritersLoseNothing":   racingWritersLoseNothing,
		"ScansInOrder":               scansInOrder,
		"ViewAndLogAddUp":            viewAndLogAddUp,
		"SurvivesReopening":          survivesReopening,
		"LogsChangesInOrder":         logsChangesInOrder,
		"WakesWaitingReaders":        wakesWaitingReaders,
		"TrimStopsAtPins":            trimStopsAtPins,
		"RefusesForeignPositions":    refusesForeignPositions,
		"IngestIsAtomic":             ingestIsAtomic,
		"IngestReportsRacingWrites":  ingestReportsRacingWrites,
		"AbandonedIngestLeavesNoRow": abandonedIngestLeavesNoRow,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{t: t, open: fresh(t)}
			f.reopen()
			t.Cleanup(func() { f.check(f.store.Close()) })
			test(f)
		})
	}
}

// fixture spells a row as "family=value family=value", and its key as a number.
type fixture struct {
	t     *testing.T
	open  Opener
	store store.Store
}

// key has a colon in it, as keys may.
func key(n int) []byte { return fmt.Appendf(nil, "k:%05d", n) }

func format(row store.Row) string {
	var cells []string
	for _, cell := range row.Cells {
		cells = append(cells, cell.Family+"="+string(cell.Value))
	}
	return strings.Join(cells, " ")
}

func update(n int, stamp uint64, cells string) store.Update {
	u := store.Update{Key: key(n), Stamp: stamp}
	for cell := range strings.FieldsSeq(cells) {
		family, value, _ := strings.Cut(cell, "=")
		u.Cells = append(u.Cells, store.Cell{Family: family, Value: []byte(value)})
		u.Changed = append(u.Changed, family)
	}
	return u
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) equal(got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Fatalf("got %v, want %v", got, want)
	}
}

func (f *fixture) reopen() {
	f.t.Helper()
	if f.store != nil {
		f.check(f.store.Close())
	}
	opened, err := f.open()
	f.check(err)
	f.store = opened
}

func (f *fixture) read(n int) store.Row {
	f.t.Helper()
	rows, err := f.store.Read(f.t.Context(), [][]byte{key(n)})
	f.check(err)
	return rows[0]
}

// modify is the compare-and-swap loop. It may be called from any goroutine.
func (f *fixture) modify(n int, change func(store.Row) store.Update) error {
	for {
		rows, err := f.store.Read(f.t.Context(), [][]byte{key(n)})
		if err != nil {
			return err
		}
		refused, err := f.store.Write(f.t.Context(), store.Batch{Updates: []store.Update{change(rows[0])}})
		if err != nil || len(refused) == 0 {
			return err
		}
	}
}

func (f *fixture) put(n int, cells string) {
	f.t.Helper()
	f.check(f.modify(n, func(row store.Row) store.Update { return update(n, row.Stamp, cells) }))
}

func (f *fixture) mark(name, value string) {
	f.t.Helper()
	_, err := f.store.Write(f.t.Context(), store.Batch{Marks: map[string][]byte{name: []byte(value)}})
	f.check(err)
}

func (f *fixture) marks(prefix string) map[string]string {
	f.t.Helper()
	marks, err := f.store.Marks(f.t.Context(), prefix)
	f.check(err)
	texts := map[string]string{}
	for name, value := range marks {
		texts[name] = string(value)
	}
	return texts
}

func (f *fixture) end() store.Position {
	f.t.Helper()
	_, end, err := f.store.Bounds(f.t.Context())
	f.check(err)
	return end
}

// changes reads to the end of the log in pages. Rows are sorted, as partitions may interleave.
func (f *fixture) changes(from store.Position, page int) []string {
	f.t.Helper()
	var all []store.Change
	for {
		changes, next, err := f.store.Changes(f.t.Context(), from, page)
		f.check(err)
		if len(changes) == 0 {
			break
		}
		if len(changes) > page || next.Since(from) != uint64(len(changes)) {
			f.t.Fatalf("%d changes for a limit of %d, from %v to %v", len(changes), page, from, next)
		}
		all, from = append(all, changes...), next
	}
	f.equal(from, f.end())
	slices.SortStableFunc(all, func(a, b store.Change) int { return slices.Compare(a.Key, b.Key) })
	var texts []string
	for _, change := range all {
		texts = append(texts, fmt.Sprintf("%s%v", change.Key, change.Families))
	}
	return texts
}

func (f *fixture) scan(view store.View, from, to []byte, page int) []store.Row {
	f.t.Helper()
	var all []store.Row
	for {
		rows, err := view.Scan(f.t.Context(), from, to, page)
		f.check(err)
		if len(rows) > page {
			f.t.Fatalf("%d rows for a limit of %d", len(rows), page)
		}
		if len(rows) == 0 {
			return all
		}
		all, from = append(all, rows...), store.After(rows[len(rows)-1].Key)
	}
}
