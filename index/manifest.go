package index

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema/pb"
)

// A manifest file is a pb.IndexManifest followed by its u64 XXH3, little-endian.
const (
	// ManifestFormat is the newest manifest format. Format 2 adds steps and synonyms, and 3 amendments.
	ManifestFormat = 3

	manifestChecksumSize = 8
)

// ErrDamaged means that a manifest fails its checksum.
var ErrDamaged = errors.New("damaged")

// MarshalManifest returns the content of a manifest file.
func MarshalManifest(manifest *pb.IndexManifest) ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(manifest)
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)), err
}

// ParseManifest reads the content of a manifest file. Errors call it name.
func ParseManifest(name string, data []byte) (*pb.IndexManifest, error) {
	end := len(data) - manifestChecksumSize
	manifest := &pb.IndexManifest{}
	if end < 0 || xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) || proto.Unmarshal(data[:end], manifest) != nil {
		return nil, fmt.Errorf("manifest %s is %w: restore the file or build the index again", name, ErrDamaged)
	}
	if err := version.CheckFormat("manifest "+name, int(manifest.Format), ManifestFormat); err != nil {
		return nil, err
	}
	if manifest.GetConfig().GetTable() == nil {
		return nil, fmt.Errorf("manifest %s has no index config", name)
	}
	return manifest, version.CheckFormat("the text analysis of "+name, int(manifest.Config.AnalysisVersion), analysis.Version)
}
