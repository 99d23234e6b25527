// Command relevance searches for known items as visitors type them, with Winnow, Meilisearch and OpenSearch.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/servers"
	"github.com/winnow-project/winnow/bench/internal/visitors"
	"github.com/winnow-project/winnow/index"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	catalogues           []string
	queries              int
	seed                 uint64
	peers, reuse, misses bool
}

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (*benchmark, error) {
	b := &benchmark{}
	catalogues := flag.String("catalogues", "films,products,videos,fanvideos", "catalogues to search; also questions")
	flag.IntVar(&b.queries, "queries", 300, "queries of each kind")
	flag.Uint64Var(&b.seed, "seed", 2, "chooses the queries")
	flag.BoolVar(&b.peers, "peers", true, "also ask Meilisearch and OpenSearch")
	flag.BoolVar(&b.reuse, "reuse", false, "take Winnow's packages and the peers' answers from an earlier run")
	flag.BoolVar(&b.misses, "misses", false, "list the queries whose item Winnow does not put first")
	flag.Parse()
	b.catalogues = strings.Split(*catalogues, ",")
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case os.Getenv("WINNOW") == "":
		return nil, errors.New("WINNOW is not set: start this through scripts/bench")
	}
	return b, nil
}

// A trial is the queries for one catalogue.
type trial struct {
	*visitors.Catalogue
	kinds   []string
	queries [][]visitors.Query // By kind.
	table   *measure.Table
}

// answers has the ids that an engine gives for each query.
type answers map[string][]int

func (b *benchmark) run(ctx context.Context) error {
	var trials []*trial
	for _, name := range b.catalogues {
		t, err := b.newTrial(ctx, name)
		if err == nil {
			err = b.askWinnow(ctx, t)
		}
		if err != nil {
			return err
		}
		trials = append(trials, t)
	}
	for _, engine := range []visitors.Engine{visitors.Meilisearch, visitors.OpenSearch} {
		if !b.peers {
			break
		}
		if err := b.askPeer(ctx, engine, trials); err != nil {
			return err
		}
	}
	for _, t := range trials {
		fmt.Println(t.table)
	}
	return nil
}

func (b *benchmark) newTrial(ctx context.Context, name string) (*trial, error) {
	c, err := readCatalogue(os.Getenv("WINNOW_TESTDATA"), name)
	if err != nil {
		return nil, err
	}
	kinds, err := c.Kinds(ctx)
	t := &trial{Catalogue: c}
	for _, kind := range kinds {
		if queries := c.Queries(kind, b.queries, b.seed); len(queries) > 0 {
			t.kinds, t.queries = append(t.kinds, kind.Name), append(t.queries, queries)
		}
	}
	t.table = measure.NewTable(slices.Concat([]string{fmt.Sprintf("%s (%d)", name, len(c.Items))}, t.kinds, []string{"Mean"})...)
	return t, err
}

// ask fills in the answers that are missing, and adds an engine's row to the table.
func (t *trial) ask(engine string, known answers, search func(query string) ([]int, error)) (err error) {
	for _, q := range slices.Concat(t.queries...) {
		if _, asked := known[q.Typed]; !asked {
			if known[q.Typed], err = search(q.Typed); err != nil {
				return err
			}
		}
	}
	t.table.Add(t.row(engine, known)...)
	return nil
}

func (b *benchmark) askWinnow(ctx context.Context, t *trial) (err error) {
	project, err := t.Project(ctx, b.reuse)
	if err != nil {
		return err
	}
	p, err := index.Open(t.Packages(project))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	known := answers{}
	err = t.ask("Winnow", known, func(query string) (ids []int, err error) {
		result, err := p.Search(ctx, index.Request{Query: query, Plain: true, Match: index.MatchBest, IDsOnly: true})
		for i := 0; err == nil && i < len(result.Hits); i++ {
			var id int
			id, err = strconv.Atoi(result.Hits[i].ID)
			ids = append(ids, id)
		}
		return ids, err
	})
	if err == nil && b.misses {
		t.listMisses(known)
	}
	return err
}

// askPeer starts the server only if some answers are not kept.
func (b *benchmark) askPeer(ctx context.Context, engine visitors.Engine, trials []*trial) error {
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	var server *servers.Server
	defer func() {
		if server != nil {
			server.Stop()
		}
	}()
	for _, t := range trials {
		known, path := answers{}, filepath.Join(cache, "visitors", engine.Name+"-"+t.Name+".json")
		if kept, err := os.ReadFile(path); b.reuse && !errors.Is(err, fs.ErrNotExist) {
			if err := errors.Join(err, json.Unmarshal(kept, &known)); err != nil {
				return err
			}
		}
		load := sync.OnceValue(func() (err error) {
			log.Printf("asking %s about %s", engine.Name, t.Name)
			if server == nil {
				if server, err = engine.Start(ctx, "relevance", runtime.NumCPU()); err != nil {
					return err
				}
			}
			return engine.Load(ctx, server, t.Catalogue)
		})
		err := t.ask(engine.Name, known, func(query string) ([]int, error) {
			if err := load(); err != nil {
				return nil, err
			}
			return engine.Search(ctx, server, t.Name, query)
		})
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(known)
		if err := errors.Join(err, os.WriteFile(path, encoded, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// row gives the mean reciprocal rank of each kind, and the mean of those.
func (t *trial) row(engine string, known answers) []string {
	cells := []string{engine}
	var sum, kinds float64
	for i, queries := range t.queries {
		var ranks float64
		for _, q := range queries {
			ranks += t.ReciprocalRank(q, known[q.Typed])
		}
		mean := ranks / float64(len(queries))
		if cells = append(cells, fmt.Sprintf("%.3f", mean)); t.kinds[i] != visitors.PinyinKind {
			sum, kinds = sum+mean, kinds+1
		}
	}
	return append(cells, fmt.Sprintf("%.3f", sum/kinds))
}

func (t *trial) listMisses(known answers) {
	for i, queries := range t.queries {
		for _, q := range queries {
			if hits := known[q.Typed]; t.ReciprocalRank(q, hits) < 1 {
				first := "nothing"
				if len(hits) > 0 {
					first = t.Items[hits[0]].Title
				}
				fmt.Printf("%s: %s, for %s, scores %.2f after %s\n", t.kinds[i], q.Typed, q.Meant, t.ReciprocalRank(q, hits), first)
			}
		}
	}
}
