package project_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/store"
)

// tableNotices passes on what an app tells its user, as far as there is room.
type tableNotices struct {
	progress.Discard
	told chan string
}

func (n tableNotices) Notice(format string, args ...any) {
	select {
	case n.told <- fmt.Sprintf(format, args...):
	default:
	}
}

func checkTable(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// twoApps opens one project twice. They share nothing in memory, like two processes.
func twoApps(t *testing.T) (first, second *project.Project, told chan string) {
	deep := strings.Repeat("deep/", 25) // past the limit on a socket's address
	dir := filepath.Join(testenv.WriteFiles(t, map[string]string{
		deep + "winnow.yaml": "tables:\n  film: {proto: film.proto, message: Film, id: id}\n",
		deep + "film.proto":  `syntax = "proto3"; message Film { string id = 1; string title = 2; }`,
		deep + "films.csv":   "id,title\nalien,Alien\nheat,Heat\n",
	}), deep)
	told = make(chan string, 1)
	first, err := project.Open(dir, progress.Discard{})
	checkTable(t, err)
	second, err = project.Open(dir, tableNotices{told: told})
	checkTable(t, err)
	return first, second, told
}

func TestTableCommandsWorkWhileAnotherProcessHoldsTheTable(t *testing.T) {
	server, command, _ := twoApps(t)
	ctx := t.Context()
	_, release, err := server.Tables.Hold(ctx, "film")
	checkTable(t, err)
	_, err = command.Tables.Load(ctx, project.LoadRequest{Table: "film", Paths: []string{command.Config.Resolve("films.csv")}})
	checkTable(t, err)
	snapshot, err := command.Tables.Export(ctx, "film", t.TempDir())
	checkTable(t, err)
	_, err = command.Tables.DeleteRow(ctx, "film", "alien", nil)
	checkTable(t, err)
	_, err = server.Tables.PutRow(ctx, "film", []byte(`{"id": "up", "title": "Up"}`), nil)
	checkTable(t, err)

	exported, err := store.ParsePosition(string(snapshot.Position))
	checkTable(t, err)
	var seen []string
	_, err = command.Tables.ReadChanges(ctx, "film", exported, func(message table.ChangeMessage) error {
		seen = append(seen, message.ID)
		return nil
	})
	checkTable(t, err)
	checkTable(t, command.Tables.ScanRows(ctx, "film", project.RowRange{To: "up"}, func(fields []byte) error {
		seen = append(seen, string(fields))
		return nil
	}))
	if got, want := fmt.Sprint(snapshot.Rows(), seen), `2 [alien up {"id":"heat","title":"Heat"}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	checkTable(t, release())
	_, err = command.Tables.GetRow(ctx, "film", "up")
	checkTable(t, err)
}

func TestATableCommandWaitsForAnother(t *testing.T) {
	first, second, told := twoApps(t)
	done := make(chan error)
	checkTable(t, first.Tables.With(t.Context(), "film", func(*table.Table) error {
		go func() {
			_, err := second.Tables.GetRow(t.Context(), "film", "up")
			done <- err
		}()
		if notice := <-told; !strings.Contains(notice, "Waiting") {
			t.Errorf("the notice is %q", notice)
		}
		_, err := first.Tables.PutRow(t.Context(), "film", []byte(`{"id": "up"}`), nil)
		return err
	}))
	checkTable(t, <-done)
}

// BenchmarkTable loads 20 copies of the real videos, under random ids, into an empty table, and
// exports it. Both rates are in bytes of JSON Lines.
func BenchmarkTable(b *testing.B) {
	videos, err := os.ReadFile(testenv.Data(b, "bilibili-popular-daily", "videos.jsonl"))
	checkTable(b, err)
	dir := b.TempDir()
	checkTable(b, os.CopyFS(dir, os.DirFS(testenv.Data(b, "..", "example", "videos"))))
	file, err := os.Create(filepath.Join(dir, "videos.jsonl"))
	checkTable(b, err)
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	between := regexp.MustCompile(`"aid":\d+`).Split(string(videos), -1)
	for range 20 {
		_, _ = out.WriteString(between[0]) // Flush reports any error
		for _, text := range between[1:] {
			_, _ = fmt.Fprintf(out, `"aid":%d%s`, random.Int64N(1<<40), text)
		}
	}
	checkTable(b, out.Flush())
	info, err := file.Stat()
	checkTable(b, err)
	checkTable(b, file.Close())
	p, err := project.Open(dir, progress.Discard{})
	checkTable(b, err)

	load := func(b *testing.B) {
		_, err := p.Tables.Load(b.Context(), project.LoadRequest{Table: "video", Paths: []string{file.Name()}})
		checkTable(b, err)
	}
	b.Run("load", func(b *testing.B) {
		for b.SetBytes(info.Size()); b.Loop(); {
			checkTable(b, os.RemoveAll(p.Config.StatePath()))
			load(b)
		}
	})
	b.Run("load through the socket", func(b *testing.B) {
		holder, err := project.Open(dir, progress.Discard{})
		checkTable(b, err)
		for b.SetBytes(info.Size()); b.Loop(); {
			checkTable(b, os.RemoveAll(p.Config.StatePath()))
			_, release, err := holder.Tables.Hold(b.Context(), "video")
			checkTable(b, err)
			load(b)
			checkTable(b, release())
		}
	})
	b.Run("export", func(b *testing.B) {
		load(b)
		for b.SetBytes(info.Size()); b.Loop(); {
			_, err := p.Tables.Export(b.Context(), "video", filepath.Join(dir, "snapshot"))
			checkTable(b, err)
		}
	})
}
