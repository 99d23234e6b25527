package storetest

import (
	"fmt"

	"github.com/winnow-project/winnow/table/store"
)

func (f *fixture) ingest() store.Ingest {
	f.t.Helper()
	ingester, ok := f.store.(store.Ingester)
	if !ok {
		f.t.Skip("the store is loaded through Write")
	}
	ingest, err := ingester.Ingest(f.t.Context())
	f.check(err)
	return ingest
}

func (f *fixture) stage(ingest store.Ingest, updates ...store.Update) {
	f.t.Helper()
	f.check(ingest.Stage(f.t.Context(), updates))
}

func (f *fixture) nextRound(ingest store.Ingest, last bool) string {
	f.t.Helper()
	written, err := ingest.NextRound(f.t.Context(), last)
	f.check(err)
	return fmt.Sprintf("%s", written)
}

func ingestIsAtomic(f *fixture) {
	f.put(1, "a=old b=old")
	start, stale := f.end(), f.read(1)
	ingest := f.ingest()
	f.stage(ingest, update(7, 0, "a=7"))
	f.stage(ingest, update(1, 0, "a=1"), update(2, 0, "a=2 b=2"))
	f.stage(ingest)
	f.equal(f.nextRound(ingest, true), "[]")
	f.equal(format(f.read(1)), "a=old b=old")
	f.equal(f.end(), start)
	f.check(ingest.Commit(f.t.Context(), map[string][]byte{"source/s": []byte("day 1")}))
	f.check(ingest.Close())

	refused, err := f.store.Write(f.t.Context(), store.Batch{Updates: []store.Update{update(1, stale.Stamp, "a=lost")}})
	f.check(err)
	f.equal(refused, []int{0})
	f.reopen()
	f.equal(format(f.read(1)), "a=1 b=old")
	f.equal(f.marks(""), "map[source/s:day 1]")
	f.put(9, "a=9")
	f.equal(f.changes(start, 2), "[k:00001[a] k:00002[a b] k:00007[a] k:00009[a]]")
}

func ingestReportsRacingWrites(f *fixture) {
	ingest := f.ingest()
	f.stage(ingest, update(1, 0, "a=bulk b=bulk"), update(2, 0, "a=bulk"), update(3, 0, "a=bulk"))
	f.put(2, "a=live")
	f.put(1, "a=live")
	f.equal(f.nextRound(ingest, false), "[k:00001 k:00002]")
	f.stage(ingest, update(1, 0, "a=live b="), update(2, 0, "a=live"))
	f.put(2, "a=later")
	f.equal(f.nextRound(ingest, true), "[k:00002]")
	waiting := make(chan error)
	go func() {
		waiting <- f.modify(3, func(row store.Row) store.Update { return update(3, row.Stamp, "saw="+format(row)) })
	}()
	f.stage(ingest, update(2, 0, "a=later"))
	f.check(ingest.Commit(f.t.Context(), nil))
	f.check(ingest.Close())
	f.check(<-waiting)
	f.equal([]string{format(f.read(1)), format(f.read(2)), format(f.read(3))}, "[a=live a=later a=bulk saw=a=bulk]")
}

func abandonedIngestLeavesNoRow(f *fixture) {
	start := f.end()
	for _, last := range []bool{false, true} {
		ingest := f.ingest()
		f.stage(ingest, update(1, 0, "a=bulk"))
		f.nextRound(ingest, last)
		f.check(ingest.Close())
	}
	f.put(2, "a=live")
	f.equal(format(f.read(1)), "")
	f.equal(f.changes(start, 10), "[k:00002[a]]")
}
