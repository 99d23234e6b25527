package app

import (
	"context"

	"github.com/winnow-project/winnow/index"
)

// SearchResult is a page of hits, and the package that they came from.
type SearchResult struct {
	*index.Result
	Version  string `json:"version"`
	Revision int64  `json:"revision"`
}

// Search answers a request from an open package. A mistake in the request is an *index.RequestError.
func (a *App) Search(ctx context.Context, p *index.Package, request index.Request) (*SearchResult, error) {
	result, err := p.Search(ctx, request)
	if err != nil {
		return nil, err
	}
	return &SearchResult{Result: result, Version: p.Manifest.Id, Revision: p.Manifest.Revision}, nil
}
