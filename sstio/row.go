package sstio

import (
	"fmt"

	"github.com/winnow-project/winnow/schema"
)

// maxFamilies catches keys whose suffix is no family, such as a timestamp, before they fill memory.
const maxFamilies = 4096

// A Row is the cells of one id. It and all its bytes are reused for the next row.
type Row struct {
	ID schema.ID

	cells        []cell
	message      []byte // Payloads of the requested families, derived cells aside.
	others       []byte // Any other payloads.
	payloadBytes int64  // Of all cells that are not derived, kept or not.
	exists       bool   // Derived cells alone make no row.
	deleted      bool   // It has a tombstone.
}

type cell struct {
	family  int32
	payload []byte
}

// Payload returns the payload of the i-th requested family, and whether the row
// has that cell. A cell that is present may be empty.
func (r *Row) Payload(i int) (payload []byte, present bool) {
	// A row that has every family holds them in order.
	if i < len(r.cells) && int(r.cells[i].family) == i {
		return r.cells[i].payload, true
	}
	for _, c := range r.cells {
		if int(c.family) == i {
			return c.payload, true
		}
	}
	return nil, false
}

// Message returns the table's protobuf message with the fields of the requested
// families. It lacks the id field and derived cells.
func (r *Row) Message() []byte { return r.message }

func (r *Row) reset(id []byte) {
	r.ID = append(r.ID[:0], id...)
	r.cells, r.message, r.others = r.cells[:0], r.message[:0], r.others[:0]
	r.payloadBytes, r.exists, r.deleted = 0, false, false
}

// shows takes the metadata of the row's next cell in a store, and reports whether readers see that cell.
func (r *Row) shows(family, meta []byte) (bool, error) {
	deleted, err := schema.IsDeleted(meta)
	if string(family) == schema.TombstoneFamily {
		r.deleted = deleted
		return false, err
	}
	return err == nil && !deleted && !r.deleted, err
}

// count notes a cell without keeping it.
func (r *Row) count(derived bool, payload []byte) {
	if !derived {
		r.exists = true
		r.payloadBytes += int64(len(payload))
	}
}

// keep copies a cell into buffer. If the buffer moves, earlier cells still see their old bytes.
func (r *Row) keep(buffer *[]byte, family int32, payload []byte) {
	start := len(*buffer)
	*buffer = append(*buffer, payload...)
	r.cells = append(r.cells, cell{family, (*buffer)[start:len(*buffer):len(*buffer)]})
}

// familyNames numbers families in the order in which they are first met.
type familyNames struct {
	known   []knownFamily
	numbers map[string]int32
	last    int32
}

type knownFamily struct {
	name    string
	derived bool
	next    int32 // The family that came after this one last time.
}

func newFamilyNames() *familyNames { return &familyNames{numbers: map[string]int32{}} }

func (f *familyNames) lookUp(name []byte) (number int32, derived bool, err error) {
	// Rows mostly repeat one sequence of families, which saves hashing the name.
	if len(f.known) > 0 {
		if number = f.known[f.last].next; f.known[number].name == string(name) {
			f.last = number
			return number, f.known[number].derived, nil
		}
	}
	number, known := f.numbers[string(name)]
	if !known {
		if len(f.known) == maxFamilies {
			return 0, false, fmt.Errorf("keys name more than %d families", maxFamilies)
		}
		number = f.number(string(name))
	}
	f.known[f.last].next, f.last = number, number
	return number, f.known[number].derived, nil
}

func (f *familyNames) number(name string) int32 {
	number, known := f.numbers[name]
	if !known {
		number = int32(len(f.known))
		f.numbers[name] = number
		f.known = append(f.known, knownFamily{name: name, derived: schema.IsDerived(name)})
	}
	return number
}
