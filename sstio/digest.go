package sstio

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A digest is the lane-wise sum of 128-bit hashes. A sum lets a cell be hashed
// as it streams past, before the planner knows which range it falls in.
type digest xxh3.Uint128

func hashID(id []byte) digest { return digest(xxh3.Hash128(id)) }

// hashCell binds a payload to its row, so that swapping two rows' payloads changes the sum.
func hashCell(id digest, payload []byte) digest { return digest(xxh3.Hash128Seed(payload, id.Lo)) }

func (d *digest) add(other digest) {
	d.Hi += other.Hi
	d.Lo += other.Lo
}

func (d *digest) bytes() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, d.Hi), d.Lo)
}

// A tally sums up the rows of one range.
type tally struct {
	rows     int64
	ids      digest
	families []familyTally // By family number.
}

type familyTally struct {
	cells, payloadBytes int64
	digest              digest
}

func (t *tally) add(row *Row) {
	id := hashID(row.ID)
	t.addID(id)
	for _, c := range row.cells {
		t.addCell(c.family, len(c.payload), hashCell(id, c.payload))
	}
}

func (t *tally) addID(id digest) {
	t.rows++
	t.ids.add(id)
}

func (t *tally) addCell(family int32, size int, hash digest) {
	for int(family) >= len(t.families) {
		t.families = append(t.families, familyTally{})
	}
	f := &t.families[family]
	f.cells++
	f.payloadBytes += int64(size)
	f.digest.add(hash)
}

func (t *tally) summary(first, last []byte, families *familyNames) *pb.SnapshotRange {
	r := &pb.SnapshotRange{FirstId: slices.Clone(first), LastId: slices.Clone(last), Rows: t.rows, IdDigest: t.ids.bytes()}
	for _, name := range slices.Sorted(maps.Keys(families.numbers)) {
		number := int(families.numbers[name])
		if number >= len(t.families) || t.families[number].cells == 0 {
			continue
		}
		f := t.families[number]
		r.Families = append(r.Families, &pb.SnapshotFamily{Name: name, Cells: f.cells, PayloadBytes: f.payloadBytes, Digest: f.digest.bytes()})
		if !schema.IsDerived(name) {
			r.PayloadBytes += f.payloadBytes
		}
	}
	return r
}
