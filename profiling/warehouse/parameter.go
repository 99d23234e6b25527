package warehouse

import (
	"context"
	"errors"
	"slices"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// families names the types that text must be spelled in a certain way for. All numbers count as DOUBLE.
var families = map[string][]duckdb.Type{
	"VARCHAR": {duckdb.TypeVarchar},
	"BOOLEAN": {duckdb.TypeBoolean},
	"DOUBLE": {duckdb.TypeTinyInt, duckdb.TypeSmallInt, duckdb.TypeInteger, duckdb.TypeBigInt, duckdb.TypeHugeInt,
		duckdb.TypeUTinyInt, duckdb.TypeUSmallInt, duckdb.TypeUInteger, duckdb.TypeUBigInt, duckdb.TypeUHugeInt,
		duckdb.TypeFloat, duckdb.TypeDouble, duckdb.TypeDecimal},
	"DATE": {duckdb.TypeDate},
	"TIMESTAMPTZ": {duckdb.TypeTimestamp, duckdb.TypeTimestampS, duckdb.TypeTimestampMS, duckdb.TypeTimestampNS,
		duckdb.TypeTimestampTZ, duckdb.TypeTimestampTZNS},
	"TIME":     {duckdb.TypeTime},
	"INTERVAL": {duckdb.TypeInterval},
	"UUID":     {duckdb.TypeUUID},
}

// ParameterType binds a query that has the parameter $1, and returns the type that its place needs: VARCHAR, BOOLEAN,
// DOUBLE for any number, DATE, TIMESTAMPTZ for any timestamp, TIME, INTERVAL or UUID. It is "" for any other, or if nothing decides it.
func (s *Session) ParameterType(ctx context.Context, sql string) (string, error) {
	facts, err := s.Inspect(ctx, sql)
	if err == nil {
		err = s.provide(ctx, facts)
	}
	if err != nil {
		return "", err
	}
	var connection duckdb.Connection
	if duckdb.Connect(s.engine.database, &connection) == duckdb.StateError {
		return "", errors.New("cannot connect to DuckDB")
	}
	defer duckdb.Disconnect(&connection)
	defer interruptOnCancel(ctx, connection)()
	var statement duckdb.PreparedStatement
	defer duckdb.DestroyPrepare(&statement)
	if duckdb.Prepare(connection, sql, &statement) == duckdb.StateError {
		return "", queryError(duckdb.PrepareError(statement))
	}
	needed := duckdb.ParamType(statement, 1)
	for family, types := range families {
		if slices.Contains(types, needed) {
			return family, nil
		}
	}
	return "", nil
}
