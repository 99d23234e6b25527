package index

import (
	"context"
	"errors"
	"slices"
)

// Warm gets a package ready for its first searches. It verifies, and so brings into memory, every shard
// that it does not share with known, which may be nil. Then it has the analyzers load what they need.
func (p *Package) Warm(ctx context.Context, known *Package) error {
	var faults []error
	for _, s := range p.shards {
		if known == nil || !slices.ContainsFunc(known.shards, func(other *liveShard) bool { return other.file == s.file && other.columns == s.columns }) {
			faults = append(faults, s.Verify(), ctx.Err())
		}
	}
	if err := errors.Join(faults...); err != nil || known != nil && known.setting == p.setting || len(p.textFields) == 0 {
		return err
	}
	_, err := p.Search(ctx, Request{Query: "warm 预热", Plain: true, Highlight: true})
	return err
}
