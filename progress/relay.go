package progress

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// RelayVariable is set for a command whose parent process wants its progress.
	RelayVariable = "WINNOW_RELAY_PROGRESS"
	// RelayPrefix starts a line that holds a State as JSON.
	RelayPrefix = "winnow-progress "

	relayInterval = 200 * time.Millisecond
)

// State is how far a task has come.
type State struct {
	Name     string `json:"name"`
	Done     int64  `json:"done"`
	Total    int64  `json:"total"`
	Unit     Unit   `json:"unit"`
	Finished bool   `json:"finished"`
}

type relayedTask struct {
	out io.Writer

	mutex sync.Mutex
	state State
	sent  time.Time
}

// Relay starts a task that writes its State to out a few times a second, one line at a time.
func Relay(out io.Writer, name string, total int64, unit Unit) Task {
	task := &relayedTask{out: out, state: State{Name: name, Total: total, Unit: unit}}
	task.send()
	return task
}

func (t *relayedTask) Add(units int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.state.Done += units
	if time.Since(t.sent) >= relayInterval {
		t.send()
	}
}

func (t *relayedTask) Done() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.state.Finished = true
	t.send()
}

func (t *relayedTask) send() {
	encoded, _ := json.Marshal(t.state)                    // It is plain data.
	_, _ = fmt.Fprintf(t.out, RelayPrefix+"%s\n", encoded) // The work matters more than the report.
	t.sent = time.Now()
}
