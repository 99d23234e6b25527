package sstio

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"regexp"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// The manifest file is
//
//	pb.SnapshotManifest | its CRC-32C, 4 bytes little-endian
const (
	// ManifestName is the file that makes a folder an exported snapshot.
	ManifestName = "winnow-snapshot.pb"
	// planName holds a capture's ranges, in the same form.
	planName = "winnow-plan.pb"

	manifestFormat = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// The files of an export are known by name, so that those of an unfinished one
// are never taken for someone else's whole snapshot.
var exportedName = regexp.MustCompile(`^winnow-[0-9a-f]{16}-[0-9]{6,}\.sst$`)

func exportedFileName(id string, number int) string {
	return fmt.Sprintf("winnow-%s-%06d.sst", id, number)
}

func newManifest(table *schema.Table, origin Origin) *pb.SnapshotManifest {
	if origin.Time.IsZero() {
		origin.Time = time.Now()
	}
	var id [8]byte
	_, _ = rand.Read(id[:]) // It cannot fail.
	budget := budgetOf(table)
	return &pb.SnapshotManifest{
		FormatVersion: manifestFormat, Id: hex.EncodeToString(id[:]), Table: table.Spec,
		Position: bytes.Clone(origin.Position), TimeUnixNano: origin.Time.UnixNano(),
		MaxRangeRows: budget.rows, MaxRangeBytes: budget.bytes,
	}
}

func encodeManifest(manifest *pb.SnapshotManifest) ([]byte, error) {
	data, err := proto.Marshal(manifest)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), err
}

func decodeManifest(url string, data []byte) (*pb.SnapshotManifest, error) {
	end := len(data) - crc32.Size
	if end <= 0 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, corruptf(url, "the manifest is damaged or cut short; export the table again")
	}
	manifest := &pb.SnapshotManifest{}
	if err := proto.Unmarshal(data[:end], manifest); err != nil {
		return nil, &CorruptError{File: url, Err: err}
	}
	if err := version.CheckFormat(url, int(manifest.FormatVersion), manifestFormat); err != nil {
		return nil, err
	}
	for _, file := range manifest.Files {
		if !exportedName.MatchString(file.Name) {
			return nil, corruptf(url, "lists %q, which is not a file of an export", file.Name)
		}
	}
	return manifest, nil
}
