package sstio

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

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

func parseDigest(data []byte) digest {
	return digest{Hi: binary.BigEndian.Uint64(data), Lo: binary.BigEndian.Uint64(data[8:])}
}

// A tally sums up consecutive rows.
type tally struct {
	rows, payloadBytes int64
	ids                digest
	families           []familyTally // By family number.
}

type familyTally struct {
	cells, payloadBytes int64
	digest              digest
}

func (t *tally) reset() { *t = tally{families: t.families[:0]} }

func (t *tally) add(row *Row) {
	id := hashID(row.ID)
	t.addRows(1, row.payloadBytes, id)
	for _, c := range row.cells {
		t.addCells(int(c.family), familyTally{1, int64(len(c.payload)), hashCell(id, c.payload)})
	}
}

func (t *tally) merge(other *tally) {
	t.addRows(other.rows, other.payloadBytes, other.ids)
	for family, cells := range other.families {
		t.addCells(family, cells)
	}
}

func (t *tally) addRows(rows, payloadBytes int64, ids digest) {
	t.rows += rows
	t.payloadBytes += payloadBytes
	t.ids.add(ids)
}

func (t *tally) addCells(family int, more familyTally) {
	for family >= len(t.families) {
		t.families = append(t.families, familyTally{})
	}
	f := &t.families[family]
	f.cells += more.cells
	f.payloadBytes += more.payloadBytes
	f.digest.add(more.digest)
}

func (t *tally) summary(first, last []byte, families *familyNames) *pb.SnapshotRange {
	r := &pb.SnapshotRange{FirstId: slices.Clone(first), LastId: slices.Clone(last), Rows: t.rows, PayloadBytes: t.payloadBytes, IdDigest: t.ids.bytes()}
	for number, f := range t.families {
		if f.cells > 0 {
			r.Families = append(r.Families, &pb.SnapshotFamily{Name: families.known[number].name, Cells: f.cells, PayloadBytes: f.payloadBytes, Digest: f.digest.bytes()})
		}
	}
	slices.SortFunc(r.Families, func(a, b *pb.SnapshotFamily) int { return strings.Compare(a.Name, b.Name) })
	return r
}

// join sums up neighbouring summaries.
func join(pieces []*pb.SnapshotRange) *pb.SnapshotRange {
	var sum tally
	families := newFamilyNames()
	for _, piece := range pieces {
		sum.addRows(piece.Rows, piece.PayloadBytes, parseDigest(piece.IdDigest))
		for _, f := range piece.Families {
			sum.addCells(int(families.number(f.Name)), familyTally{f.Cells, f.PayloadBytes, parseDigest(f.Digest)})
		}
	}
	return sum.summary(pieces[0].FirstId, pieces[len(pieces)-1].LastId, families)
}
