package mysql

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

// firstChunkRows is small, as nothing is known yet about the size of a row.
const firstChunkRows = 64

// copyPlace is how far a copy has come.
type copyPlace struct {
	// Position is that of every copied cell.
	Position []byte `json:"position"`
	// After is the last row's values in the columns of Key.
	Key   []string `json:"key,omitempty"`
	After [][]byte `json:"after,omitempty"`
	Bad   int64    `json:"bad,omitempty"`
	// Sweep says that the table may have rows which the server no longer has.
	Sweep bool `json:"sweep,omitempty"`
	// Asked says that the user wanted this copy, and so accepts that it may delete most rows.
	Asked bool `json:"asked,omitempty"`
	// Compares is the statement after which this copy expects to change nothing, and Differs says that it did.
	Compares *coordinate `json:"compares,omitempty"`
	Differs  bool        `json:"differs,omitempty"`
}

// planCopy makes a copy begin at the present place.
func (f *follower) planCopy(described *description, plan copyPlace) error {
	fields := described.fields()
	filled := slices.Collect(maps.Values(fields))
	for _, column := range slices.Sorted(maps.Keys(f.place.Fields)) {
		field := f.place.Fields[column]
		if !slices.Contains(filled, field) && !slices.Contains(described.others, column) && f.mapping.Knows(column) {
			return source.Stopf("%s no longer has column %s, which filled field %s. If it was renamed, map the new name under `columns`. "+
				"To clear the field instead, add `columns: {%[2]s: null}`", f.Table, column, field)
		}
	}
	f.session.NoteUnknown(slices.Values(described.others))
	plan.Position = f.place.position(f.session.Generation, 0)
	if f.place.Fields != nil { // It must outrank the copy before it, even if the binlog has not moved since.
		f.place.Recopies++
		plan.Position = binary.BigEndian.AppendUint32(plan.Position, f.place.Recopies)
	}
	f.described, f.place.Fields, f.place.Copy, f.layoutKey = described, fields, &plan, nil
	f.place.Doubt = nil // The copy sees whatever came before it.
	return nil
}

func (f *follower) planRecopy(described *description, why string) error {
	err := f.planCopy(described, copyPlace{Sweep: true, Asked: f.place.Copy != nil && f.place.Copy.Asked})
	if err == nil {
		f.session.Notice("Copying %s again, as %s.", f.Table, why)
	}
	return err
}

// copyAfterChange starts over with the copy, after a statement that changed values without logging rows.
func (f *follower) copyAfterChange(why string) error {
	f.stopCopy()
	server, err := f.connect(f.ctx)
	if err != nil {
		return err
	}
	defer server.close()
	described, err := server.describe(f.mapping, f.session.Table.Schema)
	if err == nil {
		err = f.planRecopy(described, why)
	}
	if err == nil {
		f.startCopy()
	}
	return err
}

func (f *follower) startCopy() {
	if f.place.Copy == nil {
		return
	}
	ctx, stop := context.WithCancel(f.ctx)
	c := &copier{follower: f, source: f.described, at: *f.place.Copy, started: time.Now()}
	f.stopCopy = stop
	context.AfterFunc(ctx, func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.moved.Broadcast()
	})
	f.beside.Go(func() {
		defer stop()
		if err := c.run(ctx); err != nil && ctx.Err() == nil {
			f.finish(err)
		}
	})
}

// copier reads the table in order of its key.
type copier struct {
	follower *follower
	source   *description
	at       copyPlace
	started  time.Time
}

func (c *copier) run(ctx context.Context) error {
	if c.at.Compares != nil {
		if err := retry.Sleep(ctx, commitDelay); err != nil {
			return err
		}
	}
	server, err := c.follower.connect(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	rows, err := newLayout(c.follower.session.Stream, c.source.columns)
	if err != nil {
		return err
	}
	var key []string
	for _, i := range c.source.key {
		key = append(key, c.source.columns[i].name+" "+c.source.columns[i].declared)
	}
	if !slices.Equal(key, c.at.Key) {
		c.at.Key, c.at.After = key, nil
	}
	var chunk source.Chunk
	for limit, more := firstChunkRows, true; more; {
		count, size, err := c.read(server, rows, limit, &chunk)
		if err != nil {
			return fmt.Errorf("copy %s: %w", server.Table, err)
		}
		c.at.Bad += int64(len(chunk.Bad))
		seen, err := server.end()
		if err == nil {
			err = c.submit(ctx, seen, &chunk, new(c.at))
		}
		if err != nil {
			return err
		}
		more, limit = count == limit, max(1, min(source.BatchRows, 4*limit, count*source.BatchBytes/max(size, 1)))
	}
	if c.at.Sweep {
		if err := c.sweep(ctx); err != nil {
			return err
		}
	}
	return c.submit(ctx, coordinate{}, &chunk, nil)
}

// read adds the next rows to chunk, and returns their number and their size.
func (c *copier) read(server *server, rows *layout, limit int, chunk *source.Chunk) (count, size int, err error) {
	query, arguments := c.query(server.quotedTable(), limit)
	prepared, err := server.conn.Prepare(query)
	if err != nil {
		return 0, 0, err
	}
	defer prepared.Close()
	last := make([]string, len(c.source.key))
	stamp := table.Mutation{Time: time.Now(), Position: c.at.Position}
	err = prepared.ExecuteSelectStreaming(&gomysql.Result{}, func(values []gomysql.FieldValue) error {
		for i, value := range values {
			rows.cells[i] = rows.columns[i].selectedCell(value)
			size += len(rows.cells[i].Text)
		}
		for i, column := range c.source.key {
			last[i] = valueText(values[column], 64)
		}
		count++
		rows.upsert(chunk, stamp, func() string { return fmt.Sprintf("%s, key %q", server.Table, strings.Join(last, ", ")) })
		return nil
	}, nil, arguments...)
	if count > 0 {
		c.at.After = nil
		for _, value := range last {
			c.at.After = append(c.at.After, []byte(value))
		}
	}
	return count, size, err
}

// query selects the rows after the last. It spells the comparison out, as MariaDB uses no index for (a, b) > (?, ?).
func (c *copier) query(from string, limit int) (query string, arguments []any) {
	var selected, order, ranges []string
	for _, column := range c.source.columns {
		selected = append(selected, column.selected())
	}
	equal, equalArguments := "", []any{}
	for i, place := range c.source.key {
		column := c.source.columns[place]
		name := from + "." + quote(column.name)
		order = append(order, name)
		if c.at.After == nil {
			ranges = []string{name + " IS NOT NULL"}
			continue
		}
		parameter, argument := column.parameter(c.at.After[i])
		ranges = append(ranges, "("+equal+name+" > "+parameter+")")
		equal, equalArguments = equal+name+" = "+parameter+" AND ", append(equalArguments, argument)
		arguments = append(arguments, equalArguments...)
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %d",
		strings.Join(selected, ", "), from, strings.Join(ranges, " OR "), strings.Join(order, ", "), limit), arguments
}

// parameter gives a key's value its type. A number that is compared with text would be rounded to a double.
func (c *column) parameter(value []byte) (placeholder string, argument any) {
	switch c.form {
	case formInteger:
		if signed, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			return "?", signed
		}
		unsigned, _ := strconv.ParseUint(string(value), 10, 64)
		return "?", unsigned
	case formDecimal:
		exact, _, _ := strings.Cut(c.declared, " ")
		return "CAST(? AS " + exact + ")", string(value)
	case formBinary:
		return "UNHEX(?)", fmt.Sprintf("%x", value)
	default:
		return "?", string(value)
	}
}

// submit writes a chunk, once the binlog has been read as far as its SELECT may have seen.
func (c *copier) submit(ctx context.Context, seen coordinate, chunk *source.Chunk, next *copyPlace) error {
	f := c.follower
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for ctx.Err() == nil && f.place.before(seen) {
		f.moved.Wait()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.at.Compares != nil {
		if err := c.compare(ctx, chunk); err != nil {
			return err
		}
		f.restUntil = time.Now().Add(restFactor * time.Since(c.started))
	}
	f.place.Copy = next
	chunk.Place = f.place
	return f.submitChunk(chunk)
}
