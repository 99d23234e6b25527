// Package plainsql opens DuckDB through its own driver. Tests and benchmarks use it as a peer that shares no code with Winnow.
package plainsql

import (
	"database/sql"
	"net/url"

	_ "github.com/duckdb/duckdb-go/v2" // the driver
)

// Open starts an in-memory database that never fetches or loads an extension. Settings are DuckDB's own.
func Open(settings map[string]string) (*sql.DB, error) {
	query := url.Values{"autoload_known_extensions": {"false"}, "autoinstall_known_extensions": {"false"}}
	for name, value := range settings {
		query.Set(name, value)
	}
	return sql.Open("duckdb", ":memory:?"+query.Encode())
}
