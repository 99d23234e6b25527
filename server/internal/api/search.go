package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer/embedding"
	"github.com/winnow-project/winnow/project"
)

const searchTimeout = 10 * time.Second

func (s *Server) searchByParameters(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r)
	request := index.Request{
		Query: p.text("q"), Plain: p.flag("plain"), Match: index.Match(p.text("match")), Filter: p.text("filter"),
		Limit: p.number("limit", 0), Offset: p.number("offset", 0), After: p.text("after"), CountAll: p.flag("count_all"),
		Sort: p.list("sort"), Highlight: p.flag("highlight"), Fields: p.list("field"), IDsOnly: p.flag("ids_only"),
		Collapse: p.text("collapse"),
	}
	for _, field := range p.list("facet") {
		request.Facets = append(request.Facets, index.Facet{Field: field})
	}
	request.Boosts, request.Weights = parsed(p, "boost", index.ParseBoosts), parsed(p, "weight", index.ParseWeights)
	request.Explain, request.ExplainID = p.flag("explain"), p.text("explain_id")
	if id, text, field := p.text("near"), p.text("near_text"), p.text("near_field"); id+text+field != "" {
		request.Near = &index.Near{ID: id, Text: text, Field: field}
	}
	if err := p.finish(); err != nil {
		return err
	}
	return s.search(w, r, request)
}

func (s *Server) searchByBody(w http.ResponseWriter, r *http.Request) error {
	var request index.Request
	if err := errors.Join(ReadJSON(r, &request), parametersOf(r).finish()); err != nil {
		return err
	}
	return s.search(w, r, request)
}

func (s *Server) search(w http.ResponseWriter, r *http.Request, request index.Request) error {
	var answer *project.SearchResult
	err := s.withSearchedPackage(r, func(ctx context.Context, p *index.Package) (err error) {
		answer, err = s.searchPackage(ctx, p, request)
		return err
	})
	if err != nil {
		return err
	}
	defer giveTurn()
	return writePage(w, r, answer)
}

func (s *Server) searchPackage(ctx context.Context, p *index.Package, request index.Request) (answer *project.SearchResult, err error) {
	request, err = s.Project().Indexes.EmbedRequest(ctx, p, request) // Waiting for an endpoint takes no place in a lane.
	if err != nil {
		return nil, err
	}
	err = lanes.run(ctx, func(ctx context.Context) (err error) {
		answer, err = s.Project().Indexes.Search(ctx, p, request)
		return err
	})
	return answer, err
}

// withSearchedPackage runs a search of the request's index within the time that it is allowed.
func (s *Server) withSearchedPackage(r *http.Request, search func(context.Context, *index.Package) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), searchTimeout)
	defer cancel()
	err := s.WithPackage(ctx, r.PathValue("index"), func(p *index.Package) error { return search(ctx, p) })
	if _, upstream := errors.AsType[*embedding.Error](err); upstream {
		return Errorf(http.StatusBadGateway, "%w", err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Errorf(http.StatusServiceUnavailable, "the search was stopped after %s: narrow the query, or send fewer slow searches at once", searchTimeout)
	}
	return err
}
