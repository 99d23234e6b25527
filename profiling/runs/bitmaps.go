package runs

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Bitmaps is one partition of a set, by member. The set as a whole is under
// Whole, and only a grouped tag has anything else.
type Bitmaps map[string]*roaring.Bitmap

// Whole is the key of the set as a whole. No member's value is empty.
const Whole = ""

// Get returns a member's bitmap, which is empty if the partition has none.
func (b Bitmaps) Get(member string) *roaring.Bitmap {
	if bitmap := b[member]; bitmap != nil {
		return bitmap
	}
	return roaring.New()
}

// Encode returns, in order of member, each member's value and its bitmap in
// Roaring's portable form, both preceded by their length as a varint.
func (b Bitmaps) Encode() ([]byte, error) {
	var data []byte
	for _, member := range slices.Sorted(maps.Keys(b)) {
		portable, err := b[member].ToBytes()
		if err != nil {
			return nil, err
		}
		for _, field := range [][]byte{[]byte(member), portable} {
			data = append(binary.AppendUvarint(data, uint64(len(field))), field...)
		}
	}
	return data, nil
}

// decodeBitmaps keeps data, which must not change afterwards.
func decodeBitmaps(data []byte) (Bitmaps, error) {
	bitmaps := Bitmaps{}
	for len(data) > 0 {
		var fields [2][]byte
		for i := range fields {
			length, width := binary.Uvarint(data)
			if width <= 0 || length > uint64(len(data)-width) {
				return nil, ErrCorrupt
			}
			fields[i], data = data[width:][:length], data[width:][length:]
		}
		bitmap := roaring.New()
		if _, err := bitmap.FromUnsafeBytes(fields[1]); err != nil {
			return nil, err
		}
		bitmaps[string(fields[0])] = bitmap
	}
	return bitmaps, nil
}
