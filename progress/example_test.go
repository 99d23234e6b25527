package progress_test

import (
	"fmt"

	"github.com/winnow-project/winnow/progress"
)

// notices prints notices, and ignores tasks.
type notices struct{ progress.Discard }

func (notices) Notice(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func ExampleReporter() {
	var report progress.Reporter = notices{}
	task := report.Start("Loading", 3, progress.Rows)
	task.Add(3)
	task.Done()
	report.Notice("Loaded %d rows.", 3)
	// Output: Loaded 3 rows.
}
