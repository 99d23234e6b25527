package warehouse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/winnow-project/winnow/profiling/sqltext"
)

// interruptEvery repeats an interrupt, because DuckDB forgets one that arrives between the phases of a query.
const interruptEvery = 20 * time.Millisecond

// engine is an in-memory DuckDB. It uses the C API because database/sql and
// the driver's Arrow reader both hold a whole result in memory.
type engine struct{ database duckdb.Database }

func openEngine(settings map[string]string) (*engine, error) {
	var config duckdb.Config
	if duckdb.CreateConfig(&config) == duckdb.StateError {
		return nil, errors.New("DuckDB is out of memory")
	}
	defer duckdb.DestroyConfig(&config)
	for name, value := range settings {
		if duckdb.SetConfig(config, name, value) == duckdb.StateError {
			return nil, fmt.Errorf("DuckDB does not accept %q for %s", value, name)
		}
	}
	e := &engine{}
	var message string
	if duckdb.OpenExt("", &e.database, config, &message) == duckdb.StateError {
		return nil, fmt.Errorf("start DuckDB: %s", message)
	}
	return e, nil
}

func (e *engine) close() { duckdb.Close(&e.database) }

func (e *engine) exec(ctx context.Context, sql string) error {
	return e.stream(ctx, sql, func(*Chunk) error { return nil })
}

// stream runs one statement on a connection of its own and hands over its rows as they are produced.
func (e *engine) stream(ctx context.Context, sql string, visit func(*Chunk) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var connection duckdb.Connection
	if duckdb.Connect(e.database, &connection) == duckdb.StateError {
		return errors.New("cannot connect to DuckDB")
	}
	defer duckdb.Disconnect(&connection)
	defer interruptOnCancel(ctx, connection)()
	err := streamOn(connection, sql, visit)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func interruptOnCancel(ctx context.Context, connection duckdb.Connection) (stop func()) {
	finished, stopped := make(chan struct{}), make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for {
			duckdb.Interrupt(connection)
			select {
			case <-finished:
				return
			case <-time.After(interruptEvery):
			}
		}
	})
	return func() {
		close(finished)
		if !unregister() {
			<-stopped
		}
	}
}

func streamOn(connection duckdb.Connection, sql string, visit func(*Chunk) error) error {
	var statement duckdb.PreparedStatement
	defer duckdb.DestroyPrepare(&statement)
	if duckdb.Prepare(connection, sql, &statement) == duckdb.StateError {
		return queryError(duckdb.PrepareError(statement))
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePreparedStreaming(statement, &result) == duckdb.StateError {
		return queryError(duckdb.ResultError(&result))
	}
	chunk := newChunk(&result)
	for data := range fetchAhead(connection, result) {
		chunk.load(data)
		if err := visit(chunk); err != nil {
			return err
		}
	}
	if message := duckdb.ResultError(&result); message != "" { // a failure midway also just ends the rows
		return queryError(message)
	}
	return nil
}

var errorPlace = regexp.MustCompile(`(?s)\s*\nLINE (\d+):.*$`)

// queryError takes the line out of DuckDB's message, and drops its quotation of the SQL, which Winnow may have wrapped.
func queryError(message string) error {
	if strings.HasPrefix(message, "Out of Memory") { // DuckDB goes on to advise SET statements, which no template may run.
		first, _, _ := strings.Cut(message, "\n")
		message = first + ": narrow the query, or raise runs.memory"
	}
	fault := &sqltext.Error{Cause: message}
	if m := errorPlace.FindStringSubmatch(message); m != nil {
		fault.Line, _ = strconv.Atoi(m[1])
		fault.Cause = strings.TrimSuffix(message, m[0])
	}
	return fault
}
