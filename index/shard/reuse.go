package shard

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A named section has a hash of each document's texts, by which a rebuild or a delta knows that they have not changed.
const (
	textHashesSection = "text-hashes"
	textHashSize      = 8
)

func (r *Reader) loadTextHashes() []byte {
	hashes, found := r.Section(textHashesSection)
	Require(!found || len(hashes) == int(r.Documents())*textHashSize, "the hashes of its texts are malformed")
	return hashes
}

func (r *Reader) textHash(doc uint32) (hash uint64, known bool) {
	hashes := r.textHashes()
	if hashes == nil {
		return 0, false
	}
	return binary.LittleEndian.Uint64(hashes[int(doc)*textHashSize:]), true
}

// Reuse lets the shard that was just started take terms and stored text from an earlier one, for the documents
// whose texts are still the same. The bytes come out as they would without it. earlier must have the same config,
// have passed Verify, and stay open until Finish.
func (w *Writer) Reuse(earlier *Reader) {
	hashes, _ := earlier.Section(textHashesSection)
	if documents := int(earlier.Documents()); len(hashes) == documents*textHashSize {
		r := &w.reuse
		r.earlier, r.earlierHashes = earlier, hashes
		for doc := range resize(&r.renumbered, documents) {
			r.renumbered[doc] = End
		}
	}
}

// reuse pairs a shard's documents with those of an earlier shard. One is kept if it was there with the same texts.
type reuse struct {
	hashes []byte

	earlier       *Reader
	earlierHashes []byte
	// renumbered has the new number of each earlier document, and origins the reverse. Both have End for one that is not kept.
	renumbered, origins []uint32
	next                uint32 // The earlier document that is likely to come next.
}

func (r *reuse) reset() {
	*r = reuse{hashes: r.hashes[:0], renumbered: r.renumbered[:0], origins: r.origins[:0]}
}

// add takes the next document, and reports whether it is kept.
func (r *reuse) add(config *pb.IndexConfig, document *Document) (kept bool) {
	hash := hashTexts(config, document)
	r.hashes = binary.LittleEndian.AppendUint64(r.hashes, hash)
	if r.earlier == nil {
		return false
	}
	origin, found := r.find(document.ID)
	if found {
		r.next = origin + 1
	}
	if kept = found && binary.LittleEndian.Uint64(r.earlierHashes[origin*textHashSize:]) == hash; kept {
		r.renumbered[origin] = uint32(len(r.origins))
	} else {
		origin = End
	}
	r.origins = append(r.origins, origin)
	return kept
}

func (r *reuse) find(id schema.ID) (doc uint32, found bool) {
	if e := r.earlier; e.contents.TextIds == nil && r.next < e.Documents() && e.intIDs().At(int(r.next)) == binary.BigEndian.Uint64(id) {
		return r.next, true
	}
	return r.earlier.Find(id)
}

func hashTexts(config *pb.IndexConfig, document *Document) (hash uint64) {
	mix := func(value uint64) { hash = bits.RotateLeft64((hash^value)*fibonacci, 29) }
	for i, field := range config.Fields {
		if texts := document.Fields[i].Texts; field.Type == pb.IndexField_TEXT {
			mix(uint64(len(texts)) + 1)
			for _, text := range texts {
				mix(xxh3.Hash(text))
			}
		}
	}
	return hash
}

// storedBlock returns the earlier shard's block for exactly these documents, or nil.
func (r *reuse) storedBlock(first, documents int) []byte {
	if r.earlier == nil {
		return nil
	}
	origins := r.origins[first:][:documents]
	for i, origin := range origins {
		if origin == End || origin != origins[0]+uint32(i) {
			return nil
		}
	}
	if block, from, end := r.earlier.storedBlock(origins[0]); from == origins[0] && int(end-from) == documents {
		return block
	}
	return nil
}
