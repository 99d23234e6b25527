package shard

import (
	"github.com/winnow-project/winnow/index/internal/codes"
	"github.com/winnow-project/winnow/internal/prefetch"
	"github.com/winnow-project/winnow/schema/pb"
)

// Vectors are little-endian float32s, back to back, aligned so that a mapped file can be scanned in place. Those of an
// approximate field also have codes, in a named section, since a reader without them can compare every vector.
const (
	floatSize       = 4
	vectorAlignment = 64
)

func codesSection(field *pb.IndexField) string { return "codes/" + field.Name }

// Dimensions returns the length of a vector field's vectors, or 0 if the shard has none.
func (f *Field) Dimensions() int { return int(f.sections.Dimensions) }

// Vector returns the bytes of the vector at a place in the field's column.
func (f *Field) Vector(i int) []byte {
	offset, size := f.locateVector(i)
	return f.file.load(offset, size)[:size]
}

// PrefetchVector starts to bring a vector into the processor's cache.
func (f *Field) PrefetchVector(i int) {
	offset, size := f.locateVector(i)
	prefetch.Bytes(f.file.unchecked(offset, size), int(size))
}

func (f *Field) locateVector(i int) (offset, size int64) {
	size = int64(f.Dimensions()) * floatSize
	Require(uint(i) < uint(f.file.documents) && int64(i+1)*size <= f.sections.Vectors.GetLength(), "it lacks a vector that it lists")
	return f.sections.Vectors.GetOffset() + int64(i)*size, size
}

func (r *Reader) loadCodes(f *Field) *codes.Codes {
	data, found := r.Section(codesSection(f.Config))
	if !found || f.Dimensions() <= 0 {
		return nil
	}
	opened := codes.Open(data, int(f.sections.Vectors.GetLength())/(f.Dimensions()*floatSize), f.Dimensions())
	Require(opened != nil, "the codes of its vectors are malformed")
	return opened
}
