package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index/shard"
)

// reseal gives a changed shard file the checksums of its new bytes, and returns the one for its manifest.
func reseal(file []byte) uint64 {
	const footerSize, pageSize = 24, 16 << 10
	footer := file[len(file)-footerSize:]
	length := int(binary.LittleEndian.Uint64(footer))
	at := length
	for page := range slices.Chunk(file[:length], pageSize) {
		binary.LittleEndian.PutUint32(file[at:], crc32.Checksum(page, crc32.MakeTable(crc32.Castagnoli)))
		at += 4
	}
	sum := xxh3.Hash(file[length : len(file)-footerSize])
	binary.LittleEndian.PutUint64(footer[8:], sum)
	return sum
}

func TestDamageBehindValidChecksumsIsACorruptionError(t *testing.T) {
	for _, seed := range []int{1, 2} {
		x, g := randomIndex(t, seed, 150)
		x = x.rebuilt(1)
		name := x.Manifest.Shards[0].Name
		sound, refused := x.files()[name], 0
		requests := []Request{
			{Query: `red "red cars" 猫 "视频 red"`, Match: MatchAny, Highlight: true, Limit: 3},
			{Filter: "kind:a OR id:7 OR sizes:>5000 OR -title:*", Sort: []string{"labels", "-views"}, Facets: []Facet{{Field: "kind"}, {Field: "labels"}}, IDsOnly: true},
			{Near: &Near{Vector: g.vector()}, IDsOnly: true},
		}
		for range 2000 {
			file, manifest := bytes.Clone(sound), proto.CloneOf(x.Manifest)
			for range 1 + g.IntN(8) {
				within := []int{len(file) - 24, 1000}[g.IntN(8)/7] // The table of contents is at the end.
				file[len(file)-25-g.IntN(within)] = byte(g.Uint32())
			}
			x.files()[name], manifest.Shards[0].Checksum = file, reseal(file)
			p, err := (&Package{storage: x.storage, setting: x.setting}).With(manifest)
			for i := 0; err == nil && i < len(requests); i++ {
				_, err = p.Search(t.Context(), requests[i])
			}
			if errors.As(err, new(*shard.CorruptError)) {
				refused++
			} else if err != nil && !errors.As(err, new(*RequestError)) { // The vectors may have another length now.
				t.Fatal(err)
			}
		}
		if refused < 100 {
			t.Errorf("only %d changes were noticed, so the test misses the readers", refused)
		}
	}
}

func TestAPanicOfOurOwnIsNotCorruption(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
	}()
	var none []int
	t.Log(filmIndex(t).shards[0].Read(func() { none[0]++ }))
}

func TestAMappedFileThatIsCutShortIsACorruptionError(t *testing.T) {
	x := filmIndex(t)
	dir := Dir(t.TempDir())
	name := x.Manifest.Shards[0].Name
	if err := os.WriteFile(dir.Locate(name), x.files()[name], 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := (&Package{storage: dir, setting: x.setting}).With(x.Manifest)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(dir.Locate(name), 0); err != nil {
		t.Fatal(err)
	}
	_, err = p.Search(t.Context(), Request{Query: "red"})
	if !errors.As(err, new(*shard.CorruptError)) || p.Close() != nil {
		t.Errorf("got %v", err)
	}
}
