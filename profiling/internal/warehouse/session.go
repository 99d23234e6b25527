// Package warehouse runs users' SQL in an embedded DuckDB that is confined to
// the declared sources: one SELECT at a time, no other file, no network, no
// extension, and limited in time and memory.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/scratch"
	"github.com/winnow-project/winnow/profiling/internal/erased"
	"github.com/winnow-project/winnow/profiling/internal/hive/java"
	"github.com/winnow-project/winnow/profiling/internal/sqltext"
)

// DefaultTimeout is how long one query may run unless Limits say otherwise.
const DefaultTimeout = time.Hour

// Limits are what a session may use.
type Limits struct {
	Timeout time.Duration `json:"timeout,omitempty"` // for each query
	Memory  string        `json:"memory,omitempty"`  // such as 4GB, for all queries together; more spills to disk
	Threads int           `json:"threads,omitempty"` // 0 for one a core
}

// Source is a relation that queries can name.
type Source struct {
	SQL   string            // a SELECT that reads the files; it is trusted
	Paths []string          // the files that SQL reads
	Clean map[string]string // expressions that replace columns
	Load  bool              // read it into a table on first use, as it is slow to scan
	Notes []string          // why columns are text, for errors about types
	// Untyped is set if it has columns and no rows, so that some columns are text for want of a value.
	Untyped bool
	// Prepare, if set, makes the files when the source is first used.
	Prepare func(context.Context) error
}

// Session is safe for concurrent use.
type Session struct {
	db      *duckdb.DB
	limits  Limits
	spill   *scratch.Dir
	bare    *bareSettings // see OpenBare
	sources map[string]Source
	people  people

	erased map[string]*erased.Set // by entity

	creating chan struct{} // a lock that a cancelled query can stop waiting for
	created  sync.Map      // the views, tables and macros that exist

	described sync.Map // Columns, by query
}

// Open starts a session in a time zone ("" for UTC). A source may be named `db.table`.
func Open(ctx context.Context, timezone string, limits Limits, sources map[string]Source) (*Session, error) {
	spill, err := scratch.New("spill")
	if err != nil {
		return nil, err
	}
	return start(ctx, timezone, limits, sources, spill)
}

// start takes over spill, which may be nil.
func start(ctx context.Context, timezone string, limits Limits, sources map[string]Source, spill *scratch.Dir) (*Session, error) {
	settings := map[string]string{
		"allow_persistent_secrets": "false",
		"preserve_insertion_order": "false",
		"temp_directory":           "",
	}
	if spill != nil {
		settings["temp_directory"] = spill.Path
	}
	if limits.Memory != "" {
		settings["memory_limit"] = limits.Memory
	}
	if limits.Threads > 0 {
		settings["threads"] = strconv.Itoa(limits.Threads)
	}
	db, err := duckdb.Open(settings)
	if err != nil {
		return nil, errors.Join(err, spill.Remove())
	}
	limits.Timeout = cmp.Or(limits.Timeout, DefaultTimeout)
	s := &Session{db: db, limits: limits, spill: spill, sources: sources, creating: make(chan struct{}, 1)}
	if err := cmp.Or(db.ProvideExactSum(), db.Provide(java.Functions...), s.confine(ctx, cmp.Or(timezone, "UTC"))); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Session) confine(ctx context.Context, timezone string) error {
	var paths []string
	for _, source := range s.sources {
		for _, path := range source.Paths {
			paths = append(paths, duckdb.Quote(path))
		}
	}
	for _, setting := range []string{
		"TimeZone = " + duckdb.Quote(timezone),
		"Calendar = 'gregorian'", // the default follows the locale
		"parquet_metadata_cache = true",
		"allowed_paths = [" + strings.Join(paths, ", ") + "]",
		"enable_external_access = false",
		"lock_configuration = true",
	} {
		if err := s.db.Exec(ctx, "SET GLOBAL "+setting); err != nil {
			return err
		}
	}
	return nil
}

// Memory returns the session's limit in bytes.
func (s *Session) Memory(ctx context.Context) (int, error) {
	var bytes uint64
	err := s.db.Stream(ctx, "SELECT current_setting('memory_limit')", func(chunk *duckdb.Chunk) (err error) {
		if bytes, err = humanize.ParseBytes(string(chunk.Columns[0].Text(0))); err != nil { // The limit is too small or too large to be of use.
			bytes = math.MaxInt32
		}
		return nil
	})
	return int(min(bytes, math.MaxInt)), err
}

// Close ends the session. No query may be running.
func (s *Session) Close() error {
	if !s.park() {
		s.db.Close()
	}
	return s.spill.Remove()
}

// Scan runs a SELECT and hands its rows to visit, in no set order unless the
// query has one. A fault in the SQL is a *sqltext.Error.
func (s *Session) Scan(ctx context.Context, sql string, visit func(*duckdb.Chunk) error) error {
	return s.run(ctx, "", sql, visit)
}

func (s *Session) run(ctx context.Context, verb, sql string, visit func(*duckdb.Chunk) error) error {
	facts, err := s.Inspect(ctx, sql)
	if err != nil {
		return err
	}
	if sqltext.MayHaveDays(sql) {
		facts.macros = append(facts.macros, dayStartMacro, dayOfMacro, midnightMacro)
		if sql, err = s.spanDays(ctx, sql); err != nil {
			return err
		}
	}
	if verb == "" { // The types stay, and a description keeps the names.
		if sql, err = s.exactSums(ctx, sql); err != nil {
			return err
		}
		if err := s.loadAliases(ctx, sql, facts); err != nil {
			return err
		}
	}
	if err := s.provide(ctx, facts); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.limits.Timeout,
		fmt.Errorf("the query was stopped at its time limit of %s: narrow it, or raise runs.timeout (%w)", s.limits.Timeout, context.DeadlineExceeded))
	defer cancel()
	stream := s.db.StreamAhead
	if s.limits.Threads == 1 { // No core is free to fetch ahead.
		stream = s.db.Stream
	}
	return s.explainText(queryError(stream(ctx, verb+sql, visit)), facts.Sources...)
}

// NoRowsError reports a query that needs a type which its source cannot show.
type NoRowsError struct{ Source string }

func (e *NoRowsError) Error() string {
	return fmt.Sprintf("source %s has a header and no rows, so the types of its columns are unknown: "+
		"wait for its data or, if it may be empty, declare them under its `columns`", e.Source)
}

// explainText says, in an error that is about text, why the sources' columns are text.
func (s *Session) explainText(err error, sources ...string) error {
	fault, aboutSQL := errors.AsType[*sqltext.Error](err)
	if !aboutSQL || !strings.Contains(fault.Cause, "VARCHAR") {
		return err
	}
	for _, name := range sources {
		if s.sources[name].Untyped && strings.HasPrefix(fault.Cause, "Binder Error") {
			return &NoRowsError{name}
		}
		fault.Cause = strings.Join(append([]string{fault.Cause}, s.sources[name].Notes...), "\n")
	}
	return err
}

// provide creates the macros and sources that a query uses, so that a session pays for no others.
func (s *Session) provide(ctx context.Context, facts Facts) error {
	for _, name := range facts.macros {
		forms, err := macro(name)
		if err != nil {
			return err
		}
		if err := s.create(ctx, "CREATE MACRO "+name+forms, nil); err != nil {
			return err
		}
	}
	for _, name := range facts.Sources {
		err := s.explainText(s.createSource(ctx, name), name)
		if _, named := errors.AsType[*NoRowsError](err); named {
			return err
		}
		if fault, ok := errors.AsType[*sqltext.Error](err); ok { // its line is not one of the query's
			err = errors.New(fault.Cause)
		}
		if err != nil {
			return fmt.Errorf("source %s: %w", name, err)
		}
	}
	return nil
}

func (s *Session) createSource(ctx context.Context, name string) error {
	if schema, _, qualified := strings.Cut(name, "."); qualified {
		if err := s.create(ctx, "CREATE SCHEMA IF NOT EXISTS "+sqltext.CatalogOf(name)+duckdb.QuoteName(schema), nil); err != nil {
			return err
		}
	}
	source, kind := s.sources[name], "VIEW"
	if source.Load {
		kind = "TABLE"
	}
	stored, hasIDs := QuoteSource(name), len(s.people.columns[name]) > 0
	if hasIDs {
		stored = duckdb.QuoteName("winnow:stored:" + name)
	}
	err := s.create(ctx, fmt.Sprintf("CREATE %s %s AS %s", kind, stored, source.cleaned(source.SQL)), source.Prepare)
	if err != nil || !hasIDs {
		return err
	}
	return s.createResolved(ctx, name, stored)
}

func (s *Session) create(ctx context.Context, statement string, prepare func(context.Context) error) error {
	if _, done := s.created.Load(statement); done {
		return nil
	}
	select {
	case s.creating <- struct{}{}:
		defer func() { <-s.creating }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, done := s.created.Load(statement); done {
		return nil
	}
	if prepare != nil {
		if err := prepare(ctx); err != nil {
			return err
		}
	}
	err := queryError(s.db.Exec(ctx, statement))
	if err == nil {
		s.created.Store(statement, true)
	}
	return err
}

func (source Source) cleaned(relation string) string {
	if len(source.Clean) == 0 {
		return relation
	}
	var replacements []string
	for _, column := range sortedKeys(source.Clean) {
		replacements = append(replacements, "("+source.Clean[column]+"\n) AS "+duckdb.QuoteName(column))
	}
	return "SELECT * REPLACE (" + strings.Join(replacements, ", ") + ") FROM (" + relation + ")"
}

// QuoteSource returns a source's name for use in SQL.
func QuoteSource(name string) string {
	if schema, table, qualified := strings.Cut(name, "."); qualified {
		return sqltext.CatalogOf(name) + duckdb.QuoteName(schema) + "." + duckdb.QuoteName(table)
	}
	return duckdb.QuoteName(name)
}

var errorPlace = regexp.MustCompile(`(?s)\s*\nLINE (\d+):.*$`)

// queryError takes the line out of DuckDB's message, and drops its quotation of the SQL, which Winnow may have wrapped.
func queryError(err error) error {
	failure, ok := errors.AsType[duckdb.Error](err)
	if !ok {
		return err
	}
	message := string(failure)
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
