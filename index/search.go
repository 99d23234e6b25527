package index

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/winnow-project/winnow/index/shard"
)

// ErrClosed is what a search of a closed package returns.
var ErrClosed = errors.New("the package is closed")

// search is a request that has been checked.
type search struct {
	*Package
	request *Request
	root    Query
	filters []Query
	target  *target
	fields  []string
	weights []float64
	notices []string
	// now is zero until something needs it.
	now time.Time
	// countsOnly names a field if this search only counts its facets, for one in which they have a selection.
	countsOnly string
	top        top
	// census is nil unless all matches are counted.
	census *census
	// forgiver is nil unless words are forgiven.
	forgiver *forgiver
	// page has the hits, once they are known.
	page    []*ranked
	fetcher shard.Fetcher
}

// Search answers a request on the calling goroutine. The result depends only on the live documents, not
// on how they are spread over shards and deltas, unless it is near a vector of an approximate field.
// A mistake in the request is a *RequestError.
func (p *Package) Search(ctx context.Context, request Request) (*Result, error) {
	// A mapped file that was cut short after it was opened then gives its shard's error.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	s := &search{Package: p, request: &request}
	s.fetcher.Borrow()
	defer s.fetcher.Release()
	return s.run(ctx)
}

func (s *search) run(ctx context.Context) (*Result, error) {
	if s.corpus == nil {
		return nil, ErrClosed
	}
	err := s.parse(ctx)
	if err == nil {
		err = s.forgive(ctx)
	}
	if err == nil {
		err = s.findShownGroups(ctx)
	}
	if err == nil {
		err = s.find(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.result(ctx)
}

// find fills the top and the census.
func (s *search) find(ctx context.Context) error {
	switch {
	case s.target == nil:
		return s.findMatches(ctx, &s.top, s.census)
	case scores(s.root):
		s.census = cmp.Or(s.census, s.newCensus(ctx, nil))
		return s.fuse(ctx, &s.top, s.census)
	default:
		return s.findNearest(ctx, &s.top, s.census)
	}
}

// clock gives every part of a search, and every page of it, the same time.
func (s *search) clock() time.Time {
	if s.now.IsZero() {
		s.now = cmp.Or(s.request.Now, time.Now()).Truncate(time.Microsecond)
	}
	return s.now
}

func (s *search) parse(ctx context.Context) error {
	r := s.request
	r.Limit = cmp.Or(r.Limit, DefaultLimit)
	switch {
	case r.Limit < 0 || r.Offset < 0:
		return requestErrorf("the limit and the offset cannot be negative")
	case r.Limit > MaxHits || r.Offset > MaxHits-r.Limit:
		return requestErrorf("the offset and the limit together cannot exceed %d: page further with after", MaxHits)
	case max(len(r.Sort), len(r.Facets), len(r.Boosts)) > MaxKeys:
		return requestErrorf("a search may have at most %d sort keys, %[1]d facets and %[1]d boosts", MaxKeys)
	case r.Explain && r.Limit > MaxExplained:
		return requestErrorf("a search can explain at most %d hits: lower its limit", MaxExplained)
	case r.Near != nil && len(r.Sort) > 0:
		return requestErrorf("a search near a vector cannot also sort by fields")
	}
	if err := s.parseOrder(); err != nil {
		return err
	}
	if err := s.parseQuery(); err != nil {
		return err
	}
	return s.parseOptions(ctx)
}

func (s *search) parseQuery() (err error) {
	r := s.request
	s.root, s.notices, err = s.parseAt(s.clock, r.Query, ParseOptions{Plain: r.Plain, Match: r.Match})
	if err != nil {
		return err
	}
	if r.QueryTree != nil {
		tree, _, err := s.prepareTreeAt(s.clock, r.QueryTree, false, !slices.ContainsFunc(conditions(s.root), isForgiven))
		if err != nil {
			return err
		}
		s.root = join[And](s.root, tree)
	}
	if r.Filter != "" {
		filter, _, err := s.parseAt(s.clock, r.Filter, ParseOptions{Filter: true})
		if err != nil {
			return err
		}
		s.filters = append(s.filters, filter)
	}
	if r.FilterTree != nil {
		filter, _, err := s.prepareTreeAt(s.clock, r.FilterTree, true, false)
		if err != nil {
			return err
		}
		s.filters = append(s.filters, filter)
	}
	return nil
}

func (s *search) parseOrder() (err error) {
	r, t := s.request, &s.top
	// One hit beyond the page tells whether there is a next.
	*t = top{p: s.Package, size: r.Offset + r.Limit + 1, counting: true}
	if t.keys, err = s.parseSort(r.Sort); err != nil {
		return err
	}
	if r.After != "" {
		t.after, s.now, err = s.parsePageMark(t.keys, r.After)
	}
	return err
}

func (s *search) parseOptions(ctx context.Context) (err error) {
	r := s.request
	if len(r.Boosts) > 0 {
		if s.top.boosts, err = s.parseBoosts(ctx, r.Boosts, s.clock()); err != nil {
			return err
		}
	}
	if s.weights, err = s.parseWeights(r.Weights); err != nil {
		return err
	}
	if r.Near != nil {
		if len(r.Boosts) > 0 && !scores(s.root) {
			return requestErrorf("a boost applies to the scores of words, and this search has only a vector")
		}
		if s.target, err = s.parseNear(r.Near); err != nil {
			return err
		}
	}
	for _, name := range r.Fields {
		field, err := s.fieldByName(name)
		if err != nil {
			return &RequestError{Cause: err}
		}
		s.fields = append(s.fields, s.config.Fields[field].Name)
	}
	if r.CountAll || len(r.Facets) > 0 {
		asked, err := s.addSelections()
		if err != nil {
			return err
		}
		facets, err := s.parseFacets(asked)
		if err != nil {
			return err
		}
		s.census = s.newCensus(ctx, facets)
	}
	return s.parseCollapse(ctx)
}

// findMatches fills a top, and a census unless that is nil.
func (s *search) findMatches(ctx context.Context, t *top, c *census) error {
	if f := s.forgiver; f != nil {
		enough, err := f.offerCandidates(t)
		if err != nil {
			return err
		}
		if enough && c == nil {
			t.matches = f.matches + int64(len(f.nearMisses))
			return nil
		}
	}
	return s.collect(ctx, t, c)
}

// collect is findMatches without the candidates of a forgiving search.
func (s *search) collect(ctx context.Context, t *top, c *census) error {
	e := s.evaluate(ctx, s.root, s.filters)
	defer e.Close()
	t.inIDOrder = !e.Scores() && len(t.boosts) == 0 && slices.Equal(t.keys, byScore)
	if c != nil {
		t.counting = false
		if s.countsOnly != "" {
			return e.Run(c)
		}
		return e.RunBoth(c, t)
	}
	if t.counting && t.needsScores() {
		sure, err := e.AtLeast()
		if err != nil {
			return err
		}
		if sure > CountUpTo {
			t.matches = sure
		}
	}
	return e.Run(t)
}

func (s *search) result(ctx context.Context) (result *Result, err error) {
	r := s.request
	result = &Result{Total: min(s.top.matches, CountUpTo), TotalExact: s.top.matches <= CountUpTo, Notices: s.notices}
	if !r.IDsOnly {
		s.top.prefetch()
	}
	if s.census != nil {
		result.Total, result.TotalExact = s.census.matches, true
		if result.Facets, err = s.census.results(); err != nil || s.countsOnly != "" {
			return result, err
		}
		if result.Facets, err = s.countSelected(ctx, result.Facets); err != nil {
			return nil, err
		}
	}
	best, err := s.top.best()
	if err != nil {
		return nil, err
	}
	if len(best) == s.top.size {
		best = best[:len(best)-1]
		result.Next = markPage(s.top.keys, best[len(best)-1], s.now)
	}
	best = best[min(r.Offset, len(best)):]
	s.page, result.Hits = best, make([]Hit, len(best))
	for i, match := range best {
		result.Hits[i] = Hit{ID: s.idKind.Format(match.id), Score: match.score}
	}
	if s.top.groups != nil {
		if err := s.countGroups(ctx, result); err != nil {
			return nil, err
		}
	}
	if s.forgiver != nil {
		if err := s.forgiver.report(result, best); err != nil {
			return nil, err
		}
	}
	if !r.IDsOnly {
		if err := s.addFields(ctx, result.Hits, best); err != nil {
			return nil, err
		}
	}
	if err := s.explain(ctx, result); err != nil {
		return nil, err
	}
	return result, nil
}

// addFields reads documents in their stored order, so that no block is decompressed twice.
func (s *search) addFields(ctx context.Context, hits []Hit, best []*ranked) error {
	order := make([]int, len(hits))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(best[i].Shard, best[j].Shard), cmp.Compare(best[i].Doc, best[j].Doc))
	})
	var words highlighter
	if s.request.Highlight || s.request.Marks {
		words = s.newHighlighter(s.root)
	}
	for _, i := range order {
		document, err := s.fetch(&s.fetcher, best[i].Place)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		hits[i].Fields = document.Fields
		if words != nil && s.forgiver != nil {
			words = s.forgiver.highlighterFor(s.forgiver.onPage[i])
		}
		if s.request.Marks {
			hits[i].Marks = words.marks(ctx, s.setting, document.Fields)
		}
		if s.request.Highlight {
			hits[i].Highlights = words.snippets(ctx, s.setting, document.Fields)
		}
		if len(s.fields) > 0 {
			maps.DeleteFunc(document.Fields, func(name string, _ any) bool { return !slices.Contains(s.fields, name) })
		}
	}
	return ctx.Err()
}
