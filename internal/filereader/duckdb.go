package filereader

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2"

	"github.com/winnow-project/winnow/schema/record"
)

// offline keeps DuckDB from fetching or loading extensions.
var offline = map[string]string{"autoload_known_extensions": "false", "autoinstall_known_extensions": "false"}

// OpenDuckDB opens a new in-memory database that never fetches or loads an extension.
// Settings are DuckDB's own, such as threads or memory_limit.
func OpenDuckDB(settings map[string]string) (*sql.DB, error) {
	query := url.Values{}
	for _, group := range []map[string]string{settings, offline} {
		for name, value := range group {
			query.Set(name, value)
		}
	}
	connector, err := duckdb.NewConnector(":memory:?"+query.Encode(), nil)
	if err != nil {
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	return sql.OpenDB(connector), nil
}

// QuoteName returns name as a SQL identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText returns text as a SQL string.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// duck streams query results through DuckDB's C interface, since its Go driver holds each result
// whole. It starts on first use, and runs one query at a time.
type duck struct {
	started    bool
	database   capi.Database
	connection capi.Connection
}

func (d *duck) start() error {
	if d.started {
		return nil
	}
	var config capi.Config
	capi.CreateConfig(&config)
	defer capi.DestroyConfig(&config)
	settings := map[string]string{"enable_external_file_cache": "false", "temp_directory": ""}
	maps.Copy(settings, offline)
	for name, value := range settings {
		if capi.SetConfig(config, name, value) == capi.StateError {
			return fmt.Errorf("start DuckDB: it refuses the setting %s", name)
		}
	}
	var message string
	if capi.OpenExt(":memory:", &d.database, config, &message) == capi.StateError {
		return fmt.Errorf("start DuckDB: %s", message)
	}
	if capi.Connect(d.database, &d.connection) == capi.StateError {
		capi.Close(&d.database)
		return errors.New("start DuckDB: no connection")
	}
	d.started = true
	return nil
}

func (d *duck) close() {
	if d.started {
		capi.Disconnect(&d.connection)
		capi.Close(&d.database)
		d.started = false
	}
}

// prepare binds a query, and passes it to use.
func (d *duck) prepare(query string, use func(capi.PreparedStatement) error) error {
	if err := d.start(); err != nil {
		return err
	}
	var statement capi.PreparedStatement
	defer capi.DestroyPrepare(&statement)
	if capi.Prepare(d.connection, query, &statement) == capi.StateError {
		return duckError(capi.PrepareError(statement))
	}
	return use(statement)
}

// duckError drops the lines in which DuckDB quotes a query that the user never wrote.
func duckError(message string) error {
	first, _, _ := strings.Cut(message, "\n")
	return errors.New(first)
}

// query passes each row of a result, whose columns must all be VARCHAR or BLOB, to yield.
// It stops with errRowTooLarge before a row of more than MaxRowBytes.
func (d *duck) query(ctx context.Context, query string, yield func([]record.Cell) error) error {
	return d.prepare(query, func(statement capi.PreparedStatement) error {
		var result capi.Result
		defer capi.DestroyResult(&result)
		if capi.ExecutePreparedStreaming(statement, &result) == capi.StateError {
			return duckError(capi.ResultError(&result))
		}
		width := int(capi.ColumnCount(&result))
		for ctx.Err() == nil {
			chunk := capi.FetchChunk(result)
			if chunk.Ptr == nil {
				if message := capi.ResultError(&result); message != "" {
					return duckError(message)
				}
				return nil
			}
			if err := yieldRows(chunk, width, yield); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// duckString is duckdb_string_t. Text of up to 12 bytes lies in place of prefix and pointer.
type duckString struct {
	length  uint32
	prefix  [4]byte
	pointer [8]byte
}

func (s *duckString) bytes() []byte {
	if int(s.length) <= len(s.prefix)+len(s.pointer) {
		return unsafe.Slice(&s.prefix[0], s.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.pointer)), s.length)
}

// yieldRows passes on a chunk's rows, and destroys it. A chunk's strings may all point at one large
// value, so they are copied about a batch at a time.
func yieldRows(chunk capi.DataChunk, width int, yield func([]record.Cell) error) error {
	defer capi.DestroyDataChunk(&chunk)
	sizes := make([]int, capi.DataChunkGetSize(chunk))
	cells, columns := make([]record.Cell, len(sizes)*width), make([][]duckString, width)
	for column := range columns {
		vector := capi.DataChunkGetVector(chunk, capi.IdxT(column))
		columns[column] = unsafe.Slice((*duckString)(capi.VectorGetData(vector)), len(sizes))
		validity := capi.VectorGetValidity(vector)
		for row := range sizes {
			if validity == nil || capi.ValidityMaskValueIsValid(validity, capi.IdxT(row)) {
				sizes[row] += int(columns[column][row].length)
			} else {
				cells[row*width+column].Null = true
			}
		}
	}
	for row := 0; row < len(sizes); {
		end, size := row, 0
		for ; end < len(sizes) && size < batchBytes && sizes[end] <= MaxRowBytes; end++ {
			size += sizes[end]
		}
		if end == row {
			return errRowTooLarge
		}
		var text strings.Builder
		text.Grow(size)
		for ; row < end; row++ {
			own := cells[row*width:][:width:width]
			for column := range own {
				if start := text.Len(); !own[column].Null {
					text.Write(columns[column][row].bytes())
					own[column].Text = text.String()[start:]
				}
			}
			if err := yield(own); err != nil {
				return err
			}
		}
	}
	return nil
}
