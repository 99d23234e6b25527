package sstio

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A Range is a run of consecutive rows and the files that hold them. It is
// small, and with the table's schema it is all that a reader needs.
type Range struct{ task *pb.SnapshotRangeTask }

// Index returns the range's place in its plan.
func (r Range) Index() int { return int(r.task.Index) }

// First returns the id of the first row.
func (r Range) First() schema.ID { return r.task.Range.FirstId }

// Last returns the id of the last row.
func (r Range) Last() schema.ID { return r.task.Range.LastId }

// Rows returns the number of rows, which is at least one.
func (r Range) Rows() int64 { return r.task.Range.Rows }

// PayloadBytes returns the size of all payloads but those of derived cells.
func (r Range) PayloadBytes() int64 { return r.task.Range.PayloadBytes }

// A Family sums up one family's cells in a range.
type Family struct {
	Name                string
	Cells, PayloadBytes int64
}

// Families lists the families that have cells in the range, in order of name.
func (r Range) Families() []Family {
	families := make([]Family, len(r.task.Range.Families))
	for i, family := range r.task.Range.Families {
		families[i] = Family{family.Name, family.Cells, family.PayloadBytes}
	}
	return families
}

// Digest identifies the range's row ids and the payloads of the given families.
// It ignores their order, other families, metadata and files.
func (r Range) Digest(families ...string) [sha256.Size]byte {
	identity := protowire.AppendBytes(nil, r.task.Range.IdDigest)
	for _, family := range r.task.Range.Families {
		if slices.Contains(families, family.Name) {
			identity = protowire.AppendBytes(protowire.AppendString(identity, family.Name), family.Digest)
		}
	}
	return sha256.Sum256(identity)
}

// MarshalBinary encodes the range for another process of the same program.
func (r Range) MarshalBinary() ([]byte, error) { return proto.Marshal(r.task) }

// UnmarshalBinary is the reverse of MarshalBinary.
func (r *Range) UnmarshalBinary(data []byte) error {
	task := &pb.SnapshotRangeTask{}
	if err := proto.Unmarshal(data, task); err != nil {
		return fmt.Errorf("malformed range: %w", err)
	}
	if task.Range.GetRows() <= 0 {
		return errors.New("malformed range: no rows")
	}
	r.task = task
	return nil
}

// Read calls visit for each row in id order, even one that has none of the
// requested families, and returns visit's first error as it is. The families
// may include derived ones. Damage can come to light after some rows have been
// visited, so keep nothing from a Read that fails.
func (r Range) Read(ctx context.Context, table *schema.Table, families []string, visit func(*Row) error) error {
	want := r.task.Range
	if err := errors.Join(table.IDKind.Check(want.FirstId), table.IDKind.Check(want.LastId)); err != nil {
		return fmt.Errorf("the range was not planned for table %s: %w", table.Name, err)
	}
	folder, err := blob.Open(ctx, r.task.FolderUrl)
	if err != nil {
		return err
	}
	// The files of an export or a capture never change, and RocksDB checks each block. Foreign
	// files may have changed since the plan, so their rows are hashed again.
	foreign := Kind(r.task.Kind).foreign()
	reader := rowReader{
		table: table, space: keyspace{folder, Kind(r.task.Kind), r.task.ColumnFamily, r.task.Files}, idWidths: r.task.IdWidths,
		families: newFamilyNames(), keepAll: foreign,
	}
	if err := reader.request(families); err != nil {
		return err
	}
	var rows, payloadBytes int64
	var found tally
	err = reader.read(ctx, reader.spans(want.FirstId, want.LastId), func(row *Row) error {
		rows++
		payloadBytes += row.payloadBytes
		if foreign {
			found.add(row)
		}
		return visit(row)
	})
	switch {
	case err != nil:
		return err
	case rows != want.Rows || payloadBytes != want.PayloadBytes:
		return r.mismatch(&reader, fmt.Sprintf("are %d rows of %d bytes, but should be %d rows of %d bytes", rows, payloadBytes, want.Rows, want.PayloadBytes))
	case foreign && !proto.Equal(found.summary(want.FirstId, want.LastId, reader.families), want):
		return r.mismatch(&reader, "changed after they were planned")
	}
	return nil
}

// Corrupt reports that a cell which Read gave does not make sense, naming its file and key.
func (r Range) Corrupt(key []byte, cause error) error {
	where := r.task.FolderUrl
	for _, file := range r.task.Files {
		if file.LastKey != nil && bytes.Compare(file.FirstKey, key) <= 0 && bytes.Compare(key, file.LastKey) <= 0 {
			where = blob.Join(r.task.FolderUrl, file.Name)
		}
	}
	return &CorruptError{File: where, Key: key, Err: cause}
}

func (r Range) mismatch(reader *rowReader, how string) error {
	where := r.task.FolderUrl
	if reader.space.kind != Checkpoint {
		var urls []string
		for _, file := range r.task.Files {
			urls = append(urls, blob.Join(r.task.FolderUrl, file.Name))
		}
		where = strings.Join(urls, ", ")
	}
	format := reader.table.IDKind.Format
	return corruptf(where, "the rows from id %s to id %s %s", format(r.First()), format(r.Last()), how)
}
