package jobs

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/winnow-project/winnow/profiling/delivery"
	"github.com/winnow-project/winnow/progress"
)

// outcomePrefix starts a line of a child's standard error that holds an Outcome as JSON.
const outcomePrefix = "winnow-outcome "

// Outcome is what a command has achieved so far, which stands even if it then fails or is cancelled.
type Outcome struct {
	// Run is the id of the audience run that was published or delivered.
	Run string `json:"run"`
	Day string `json:"day"`
	// Failure is why the run lacks some sets, if some failed.
	Failure    string             `json:"failure,omitempty"`
	Deliveries []delivery.Receipt `json:"deliveries,omitempty"`
}

// outcomeListener is a Listener that wants outcomes too.
type outcomeListener interface{ Outcome(Outcome) }

// Tell passes an outcome to the server that started this command, if one did. It replaces any earlier one.
func Tell(stderr io.Writer, outcome Outcome) {
	if os.Getenv(progress.RelayVariable) != "" {
		encoded, _ := json.Marshal(outcome)                       // It is plain data.
		_, _ = fmt.Fprintf(stderr, outcomePrefix+"%s\n", encoded) // The work matters more than the report.
	}
}

func passOn(encoded string, report Listener) {
	var outcome Outcome
	if listener, wants := report.(outcomeListener); wants && json.Unmarshal([]byte(encoded), &outcome) == nil {
		listener.Outcome(outcome)
	}
}

func (l jobListener) Outcome(outcome Outcome) {
	l.manager.mutex.Lock()
	defer l.manager.mutex.Unlock()
	l.job.Outcome = outcome
}
