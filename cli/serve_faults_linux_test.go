package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/winnow-project/winnow/internal/testenv"
)

// awaitTrue counts attempts rather than time, so that a machine that stalls does not fail it.
func awaitTrue(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for range 1500 {
		if holds() {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatal("gave up waiting until " + what)
}

// takeAway sets a running process's limit on a resource to nothing.
func takeAway(t *testing.T, pid, resource int) (giveBack func() error) {
	t.Helper()
	var usual unix.Rlimit
	err := unix.Prlimit(pid, resource, nil, &usual)
	if err == nil {
		err = unix.Prlimit(pid, resource, &unix.Rlimit{Max: usual.Max}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() error { return unix.Prlimit(pid, resource, &usual, nil) }
}

// ask sends a request on the client's one connection, since a server with no file descriptors accepts no other.
func (s *killedServer) ask(client *http.Client, method, path, body string) (status int, answer string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := client.Do(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(text)
}

// recoverFrom takes a server through a fault twice. Each time it writes until that fails for the cause, and ends the fault.
func (s *killedServer) recoverFrom(cause string, begin func() (end func() error)) {
	const rows, largeRow = "/v1/tables/item/rows/", "/v1/tables/item/rows/9999"
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	w := &killWriter{acknowledged: map[int]int{}, inFlight: map[int]int{}}
	write := func() bool {
		w.last++
		status, _ := s.ask(client, "PATCH", fmt.Sprint(rows, w.last), fmt.Sprintf(`{"title": "item n%d", "number": %d}`, w.last%killedTitles, w.last))
		if status == http.StatusOK {
			w.acknowledged[w.last] = w.last
		} else {
			w.inFlight[w.last] = w.last
		}
		return status == http.StatusOK
	}
	expect := func(path string, want int, part string) {
		s.t.Helper()
		if status, answer := s.ask(client, "GET", path, ""); status != want || !strings.Contains(answer, part) {
			s.t.Errorf("%s: got %d %.500s, want %d with %q", path, status, answer, want, part)
		}
	}
	for range 2 {
		if !write() {
			s.t.Fatal("a write failed before the fault")
		}
		end := begin()
		// RocksDB needs a new file once it holds 64 MB in memory.
		for padding := 1 << 20; write(); padding++ {
			s.ask(client, "PATCH", largeRow, `{"title": "`+strings.Repeat(" ", padding)+`"}`)
			if padding > 1<<20+200 {
				s.t.Fatal("no write ever failed")
			}
		}
		expect("/healthz", http.StatusServiceUnavailable, `"ok":false`)
		expect("/v1/status", http.StatusOK, cause)
		expect(rows+"1", http.StatusOK, "item n1")
		s.must(end())
		awaitTrue(s.t, "it is healthy with no further write", func() bool {
			status, _ := s.ask(client, "GET", "/healthz", "")
			return status == http.StatusOK
		})
		if !write() {
			s.t.Fatal("it is healthy, and a write failed")
		}
		s.ask(client, "DELETE", largeRow, "")
	}
	awaitTrue(s.t, "no problem is listed", func() bool {
		_, answer := s.ask(client, "GET", "/v1/status", "")
		return strings.Contains(answer, `"problems":{}`)
	})
	s.check([]*killWriter{w})
	s.kill()
	s.start()
	s.check([]*killWriter{w})
}

func TestTheServerRecoversFromALimit(t *testing.T) {
	t.Parallel()
	for cause, resource := range map[string]int{"File too large": unix.RLIMIT_FSIZE, "Too many open files": unix.RLIMIT_NOFILE} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := newKilledServer(t)
			s.start()
			s.recoverFrom(cause, func() func() error { return takeAway(t, s.process.Process.Pid, resource) })
		})
	}
}

func TestTheServerRecoversFromAFullDisk(t *testing.T) {
	disk := os.Getenv(smallDiskVariable)
	if disk == "" {
		t.Skip(smallDiskVariable + " is not set")
	}
	s := newKilledServer(t)
	dir, err := os.MkdirTemp(disk, "project")
	s.must(err)
	defer os.RemoveAll(dir)
	s.must(exec.Command("cp", "-a", s.dir+"/.", dir).Run())
	s.dir = dir
	s.start()
	defer s.kill()
	s.recoverFrom("No space left", func() func() error {
		ballast := filepath.Join(dir, "ballast")
		if os.WriteFile(ballast, make([]byte, 64<<20), 0o600) == nil {
			t.Fatalf("%s is too large to fill", disk)
		}
		return func() error { return os.Remove(ballast) }
	})
}

func TestAFollowerRecoversFromALimit(t *testing.T) {
	t.Parallel()
	dir := testenv.WriteFiles(t, map[string]string{
		"item.proto":                      `syntax = "proto3"; message Item { int64 id = 1; string title = 2; }`,
		"winnow.yaml":                     "tables: {item: {proto: item.proto, message: Item, id: id, sources: {dumps: {hive: {path: dumps, every: 1s}}}}}\n",
		"dumps/dt=2024-01-01/items.jsonl": `{"id": 1, "title": "first"}`,
		"dumps/dt=2024-01-01/_SUCCESS":    "",
		"later/items.jsonl":               `{"id": 1, "title": "second"}`,
		"later/_SUCCESS":                  "",
	})
	follower := &killedServer{t: t, dir: dir}
	follower.process = follower.command("table", "follow")
	follower.must(follower.process.Start())
	defer follower.kill()
	awaitTitle := func(title string) {
		awaitTrue(t, "the title is "+title, func() bool { return strings.Contains(runAfter(t, dir, "", "table", "get", "item", "1").stdout, title) })
	}
	awaitTitle("first")
	giveBack := takeAway(t, follower.process.Process.Pid, unix.RLIMIT_FSIZE)
	runAfter(t, dir, "", "table", "put", "item", `{"id": 2}`).wantFailure(t, "file too large")
	follower.must(os.Rename(filepath.Join(dir, "later"), filepath.Join(dir, "dumps", "dt=2024-01-02")))
	follower.must(giveBack())
	mustRun(t, dir, "table", "put", "item", `{"id": 2}`)
	awaitTitle("second")
}

func TestCommandsNameASuspendedServer(t *testing.T) {
	t.Parallel()
	s := newKilledServer(t)
	s.start()
	s.must(s.process.Process.Signal(syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var commands []*exec.Cmd
	for _, args := range []string{"table get item 1", "table scan item", "index build items", "index update items"} {
		command := exec.CommandContext(ctx, "winnow", strings.Fields(args)...)
		command.Dir, command.Stderr = s.dir, new(bytes.Buffer)
		s.must(command.Start())
		commands = append(commands, command)
	}
	want := fmt.Sprintf("winnow: table item is held by process %d, which does not answer. It may be suspended", s.process.Process.Pid)
	for _, command := range commands {
		err := command.Wait()
		if said := fmt.Sprint(command.Stderr); !strings.HasPrefix(said, want) || strings.Count(said, "\n") != 1 {
			t.Errorf("%s ended with %v and said %q", command.Args, err, said)
		}
	}
	s.must(s.process.Process.Signal(syscall.SIGCONT))
	s.winnow("table", "put", "item", `{"id": 1, "number": 1}`)
}
