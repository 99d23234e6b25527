package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/winnow-project/winnow/progress"
)

// terminalReporter prints notices, and draws progress bars if its output is a terminal.
type terminalReporter struct {
	out *os.File

	mutex   sync.Mutex
	bars    *mpb.Progress // Nil while no task runs.
	running int
}

func newTerminalReporter(out *os.File) *terminalReporter { return &terminalReporter{out: out} }

func (r *terminalReporter) Notice(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var out io.Writer = r.out
	if r.bars != nil {
		out = r.bars
	}
	line(out, format, args...)
}

func (r *terminalReporter) Start(name string, total int64, unit progress.Unit) progress.Task {
	if os.Getenv(progress.RelayVariable) != "" {
		return progress.Relay(r.out, name, total, unit)
	}
	if !term.IsTerminal(int(r.out.Fd())) {
		return progress.Discard{}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running++; r.bars == nil {
		r.bars = mpb.New(mpb.WithOutput(r.out), mpb.WithWidth(30))
	}
	started := time.Now()
	status := decor.Any(func(s decor.Statistics) string {
		return describeProgress(s.Current, total, unit, time.Since(started))
	})
	bar := r.bars.AddBar(total, mpb.PrependDecorators(decor.Name(name+" ")), mpb.AppendDecorators(status), mpb.BarRemoveOnComplete())
	return barTask{bar: bar, done: sync.OnceFunc(func() { r.finish(bar) })}
}

func (r *terminalReporter) finish(bar *mpb.Bar) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	bar.Abort(true)
	if r.running--; r.running == 0 {
		r.bars.Wait()
		r.bars = nil
	}
}

func describeProgress(done, total int64, unit progress.Unit, elapsed time.Duration) string {
	amount := func(n int64) string {
		if unit == progress.Bytes {
			return humanize.Bytes(uint64(n))
		}
		return humanize.Comma(n) + " " + string(unit)
	}
	if done == 0 {
		return ""
	}
	rate := float64(done) / elapsed.Seconds()
	text := fmt.Sprintf("%s, %s/s", amount(done), amount(int64(rate)))
	if total > done {
		text += fmt.Sprintf(", %s left", time.Duration(float64(total-done)/rate+1)*time.Second)
	}
	return text
}

type barTask struct {
	bar  *mpb.Bar
	done func()
}

func (t barTask) Add(units int64) { t.bar.IncrInt64(units) }
func (t barTask) Done()           { t.done() }
