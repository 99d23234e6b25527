package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/queryfile"
	"github.com/winnow-project/winnow/project"
)

// maxShownLines is how many bad lines of a query file are named.
const maxShownLines = 10

// runQueries prints a TREC run, or under --json one result a line. A bad line fails the command once the others have run.
func (c *invocation) runQueries(ctx context.Context, p *project.Project, current *index.Package, f *searchFlags) error {
	name, queries, err := readQueries(f.queries)
	if err != nil {
		return err
	}
	f.request.Plain, f.request.IDsOnly = true, true
	var bad []error
	for _, query := range queries {
		err := query.Err
		if err == nil {
			err = c.runQuery(ctx, p, current, f, query)
		}
		if err == nil {
			continue
		}
		_, wrong := errors.AsType[*index.RequestError](err)
		err = fmt.Errorf("%s:%d: %w", name, query.Line, err)
		if !wrong && query.Err == nil {
			return err
		}
		bad = append(bad, err)
	}
	switch len(bad) {
	case 0:
		return nil
	case len(queries): // The cause is the file's or a flag's, and so the same for all.
		return bad[0]
	}
	for _, err := range bad[:min(len(bad), maxShownLines)] {
		c.report.Notice("%s", plain(err.Error()))
	}
	return fmt.Errorf("%d of the %d queries in %s could not be run; the others were", len(bad), len(queries), name)
}

func (c *invocation) runQuery(ctx context.Context, p *project.Project, current *index.Package, f *searchFlags, query queryfile.Query) error {
	result, err := p.Indexes.Search(ctx, current, f.requestFor(query.Text))
	if err != nil {
		return err
	}
	if !c.json {
		return printRun(c.out, query.ID, &f.request, result.Hits)
	}
	return c.printJSON(struct {
		Query string `json:"query"`
		*project.SearchResult
	}{query.ID, result})
}

// readQueries also returns what errors should call the file.
func readQueries(path string) (name string, queries []queryfile.Query, err error) {
	name, file := "standard input", os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", nil, err
		}
		defer func() { _ = file.Close() }() // It was only read.
		name = path
	}
	queries, err = queryfile.Read(name, file)
	return name, queries, err
}

func printRun(w io.Writer, query string, request *index.Request, hits []index.Hit) error {
	for i, hit := range hits {
		if strings.ContainsFunc(hit.ID, unicode.IsSpace) {
			return fmt.Errorf("the id %q has a space, which a TREC run cannot hold: use --json", hit.ID)
		}
		rank := request.Offset + i + 1
		if len(request.Sort) > 0 { // Evaluators order by score, and ignore the rank.
			hit.Score = math.Round(1e9/float64(rank)) / 1e9
		}
		line(w, "%s Q0 %s %d %s winnow", query, plain(hit.ID), rank, strconv.FormatFloat(hit.Score, 'f', -1, 64))
	}
	return nil
}
