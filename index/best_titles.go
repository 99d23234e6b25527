package index

import (
	"context"
	"math"
	"slices"

	"github.com/winnow-project/winnow/index/internal/forgive"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema/pb"
)

// gatherTitles adds candidates whose title has one of some forms, and is shorter than the query.
// BM25 may put those behind many that have words in other fields too.
func (f *forgiver) gatherTitles(ctx context.Context, forms []int) error {
	field, terms := f.ShortTitles()
	forms = slices.DeleteFunc(slices.Clone(forms), func(form int) bool { return f.Forms[form].Field != field })
	if terms == 0 || len(forms) == 0 {
		return nil
	}
	filters := f.filters
	defer func() { f.filters = filters }()
	// The value of a text field is its length.
	short := Range{Field: f.names[field], Min: Bound{pb.IndexField_TEXT, 1}, Max: Bound{pb.IndexField_TEXT, shard.Number(terms)}}
	f.filters = append(slices.Clip(filters), short)
	return f.gather(ctx, forgive.Need{forms}, math.SmallestNonzeroFloat64)
}
