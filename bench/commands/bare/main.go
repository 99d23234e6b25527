// Command bare does the least that a program must do for some of Winnow's commands, with the same libraries.
//
//	bare print-table DB      print a table's pairs in hex
//	bare print-files FOLDER  print the pairs of its SST files in hex
//	bare copy DB FILE        write a table's pairs to a synced SST file
//	bare describe FOLDER     have DuckDB find the types of its JSON Lines
//	bare load FOLDER FILE    have DuckDB load them into a database
package main

// #cgo CXXFLAGS: -std=c++20 -fno-rtti
// #cgo LDFLAGS: -lrocksdb
// void bare_table(const char* db, const char* sst);
// void bare_file(const char* sst);
import "C"

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(job, from, to string) error {
	lines := duckdb.Quote(filepath.Join(from, "*.jsonl"))
	switch job {
	case "print-table":
		C.bare_table(C.CString(from), nil)
	case "copy":
		C.bare_table(C.CString(from), C.CString(to))
	case "print-files":
		files, err := filepath.Glob(filepath.Join(from, "*.sst"))
		if len(files) == 0 {
			return errors.Join(errors.New(from+" has no SST file"), err)
		}
		for _, file := range files {
			C.bare_file(C.CString(file))
		}
	case "describe": // It reads only the first 32 files. Made to read all, it would hold 32 MB for each.
		return duckDB("DESCRIBE FROM read_ndjson(" + lines + ", map_inference_threshold = -1, sample_size = -1)")
	case "load":
		return duckDB("ATTACH " + duckdb.Quote(to) + " AS out; CREATE TABLE out.rows AS FROM read_ndjson(" + lines + ", map_inference_threshold = -1); DETACH out")
	default:
		return errors.New("no job " + job)
	}
	return nil
}

func duckDB(script string) error {
	db, err := plainsql.Open(map[string]string{"memory_limit": "4GB"})
	if err == nil {
		_, err = db.Exec(script)
	}
	return err
}
