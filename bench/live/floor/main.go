// Command floor is the baseline of Winnow's routes: a bare HTTP server that takes the same requests, does the job that
// the header Floor-Job names with the libraries alone, and answers with as many bytes as Floor-Bytes says.
//
//	floor PROJECT DB           serve, with a copy of the table's database, and print the URL
//	floor --parquet ROWS FILE  write the columns that the audiences read
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"strconv"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
)

func main() {
	run := serve
	if os.Args[1] == "--parquet" {
		run = writeParquet
	}
	if err := run(os.Args[len(os.Args)-2], os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func writeParquet(rows, file string) error {
	db, err := plainsql.Open(nil)
	if err == nil {
		_, err = db.Exec("COPY (SELECT id, category, views, published FROM read_ndjson(" + duckdb.Quote(rows) + ")) TO " + duckdb.Quote(file))
	}
	return err
}

func serve(project, database string) error {
	f, err := open(context.Background(), project, database)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("{\"url\": \"http://%s\"}\n", listener.Addr())
	handlers, jobs := map[string]http.Handler{"metrics": promhttp.Handler(), "profile": pprof.Handler("goroutine")}, f.jobs()
	filler := make([]byte, 64<<20)
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.Header.Get("Floor-Job")
		if handler := handlers[name]; handler != nil {
			handler.ServeHTTP(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err == nil && name != "" {
			err = jobs[name](r, body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		size, _ := strconv.Atoi(r.Header.Get("Floor-Bytes")) // The benchmark wrote it.
		_, _ = w.Write(filler[:size])                        // The benchmark would notice.
	}))
}
