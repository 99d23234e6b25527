package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/table/source/sourcetest"
)

const (
	binaryVariable = "WINNOW_SOURCES_BINARY"
	patience       = 3 * time.Minute
)

var (
	scratch string
	started sync.Map // of *sourcetest.Process

	mariaDB = shared(sourcetest.MariaDBVariable, startDatabase)
	mySQL   = shared(sourcetest.MySQLVariable, startDatabase)
	broker  = shared(sourcetest.KafkaVariable, func(jars, dir string) (*sourcetest.Kafka, error) {
		k, err := sourcetest.StartKafka(jars, dir)
		if err == nil {
			started.Store(&k.Process, true)
		}
		return k, err
	})
)

func startDatabase(program, dir string) (*sourcetest.Database, error) {
	d, err := sourcetest.StartDatabase(program, dir)
	if err == nil {
		started.Store(&d.Process, true)
	}
	return d, err
}

// shared starts a server for the first test that asks for it.
func shared[T any](variable string, start func(program, dir string) (T, error)) func(*testing.T) T {
	once := sync.OnceValues(func() (T, error) { return start(os.Getenv(variable), must(os.MkdirTemp(scratch, ""))) })
	return func(t *testing.T) T {
		t.Helper()
		if os.Getenv(binaryVariable) == "" {
			t.Skip("run by scripts/test-sources")
		} else if os.Getenv(variable) == "" {
			t.Fatal(variable + " is not set")
		}
		server, err := once()
		check(t, err)
		return server
	}
}

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "sources"))
	defer os.RemoveAll(scratch)
	m.Run()
	for server := range started.Range {
		server.(*sourcetest.Process).Kill()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until try reports no problem.
func eventually(t *testing.T, try func() (problem string)) {
	t.Helper()
	for deadline, delay := time.Now().Add(patience), 30*time.Millisecond; ; delay = min(delay*3/2, time.Second) {
		problem := try()
		if problem == "" {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(problem[:min(len(problem), 4000)])
		}
		time.Sleep(delay)
	}
}

// project is a folder with one table, named t, of a message named Row.
type project struct {
	t   *testing.T
	dir string
	env []string
}

// newProject takes the message's fields, and the table's keys at an indent of none.
func newProject(t *testing.T, fields, table string, env ...string) *project {
	p := &project{t: t, dir: t.TempDir(), env: env}
	p.setFields(fields)
	p.setTable(table)
	return p
}

func (p *project) write(name, content string) {
	path := filepath.Join(p.dir, name)
	check(p.t, os.MkdirAll(filepath.Dir(path), 0o750))
	check(p.t, os.WriteFile(path, []byte(content), 0o600))
}

func (p *project) setFields(fields string) {
	p.write("row.proto", `syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Row {`+fields+"}")
}

func (p *project) setTable(table string) {
	p.write("winnow.yaml", "tables:\n  t:\n    proto: row.proto\n    message: Row\n    id: id\n    "+strings.ReplaceAll(table, "\n", "\n    "))
}

// edit replaces text in the project file.
func (p *project) edit(old, replacement string) {
	p.t.Helper()
	text := string(must(os.ReadFile(filepath.Join(p.dir, "winnow.yaml"))))
	contains(p.t, text, old)
	p.write("winnow.yaml", strings.ReplaceAll(text, old, replacement))
}

func (p *project) command(args ...string) *exec.Cmd {
	command := exec.Command(os.Getenv(binaryVariable), args...)
	command.Dir, command.Env = p.dir, append(os.Environ(), p.env...)
	for name, value := range testenv.Loopback {
		command.Env = append(command.Env, name+"="+value)
	}
	sourcetest.EndWithParent(command)
	return command
}

func (p *project) try(args ...string) (stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	command := p.command(args...)
	command.Stdout, command.Stderr = &out, &errs
	if err = command.Start(); err == nil {
		timer := time.AfterFunc(patience, func() { _ = command.Process.Signal(syscall.SIGQUIT) })
		defer timer.Stop()
		err = command.Wait()
	}
	return out.String(), errs.String(), err
}

func (p *project) run(args ...string) string {
	p.t.Helper()
	stdout, stderr, err := p.try(args...)
	if err != nil {
		p.t.Fatalf("winnow %s: %v\n%s", strings.Join(args, " "), err, stderr)
	}
	return stdout
}

// catchUp follows until the table is up to date, and returns the notices.
func (p *project) catchUp() string {
	p.t.Helper()
	_, stderr, err := p.try("table", "follow", "--once")
	if err != nil {
		p.t.Fatalf("%v\n%s", err, stderr)
	}
	return stderr
}

// stops expects a follower to give up by itself, and the status to say why.
func (p *project) stops(words ...string) {
	p.t.Helper()
	_, stderr, err := p.try("table", "follow")
	if fmt.Sprint(err) != "exit status 1" {
		p.t.Fatalf("the follower ended with %v\n%s", err, stderr)
	}
	contains(p.t, stderr, words...)
	status := p.status()[0]
	contains(p.t, status.State+status.Error, append(words, "stopped")...)
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("no %q in:\n%s", word, text)
		}
	}
}

// background is a winnow that keeps running.
type background struct {
	command *exec.Cmd
	log     string
}

func (p *project) start(args ...string) *background {
	log := must(os.CreateTemp(p.dir, "log"))
	defer log.Close()
	b := &background{command: p.command(args...), log: log.Name()}
	b.command.Stdout, b.command.Stderr = log, log
	check(p.t, b.command.Start())
	p.t.Cleanup(func() {
		if b.kill(); p.t.Failed() {
			p.t.Logf("winnow %s:\n%s", strings.Join(args, " "), b.output())
		}
	})
	return b
}

func (b *background) output() string { return string(must(os.ReadFile(b.log))) }

func (b *background) kill() {
	_ = b.command.Process.Kill()
	_ = b.command.Wait()
}

// crash is kill for a process that must still be running.
func (b *background) crash(t *testing.T) {
	t.Helper()
	if b.kill(); b.command.ProcessState.Exited() {
		t.Fatalf("the process ended before it was killed:\n%s", b.output())
	}
}

func (b *background) interrupt(t *testing.T) {
	t.Helper()
	check(t, b.command.Process.Signal(os.Interrupt))
	check(t, b.command.Wait())
}

type streamStatus struct {
	Name, State, Error, Position string
	Copying                      bool
	AsOf                         time.Time `json:"as_of"`
	Behind                       *int64
	Rows, Bad                    int64
	DeadLetters                  string `json:"dead_letters"`
}

func (p *project) status() []streamStatus {
	p.t.Helper()
	var result struct{ Streams []streamStatus }
	check(p.t, json.Unmarshal([]byte(p.run("table", "status", "--json")), &result))
	return result.Streams
}

// awaitStatus waits until the first stream's status is as wanted.
func (p *project) awaitStatus(wanted func(streamStatus) bool) {
	p.t.Helper()
	eventually(p.t, func() string {
		if status := p.status()[0]; !wanted(status) {
			return fmt.Sprintf("the status is still %+v", status)
		}
		return ""
	})
}

type row = map[string]any

// parseRows reads JSON objects, and files them by id. Numbers keep their spelling.
func parseRows(text string) map[string]row {
	rows, decoder := map[string]row{}, json.NewDecoder(strings.NewReader(text))
	for decoder.UseNumber(); decoder.More(); {
		var r row
		must(0, decoder.Decode(&r))
		rows[r["id"].(string)] = r
	}
	return rows
}

func (p *project) diff(want string) string {
	p.t.Helper()
	got := p.run("table", "scan", "t")
	if got == want {
		return ""
	}
	return cmp.Diff(parseRows(want), parseRows(got))
}

// has expects exactly these rows.
func (p *project) has(rows ...string) {
	p.t.Helper()
	if diff := p.diff(strings.Join(rows, "\n")); diff != "" {
		p.t.Fatalf("rows (-want +got):\n%s", diff[:min(len(diff), 4000)])
	}
}

func (p *project) willHave(rows ...string) {
	p.t.Helper()
	eventually(p.t, func() string { return p.diff(strings.Join(rows, "\n")) })
}

// versions fails a test if a row's version is ever seen to fall.
type versions map[string]int64

func (seen versions) observe(p *project) {
	p.t.Helper()
	for id, r := range parseRows(p.run("table", "scan", "t", "--limit", "3000")) {
		version := must(r["version"].(json.Number).Int64())
		if version < seen[id] {
			p.t.Fatalf("row %s went back from version %d to %d", id, seen[id], version)
		}
		seen[id] = version
	}
}
