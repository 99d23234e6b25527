package source_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/source/testtable"
)

var threeLines = lines{`{"id": 1, "views": 1}`, `broken`, `{"id": 3, "views": 3}`}

func newStream(t *testing.T, driver source.Driver) *source.Stream {
	stream, remove := testtable.Stream("int64 id = 1; int32 views = 2;", nil, driver)
	t.Cleanup(remove)
	return stream
}

// scripted is a driver that does what a test says.
type scripted struct {
	lines
	run func(context.Context, *source.Session) error
}

func (s scripted) Run(ctx context.Context, session *source.Session) error { return s.run(ctx, session) }

func TestStoredFormat(t *testing.T) {
	stream, fixture := newStream(t, threeLines), testtable.Must(os.ReadFile("testdata/checkpoint-v1.json"))
	store := func(checkpoint []byte) {
		testtable.Must(stream.Table.Write(t.Context(), table.Batch{Source: stream.Source, Checkpoint: checkpoint}))
	}
	store(fixture)
	if err, rows := stream.Run(t.Context(), true), testtable.Rows(stream.Table); err != nil || rows != `{"id":"3","views":3}` {
		t.Errorf("resumed to %s: %v", rows, err)
	}
	for damage, want := range map[[2]string]string{{`"format":1`, `"format":2`}: "upgrade Winnow", {"lines", "mysql"}: "table resync t feed"} {
		store(bytes.Replace(fixture, []byte(damage[0]), []byte(damage[1]), 1))
		if err := stream.Run(t.Context(), true); !source.Stops(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", damage[1], err)
		}
	}
}

func TestPlaceWaitsForDeadLetters(t *testing.T) {
	stream := newStream(t, threeLines)
	testtable.Must(0, os.Mkdir(stream.DeadLetterPath(), 0o700)) // so that the file cannot be written
	if err := stream.Run(t.Context(), true); err == nil {
		t.Fatal("the bad line was lost")
	}
	if status := testtable.Must(stream.Status(t.Context())); *status.Behind < 2 || status.State != source.Retrying {
		t.Errorf("%+v", status)
	}
	testtable.Must(0, errors.Join(os.Remove(stream.DeadLetterPath()), stream.Run(t.Context(), true)))
	if status := testtable.Must(stream.Status(t.Context())); status.Rows != 2 || status.Bad != 1 || status.State != source.NotRunning {
		t.Errorf("%+v", status)
	}
}

func TestAFullDeadLetterFileReplacesTheOneBefore(t *testing.T) {
	const full = 64 << 20
	stream := newStream(t, threeLines)
	for range 2 {
		testtable.Must(0, errors.Join(os.WriteFile(stream.DeadLetterPath(), nil, 0o600), os.Truncate(stream.DeadLetterPath(), full)))
		testtable.Must(0, errors.Join(stream.Resync(t.Context()), stream.Run(t.Context(), true)))
	}
	files := testtable.Must(filepath.Glob(filepath.Join(stream.Dir, "*.jsonl")))
	if letters := testtable.Must(os.ReadFile(stream.DeadLetterPath())); len(files) != 2 || len(letters) > 1000 || !bytes.Contains(letters, []byte("broken")) {
		t.Errorf("%d bytes in the newest of %q", len(letters), files)
	}
}

func TestAStreamResumesResyncsAndStops(t *testing.T) {
	runs := 0
	stream := newStream(t, scripted{threeLines, func(ctx context.Context, session *source.Session) error {
		resumed := testtable.Must(session.Resume(new(int)))
		switch runs++; runs {
		case 1:
			return errors.Join(threeLines.Run(ctx, session), errors.New("connection lost"))
		case 2:
			testtable.Must(0, session.SetHealth(ctx, nil))
			if state := testtable.Must(session.Status(ctx)).State; !resumed || state != source.Following {
				t.Errorf("after a failure: resumed %v, %s", resumed, state)
			}
			testtable.Must(0, session.Resync(ctx))
			<-ctx.Done()
			return ctx.Err()
		}
		return source.Stopf("resumed %v in generation %d", resumed, session.Generation)
	}})
	if err := stream.Run(t.Context(), false); err == nil || source.Stops(err) {
		t.Errorf("a lost connection gave %v", err)
	}
	err := stream.Run(t.Context(), false)
	if status := testtable.Must(stream.Status(t.Context())); status.State != source.Stopped || status.Error != "resumed false in generation 1" {
		t.Errorf("%v: %+v", err, status)
	}
}

func TestOneProcessRunsAStream(t *testing.T) {
	var stream *source.Stream
	stream = newStream(t, scripted{threeLines, func(ctx context.Context, _ *source.Session) error { return stream.Run(ctx, true) }})
	if err := stream.Run(t.Context(), true); err == nil || err.Error() != "another process is running this stream" {
		t.Errorf("a second run got %v", err)
	}
}
