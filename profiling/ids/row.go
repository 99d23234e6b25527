package ids

import "encoding/binary"

// Row says that an id is in set 64*Word+b for every bit b of Mask.
type Row struct {
	ID    ID
	Mask  uint64
	Word  int
	Value []byte
}

// AppendRow encodes the id, the mask, and a varint whose lowest bit says what
// the others are: 0 for the word, 1 for the length of the value that follows.
func AppendRow(data []byte, row Row) []byte {
	data = binary.AppendUvarint(appendID(data, row.ID), row.Mask)
	if len(row.Value) == 0 {
		return binary.AppendUvarint(data, uint64(row.Word)<<1)
	}
	return append(binary.AppendUvarint(data, uint64(len(row.Value))<<1|1), row.Value...)
}

// ReadRows calls visit for each row of one partition. The row refers to data.
func ReadRows(data []byte, visit func(*Row)) error {
	var row Row
	for in := (decoder{data: data}); len(in.data) > 0; {
		row.ID, row.Mask, row.Word, row.Value = in.id(), in.uvarint(), 0, nil
		if tail := in.uvarint(); tail&1 == 0 {
			row.Word = int(tail >> 1)
		} else {
			row.Value = in.bytes(tail >> 1)
		}
		if in.err != nil || row.Word > MaxMembers/MaskBits {
			return ErrCorrupt
		}
		visit(&row)
	}
	return nil
}
