package events

import (
	"context"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// Reader groups events by entity. It keeps its buffers from share to share, and is not safe for concurrent use.
type Reader struct {
	Shelf    Shelf
	Written  Written
	Streams  int
	Property Property

	grouper
	entities ids.Dictionary
	keys     [blockEvents]ids.Key
	numbers  [blockEvents]uint32
	times    [blockEvents]int64
}

// Visit calls visit for each entity of a share.
func (r *Reader) Visit(ctx context.Context, share int, visit Visitor) error {
	for partition := range sharePartitions {
		if err := r.load(ctx, share, partition); err != nil {
			return err
		}
		if err := r.visit(0, r.entities.Len(), r.Streams, r.entities.At, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) load(ctx context.Context, share, partition int) error {
	r.entities.Reset()
	r.begin(int(r.Written.Events/partitions), r.Property.lists(r.Streams))
	for _, fragment := range r.Written.Fragments {
		file, first := shareFile(fragment, share), partition*partitionSections
		var texts []uint32
		err := r.Shelf.Read(ctx, file, first+textSection, func(data []byte) error {
			dictionary, err := ids.DecodeDictionary(data)
			for i := 0; err == nil && i < dictionary.Len(); i++ {
				texts = append(texts, r.entities.Add(dictionary.At(uint32(i))))
			}
			return err
		})
		if err == nil {
			err = r.Shelf.Read(ctx, file, first+blockSection, func(data []byte) error { return r.readBlocks(data, texts) })
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *Reader) readBlocks(data []byte, texts []uint32) error {
	for len(data) > 0 {
		b, rest, err := readBlock(data)
		if err != nil {
			return err
		}
		keys, numbers, times := r.keys[:b.count], r.numbers[:b.count], r.times[:b.count]
		b.unpack(keys, times)
		if b.stream >= int(r.width) || !r.entities.AddKeys(keys, texts, numbers) {
			return errDamaged
		}
		r.add(numbers, times, uint32(b.stream))
		data = rest
	}
	return nil
}
