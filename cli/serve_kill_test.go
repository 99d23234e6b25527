package cli

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/table"
)

var (
	kills    = flag.Int("kills", 6, "how many times TestKilledServerLosesNoWrite kills the server")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of its writes and delays")
)

const (
	killWriters   = 3
	rowsPerWriter = 1500
	// killedRow is the value of a row that is absent.
	killedRow = 0
	// A row's title is one of so many, so that some writes change only its number.
	killedTitles = 3
)

// TestKilledServerLosesNoWrite kills a server at random moments while it takes writes, publishes
// deltas and merges them. Each write sets both of a row's families to one new number, or deletes it.
func TestKilledServerLosesNoWrite(t *testing.T) {
	s := newKilledServer(t)
	random := rand.New(rand.NewPCG(*killSeed, 0))
	writers := make([]*killWriter, killWriters)
	for i := range writers {
		writers[i] = &killWriter{firstID: i * rowsPerWriter, random: rand.New(rand.NewPCG(*killSeed, uint64(i+1))), acknowledged: map[int]int{}}
	}
	// Whether a kill finds a delta unpublished is left to chance, so the rounds go on until one has.
	round, unsearchable := 0, 0
	for round < *kills || unsearchable == 0 {
		if round++; round > *kills+50 {
			t.Fatal("no kill came while the index was behind")
		}
		s.start()
		s.check(writers)
		var begun, writing sync.WaitGroup
		var killed atomic.Bool
		for _, w := range writers {
			begun.Add(1)
			writing.Go(func() {
				answered := sync.OnceFunc(begun.Done)
				defer answered()
				if err := w.writeUntilKilled(s, answered); !killed.Load() {
					t.Errorf("a writer stopped before the kill: %v", err)
				}
			})
		}
		begun.Wait()
		if round%25 == 0 { // Long enough for superseded files to be swept.
			time.Sleep(10 * time.Second)
		}
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		written := s.status().Tables[0].Position
		killed.Store(true)
		s.kill()
		writing.Wait()
		if written.Since(s.published()) > 0 {
			unsearchable++
		}
		if round%5 == 0 { // Again, while it recovers.
			s.spawn()
			time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
			s.kill()
		}
	}
	s.start()
	s.check(writers)
	s.kill()
	s.winnow("index", "verify", "items")

	writes := 0
	for _, w := range writers {
		writes += w.count
	}
	t.Logf("%d kills under load, %d of them with the index behind, and %d at start-up; %d acknowledged writes", round, unsearchable, round/5, writes)
}

// killWriter is the only writer of its rows, and has one request in flight.
type killWriter struct {
	firstID, last, count   int
	random                 *rand.Rand
	acknowledged, inFlight map[int]int
}

func (w *killWriter) writeUntilKilled(s *killedServer, answered func()) error {
	for {
		w.inFlight = map[int]int{}
		for range 1 << w.random.IntN(7) {
			id := w.firstID + w.random.IntN(rowsPerWriter)
			if w.last++; w.random.IntN(8) > 0 {
				w.inFlight[id] = w.last
			} else {
				w.inFlight[id] = killedRow
			}
		}
		var writes []string
		for id, value := range w.inFlight {
			if value == killedRow {
				writes = append(writes, fmt.Sprintf(`{"id": %d, "delete": true}`, id))
			} else {
				writes = append(writes, fmt.Sprintf(`{"id": %d, "put": {"title": "item n%d", "number": %d}}`, id, value%killedTitles, value))
			}
		}
		if err := s.call("POST", "/v1/tables/item/rows", `{"writes": [`+strings.Join(writes, ",")+`]}`, new(any)); err != nil {
			return err
		}
		answered()
		maps.Copy(w.acknowledged, w.inFlight)
		w.count += len(w.inFlight)
		time.Sleep(2 * time.Millisecond)
	}
}

type killedServer struct {
	t               *testing.T
	dir, token, url string
	process         *exec.Cmd
	environment     []string
}

func newKilledServer(t *testing.T) *killedServer {
	s := &killedServer{t: t, dir: t.TempDir()}
	for name, content := range map[string]string{
		"item.proto": `syntax = "proto3"; message Item { int64 id = 1; string title = 2; int64 number = 3; }`,
		"winnow.yaml": "tables: {item: {proto: item.proto, message: Item, id: id, families: {text: [title], stat: [number]}}}\n" +
			"indexes: {items: {table: item, fields: {title: {type: text}, number: {type: int}}}}\n",
	} {
		s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	}
	s.winnow("table", "put", "item", `{"id": 0, "title": "item n1", "number": 1}`)
	s.winnow("index", "build", "items")
	s.winnow("table", "delete", "item", "0")
	s.token = s.winnow("serve", "token", "--write")
	t.Cleanup(s.kill)
	return s
}

func (s *killedServer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// command runs the winnow that TestMain has put on the PATH.
func (s *killedServer) command(args ...string) *exec.Cmd {
	command := exec.Command("winnow", append([]string{"-C", s.dir}, args...)...)
	command.Stderr, command.Env = new(bytes.Buffer), append(os.Environ(), s.environment...)
	return command
}

func (s *killedServer) winnow(args ...string) string {
	command := s.command(args...)
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("%v: %v: %s", args, err, command.Stderr)
	}
	return strings.TrimSpace(string(output))
}

func (s *killedServer) spawn() io.Reader {
	s.process = s.command("serve", "--listen", "127.0.0.1:0", "--json")
	output, err := s.process.StdoutPipe()
	s.must(err)
	s.must(s.process.Start())
	return output
}

func (s *killedServer) start() {
	var ready struct{ URL string }
	s.must(json.NewDecoder(s.spawn()).Decode(&ready))
	s.url = ready.URL
}

func (s *killedServer) kill() {
	if s.process == nil || s.process.ProcessState != nil {
		return
	}
	_, _ = s.process.Process.Kill(), s.process.Wait()
	if s.process.ProcessState.Exited() || s.t.Failed() {
		s.t.Errorf("the server ended with %v: %s", s.process.ProcessState, s.process.Stderr)
	}
}

// call returns an error only if there is no whole answer.
func (s *killedServer) call(method, path, body string, answer any) error {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err = json.NewDecoder(response.Body).Decode(answer); response.StatusCode != http.StatusOK {
		s.t.Errorf("%s %s: %s %v", method, path, response.Status, answer)
	}
	return err
}

type killedStatus struct {
	Tables   []struct{ Position table.Position }
	Indexes  []struct{ Lag struct{ Changes int } }
	Problems map[string]string
}

func (s *killedServer) status() (status killedStatus) {
	if s.must(s.call("GET", "/v1/status", "", &status)); len(status.Problems) > 0 {
		s.t.Fatal(status.Problems)
	}
	return status
}

// published returns how far the package on disk has come.
func (s *killedServer) published() table.Position {
	current, err := index.Open(filepath.Join(s.dir, ".winnow", "indexes", "items"))
	s.must(err)
	defer current.Close()
	return indexer.PositionOf(current.Manifest)
}

type killedItem struct {
	ID     string
	Fields struct {
		Title  string
		Number int
	}
}

func (s *killedServer) addNumbers(numbers map[int]int, items []killedItem) {
	for _, item := range items {
		id, err := strconv.Atoi(item.ID)
		if _, twice := numbers[id]; err != nil || twice || item.Fields.Title != fmt.Sprint("item n", item.Fields.Number%killedTitles) {
			s.t.Fatalf("%+v is torn or repeated", item)
		}
		numbers[id] = item.Fields.Number
	}
}

// check compares the table with what the writers were told, and then the index with the table.
func (s *killedServer) check(writers []*killWriter) {
	stored := map[int]int{}
	for from := "0"; from != ""; {
		var page struct {
			Rows []killedItem
			Next string
		}
		s.must(s.call("GET", "/v1/tables/item/rows?limit=1000&from="+from, "", &page))
		s.addNumbers(stored, page.Rows)
		from = page.Next
	}
	for _, w := range writers {
		for id := w.firstID; id < w.firstID+rowsPerWriter; id++ {
			if value, unanswered := w.inFlight[id]; unanswered && stored[id] == value {
				w.acknowledged[id] = value
			} else if stored[id] != w.acknowledged[id] {
				s.t.Fatalf("row %d is %d, and %d was acknowledged", id, stored[id], w.acknowledged[id])
			}
		}
	}

	for attempt := 0; s.status().Indexes[0].Lag.Changes > 0 && attempt < 3000; attempt++ {
		time.Sleep(10 * time.Millisecond)
	}
	var found struct{ Hits []killedItem }
	s.must(s.call("GET", "/v1/indexes/items/search?q=item&limit=10000", "", &found))
	indexed := map[int]int{}
	if s.addNumbers(indexed, found.Hits); !maps.Equal(stored, indexed) {
		s.t.Fatalf("-table +index:\n%s", cmp.Diff(stored, indexed))
	}
}
