package days

import (
	"context"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// Each layer numbers its own ids, and joining them costs more than reading the rows. So a new layer is joined once to those
// that it follows, and keeps the result. A reader searches for its ids only if one of those layers has gone.

// bucketHead is a bucket's section.
type bucketHead struct {
	all, fresh extent // lists of ids
	extents    []extent
	renamed    []uint32
}

const listsInHead = 2

func (h bucketHead) encode() []byte {
	extents := append([]extent{h.all, h.fresh}, h.extents...)
	end := countBytes + len(extents)*extentBytes
	data := make([]byte, end+4*len(h.renamed))
	littleEndian.PutUint32(data, uint32(len(extents)))
	copy(view[extent](data[countBytes:end]), extents)
	copy(view[uint32](data[end:]), h.renamed)
	return data
}

// readHead takes its memory from a pool.
func (l *openLayer) readHead(ctx context.Context, bucket int, pool *[]byte) (bucketHead, error) {
	data, err := l.readSection(ctx, l.Sections[bucket], pool)
	if err != nil {
		return bucketHead{}, err
	}
	end := countBytes + extentBytes*int(littleEndian.Uint32(data))
	extents := view[extent](data[countBytes:end])
	return bucketHead{extents[0], extents[1], extents[listsInHead:], view[uint32](data[end:])}, nil
}

// order puts first the longest row of layers that some layer follows, and marks those whose join holds.
func (r *Reader) order() {
	var row []string
	for _, l := range r.layers {
		missing := func(name string) bool {
			return !slices.ContainsFunc(r.layers, func(other *openLayer) bool { return other.Name == name })
		}
		if len(l.Follows) >= len(row) && !slices.ContainsFunc(l.Follows, missing) {
			row = append(slices.Clone(l.Follows), l.Name)
		}
	}
	place := func(l *openLayer) int { return slices.Index(append(row, l.Name), l.Name) }
	slices.SortStableFunc(r.layers, func(a, b *openLayer) int { return place(a) - place(b) })
	for i, l := range r.layers {
		l.joined = slices.Equal(l.Follows, r.names()[:i])
	}
}

func (r *Reader) names() (names []string) {
	for _, l := range r.layers {
		names = append(names, l.Name)
	}
	return names
}

// addIDs takes those of a layer, and sets renamed. It only counts them if they are not needed, which requires that the layer is joined.
func (b *Bucket) addIDs(ctx context.Context, l *openLayer, head bucketHead, needed bool) error {
	stored := head.all
	if l.joined {
		stored, b.renamed = head.fresh, append(b.renamed[:0], head.renamed...)
	}
	if b.count += int(stored.Segment); !needed {
		return nil
	}
	b.list = b.list[:0]
	list, err := l.readSection(ctx, stored.section(), &b.list)
	if err != nil {
		return err
	}
	if l.joined {
		err = b.ids.Extend(list)
	} else {
		err = b.search(list)
	}
	if b.count = b.ids.Len(); err != nil {
		return l.damaged(ctx)
	}
	return nil
}

// search adds a list of ids, and sets renamed.
func (b *Bucket) search(list []byte) error {
	if err := b.listed.Load(list); err != nil {
		return err
	}
	b.renameNone(b.listed.Len())
	b.ids.AddFrom(&b.listed, b.renamed[FirstID:], FirstID, b.ids.Len() == 0)
	return nil
}

func (b *Bucket) renameNone(count int) {
	b.renamed = resized(b.renamed, FirstID+count)
	for number := range b.renamed {
		b.renamed[number] = uint32(number)
	}
}

// hide voids some of the ids of the layer that was added last.
func (b *Bucket) hide(count int, hidden func(ids.ID) bool) {
	if len(b.renamed) == 0 {
		b.renameNone(count)
	}
	for i, number := range b.renamed[FirstID:] {
		if hidden(b.ID(number)) {
			b.renamed[FirstID+i], b.MayLackIDs = Void, true
		}
	}
}

// join writes the new layer's lists of ids, and returns its buckets' sections.
func (c Chore) join(ctx context.Context, w *writer, h *header) ([]bucketHead, error) {
	r, err := Open(ctx, w.table, c.Follow)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	h.Follows = r.names()
	heads := make([]bucketHead, w.table.Buckets)
	benches := make([]*Bucket, c.cores())
	for i := range benches {
		benches[i] = &Bucket{}
	}
	return heads, share(benches, len(heads), func(b *Bucket, bucket int) (err error) {
		heads[bucket], err = r.joinBucket(ctx, w, bucket, b)
		return err
	})
}

func (r *Reader) joinBucket(ctx context.Context, w *writer, bucket int, b *Bucket) (head bucketHead, err error) {
	pieces := w.ids.List(bucket)
	written, err := w.add(pieces...)
	head.all, head.extents = written.extent(uint32(w.ids.Numbers(bucket)-FirstID)), w.extents[bucket]
	if head.fresh = head.all; err != nil || len(r.layers) == 0 {
		return head, err
	}
	if err := r.eachLayer(ctx, bucket, b, func(*openLayer, bucketHead) error { return nil }); err != nil {
		return head, err
	}
	known := b.ids.Len()
	if err := b.search(slices.Concat(pieces...)); err != nil {
		return head, err
	}
	b.list = b.list[:0]
	for number := known; number < b.ids.Len(); number++ {
		b.list = ids.AppendToList(b.list, b.ids.At(uint32(number)))
	}
	written, err = w.add(b.list)
	head.fresh, head.renamed = written.extent(uint32(b.ids.Len()-known)), slices.Clone(b.renamed)
	return head, err
}
