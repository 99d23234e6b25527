// Package progress is how long operations report to whoever started them.
package progress

// Reporter receives notices and the progress of tasks. It is safe for concurrent use.
type Reporter interface {
	// Notice tells the user something that is neither a result nor an error.
	Notice(format string, args ...any)
	// Start begins a task of total units; total is 0 when unknown.
	Start(name string, total int64, unit Unit) Task
}

// Task is one running piece of work. It is safe for concurrent use.
type Task interface {
	Add(units int64)
	// Done ends the task, whether or not it reached its total.
	Done()
}

// Unit names what a task counts, in the plural.
type Unit string

// Units in common use.
const (
	Bytes Unit = "bytes"
	Rows  Unit = "rows"
)

// Discard ignores everything.
type Discard struct{}

// Notice implements Reporter.
func (Discard) Notice(string, ...any) {}

// Start implements Reporter.
func (Discard) Start(string, int64, Unit) Task { return Discard{} }

// Add implements Task.
func (Discard) Add(int64) {}

// Done implements Task.
func (Discard) Done() {}
