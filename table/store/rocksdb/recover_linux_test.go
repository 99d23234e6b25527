package rocksdb

import (
	"errors"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/table/store"
)

// limitFileSize holds for the whole process, so its test must not be parallel.
func limitFileSize(t *testing.T, size uint64) (lift func()) {
	t.Helper()
	signal.Ignore(syscall.SIGXFSZ)
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}))
	lift = func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	t.Cleanup(lift)
	return lift
}

func put(t *testing.T, s *Store, key string, size int) error {
	t.Helper()
	rows, err := s.Read(t.Context(), [][]byte{[]byte(key)})
	check(t, err)
	update := store.Update{Key: []byte(key), Stamp: rows[0].Stamp, Cells: []store.Cell{{Family: "f", Value: make([]byte, size)}}, Changed: []string{"f"}}
	refused, err := s.Write(t.Context(), store.Batch{Updates: []store.Update{update}})
	if len(refused) > 0 {
		t.Fatalf("row %s was refused", key)
	}
	return err
}

func awaitFault(t *testing.T, s *Store, wanted bool) {
	t.Helper()
	for attempt := 0; (s.Fault() != nil) != wanted; attempt++ {
		if attempt > 3000 {
			t.Fatalf("the fault is still %v", s.Fault())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func expectChanges(t *testing.T, s *Store, want string) {
	t.Helper()
	first, _, err := s.Bounds(t.Context())
	check(t, err)
	changes, _, err := s.Changes(t.Context(), first, 10)
	check(t, err)
	var got string
	for _, change := range changes {
		got += string(change.Key)
	}
	if got != want {
		t.Errorf("the log has changes of %q, want %q", got, want)
	}
}

func TestWritesAfterATornOneAreKept(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	s := open(t, dir)
	check(t, put(t, s, "a", 1))
	view, err := s.View(ctx)
	check(t, err)
	ingest, err := s.Ingest(ctx)
	check(t, err)

	lift := limitFileSize(t, 100<<10)
	torn, refused := put(t, s, "b", 200<<10), put(t, s, "c", 1)
	lift()
	if !errors.Is(torn, ErrUnwritable) || !errors.Is(refused, ErrUnwritable) {
		t.Fatalf("the writes returned %v and %v", torn, refused)
	}
	awaitFault(t, s, false)
	check(t, put(t, s, "d", 1))

	_, scanErr := view.Scan(ctx, nil, nil, 1)
	_, roundErr := ingest.NextRound(ctx, true)
	if !errors.Is(scanErr, errReopened) || !errors.Is(roundErr, errReopened) {
		t.Errorf("a view from before the fault returned %v, and a load %v", scanErr, roundErr)
	}
	check(t, errors.Join(view.Close(), ingest.Close()))
	expectChanges(t, s, "ad")
	check(t, s.Close())
	expectChanges(t, open(t, dir), "ad")
}

func TestAFailureInTheBackgroundIsNoticedWithNoWrite(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, put(t, s, "a", 1))
	lift := limitFileSize(t, 100)
	options := grocksdb.NewDefaultFlushOptions()
	defer options.Destroy()
	options.SetWait(false)
	check(t, s.use(func() error { return s.db.Flush(options) }))
	awaitFault(t, s, true)
	lift()
	awaitFault(t, s, false)
	check(t, put(t, s, "b", 1))
	expectChanges(t, s, "ab")
}
