package table

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/internal/extsort"
)

// Input is the rows of a load. Package table/input has those of files and snapshots.
type Input interface {
	// Size is the sum of the pieces' Bytes, or 0 if that is unknown.
	Size() int64
	// Read passes the input to add in pieces, in order.
	Read(ctx context.Context, add func(Piece) error) error
}

// Piece is a part of an input. Several pieces are converted at once.
type Piece struct {
	// Bytes is the piece's share of the input, for reporting progress.
	Bytes int64
	// AsOf is when its rows were true, if that is known.
	AsOf time.Time
	// Convert passes each row to rows, in order, and returns any error that that returns.
	Convert func(converter *patch.Converter, rows *Collector) error
}

// BadRow is a row of the input that does not fit the schema.
type BadRow struct {
	// Error names the place and the cause.
	Error string `json:"error"`
	// Text is the row as it was written.
	Text string `json:"row"`
}

// pieceRowBits is the part of a row's sequence number that counts within its piece.
const pieceRowBits = 32

var errTooManyBadRows = errors.New("too many bad rows")

// Collector takes the rows of the pieces that one worker converts.
type Collector struct {
	load     *load
	bad      *badRows
	writer   *extsort.Writer
	sequence uint64
	time     int64
	newest   int64
	rows     int64
	empty    int64
	carried  []bool
	value    []byte
}

// Add takes a good row, and copies it.
func (c *Collector) Add(p *patch.Patch) error {
	c.sequence++
	c.rows++
	empty := true
	for i, family := range p.Families {
		if family != nil && c.load.author.owns[i] {
			empty = false
			if !c.carried[i] { // It shares its cache line with what other workers read.
				c.carried[i] = true
			}
		}
	}
	if empty {
		c.empty++
	}
	// A sorted value is the row's cell time, then its patch.
	c.value = packedPatches(binary.AppendVarint(c.value[:0], c.time)).append(p.Families, c.load.author.owns)
	return c.writer.Add(c.load.table.key(p.ID), c.sequence, c.value)
}

// Reject takes a bad row, with the error that says where it is and what is wrong.
func (c *Collector) Reject(cause error, text string) error {
	c.sequence++
	return c.bad.add(c.sequence, cause, text)
}

// badRows orders the bad rows, which workers find out of order.
type badRows struct {
	limit int64

	mu      sync.Mutex
	writer  *extsort.Writer
	count   int64
	first   error
	firstAt uint64
}

func (b *badRows) add(sequence uint64, cause error, text string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.first == nil || sequence < b.firstAt {
		b.first, b.firstAt = cause, sequence
	}
	if b.count++; b.count > b.limit {
		return errTooManyBadRows
	}
	encoded, err := json.Marshal(BadRow{Error: cause.Error(), Text: text})
	if err != nil {
		return err
	}
	return b.writer.Add(nil, sequence, encoded)
}

// sortInput converts the whole input into l.sorted.
func (l *load) sortInput(ctx context.Context, input Input) (err error) {
	sortedBad := extsort.New(l.TempDir, 1<<20)
	defer func() { err = errors.Join(err, sortedBad.Close()) }()
	bad := &badRows{limit: l.MaxBadRows, writer: sortedBad.NewWriter()}
	err = l.convert(ctx, input, bad)
	l.read.BadRows = bad.count
	switch {
	case bad.count > bad.limit && bad.limit == 0:
		return fmt.Errorf("%w\nNothing was loaded. To set bad rows aside and load the rest, use --max-bad-rows N", bad.first)
	case bad.count > bad.limit:
		return fmt.Errorf("nothing was loaded, as there are more bad rows than --max-bad-rows %d allows. The first:\n%w", bad.limit, bad.first)
	case err != nil || bad.count == 0:
		return err
	case l.Replace:
		return fmt.Errorf("%w\nNothing was loaded: --replace would take a row that is set aside for a deleted one", bad.first)
	}
	if err := bad.writer.Flush(); err != nil || l.SetAside == nil {
		return err
	}
	reader := sortedBad.NewReader()
	for ; reader.Valid(); reader.Next() {
		var row BadRow
		if err := json.Unmarshal(reader.Value(), &row); err != nil {
			return err
		}
		if err := l.SetAside(row); err != nil {
			return err
		}
	}
	return reader.Err()
}

// convert runs the pieces on the workers. A piece that was handed out runs until it fails itself,
// so the first bad row of the input is always found.
func (l *load) convert(ctx context.Context, input Input, bad *badRows) error {
	task := l.Report.Start("Reading", input.Size(), progress.Bytes)
	defer task.Done()
	type numbered struct {
		Piece
		number uint64
	}
	pieces := make(chan numbered, l.workers)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pieces)
		var number uint64
		return input.Read(running, func(piece Piece) error {
			number++
			return send(running, pieces, numbered{piece, number})
		})
	})
	l.carried, l.read.UnknownColumns = make([]bool, len(l.author.owns)), map[string]int64{}
	l.newest = cellTime(l.AsOf, l.started)
	var totals sync.Mutex
	for range l.workers {
		group.Go(func() error {
			converter := cmp.Or(l.Mapping, l.table.Mapping).NewConverter()
			c := &Collector{load: l, bad: bad, writer: l.sorted.NewWriter(), carried: make([]bool, len(l.author.owns))}
			for piece := range pieces {
				if !l.AsOf.IsZero() {
					piece.AsOf = l.AsOf
				}
				c.sequence, c.time = piece.number<<pieceRowBits, cellTime(piece.AsOf, l.started)
				c.newest = max(c.newest, c.time)
				if err := piece.Convert(converter, c); err != nil {
					return err
				}
				task.Add(piece.Bytes)
			}
			totals.Lock()
			l.tally(c, converter.Unknown())
			totals.Unlock()
			return c.writer.Flush()
		})
	}
	return group.Wait()
}

func (l *load) tally(c *Collector, unknown map[string]int64) {
	l.read.Rows += c.rows
	l.read.EmptyRows += c.empty
	l.newest = max(l.newest, c.newest)
	for i, carried := range c.carried {
		l.carried[i] = l.carried[i] || carried
	}
	for column, rows := range unknown {
		l.read.UnknownColumns[column] += rows
	}
}
