package engines

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
)

// ActAsDuckDB must begin the main function of a program that runs DuckDB. The program starts itself for that,
// so that DuckDB is the release that Winnow embeds and is measured alone. In such a process it does not return.
func ActAsDuckDB() {
	if len(os.Args) != 3 || os.Args[1] != string(DuckDB) {
		return
	}
	if err := runDuckDB(context.Background(), os.Args[2]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func runDuckDB(ctx context.Context, dir string) error {
	var script Script
	if err := json.NewDecoder(os.Stdin).Decode(&script); err != nil {
		return err
	}
	db, err := plainsql.Open(map[string]string{"temp_directory": dir, "preserve_insertion_order": "false"})
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	last := len(script) - 1
	for _, statement := range script[:last] {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	rows, err := db.QueryContext(ctx, script[last])
	if err != nil {
		return err
	}
	return errors.Join(printRows(rows), rows.Close())
}

func printRows(rows *sql.Rows) error {
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	row, cells := make([]int64, len(columns)), make([]any, len(columns))
	for i := range row {
		cells[i] = &row[i]
	}
	out := json.NewEncoder(os.Stdout)
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		if err := out.Encode(row); err != nil {
			return err
		}
	}
	return rows.Err()
}
