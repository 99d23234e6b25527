package warehouse

import (
	"context"
	"slices"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// families names the types that text must be spelled in a certain way for. All numbers count as DOUBLE.
var families = map[string][]capi.Type{
	"VARCHAR": {capi.TypeVarchar},
	"BOOLEAN": {capi.TypeBoolean},
	"DOUBLE": {capi.TypeTinyInt, capi.TypeSmallInt, capi.TypeInteger, capi.TypeBigInt, capi.TypeHugeInt,
		capi.TypeUTinyInt, capi.TypeUSmallInt, capi.TypeUInteger, capi.TypeUBigInt, capi.TypeUHugeInt,
		capi.TypeFloat, capi.TypeDouble, capi.TypeDecimal},
	"DATE": {capi.TypeDate},
	"TIMESTAMPTZ": {capi.TypeTimestamp, capi.TypeTimestampS, capi.TypeTimestampMS, capi.TypeTimestampNS,
		capi.TypeTimestampTZ, capi.TypeTimestampTZNS},
	"TIME":     {capi.TypeTime},
	"INTERVAL": {capi.TypeInterval},
	"UUID":     {capi.TypeUUID},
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
	var needed capi.Type
	if err := s.db.Bind(ctx, sql, func(statement capi.PreparedStatement) { needed = capi.ParamType(statement, 1) }); err != nil {
		return "", queryError(err)
	}
	for family, types := range families {
		if slices.Contains(types, needed) {
			return family, nil
		}
	}
	return "", nil
}
