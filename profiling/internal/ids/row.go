package ids

import "encoding/binary"

// Row says that an id has a value in set b for every bit b of Mask.
type Row struct {
	ID    ID
	Mask  uint64
	Value []byte
}

// AppendRow encodes the id, the mask and the value's length as varints, and then the value.
func AppendRow(data []byte, row Row) []byte {
	data = binary.AppendUvarint(appendID(data, row.ID), row.Mask)
	return append(binary.AppendUvarint(data, uint64(len(row.Value))), row.Value...)
}

// ReadRows calls visit for each row. The row refers to data.
func ReadRows(data []byte, visit func(*Row)) error {
	var row Row
	for in := (decoder{data: data}); len(in.data) > 0; {
		if row.ID, row.Mask, row.Value = in.id(), in.uvarint(), in.bytes(in.uvarint()); in.err != nil {
			return in.err
		}
		visit(&row)
	}
	return nil
}
