package analysis

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

const (
	// hanSize is the number of bytes in all but the rarest CJK characters.
	hanSize = 3

	// padding follows the folded text, so that scanning it needs no checks for the end.
	padding = windowSize + 8

	maxCachedClusters, maxCachedClusterSize = 8192, 32

	// Multiplying a byte by everyByte repeats it across a word, to work on eight bytes at once.
	everyByte = 0x0101010101010101
	highBits  = 0x80 * everyByte
)

// foldWithLibraries defines folding. A folder gives the same result faster.
func foldWithLibraries(s string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(strings.Map(tailor, s))))
}

// A folder makes the folded copy of a text. The zero value folds as the standard analyzer does.
type folder struct {
	simplifier dictionary.Simplifier
	buffer     []byte
	clusters   map[string]string // folded by the libraries earlier
	tracing    bool
	edits      []edit // of the last text, if tracing
}

// An edit says which bytes of a text became which bytes of its folded copy. Between edits, the two
// correspond byte for byte.
type edit struct{ source, folded Span }

// fold returns the folded text followed by padding: a zero byte, which ends any word, then bytes that
// are not ASCII. The result is valid until the next call.
func (f *folder) fold(src []byte) []byte {
	f.edits = f.edits[:0]
	dst := withRoom(f.buffer[:0], len(src))
	quick := f.shortcuts()
	// A cluster is a rune with the combining runes after it. The last one starts at these offsets.
	clusterIn, clusterOut := 0, 0
	in, out := 0, 0
	for in < len(src) {
		if src[in] < utf8.RuneSelf {
			n := lowerASCII(dst[out:], src[in:])
			in, out = in+n, out+n
			clusterIn, clusterOut = in-1, out-1
			continue
		}
		if read, written, lastSize := quick.apply(dst[out:], src[in:]); read > 0 {
			in, out = in+read, out+written
			clusterIn, clusterOut = in-hanSize, out-lastSize
			continue
		}
		r, size := utf8.DecodeRune(src[in:])
		info := infoOf(r)
		if info&(combining|dropped) == 0 {
			clusterIn, clusterOut = in, out
		}
		in += size
		switch {
		case info&(combining|expands) != 0:
			in += clusterRest(src[in:])
			dst = append(dst[:clusterOut], f.foldCluster(src[clusterIn:in])...)
			out = len(dst)
			dst = withRoom(dst, len(src)-in)
		case info&dropped == 0:
			out += utf8.EncodeRune(dst[out:], f.simplifier.Simplify(rune(info&foldedRuneMask)))
			if !f.tracing {
				quick.learn(r, dst[clusterOut:out])
			}
			if len(dst)-out < len(src)-in+padding {
				dst = withRoom(dst[:out], len(src)-in)
			}
		}
		if f.tracing {
			f.trace(edit{Span{clusterIn, in}, Span{clusterOut, out}})
		}
	}
	binary.LittleEndian.PutUint64(dst[out:], highBits&^0xFF)
	f.buffer = dst
	return dst[:out+padding]
}

// withRoom extends b over at least n more bytes and the padding.
func withRoom(b []byte, n int) []byte {
	b = slices.Grow(b, n+padding)
	return b[:cap(b)]
}

// inRange sets the high bit of each ASCII byte of word that lies from low to high.
func inRange(word, low, high uint64) uint64 {
	word &^= highBits
	return (word + (0x80-low)*everyByte) &^ (word + (0x7F-high)*everyByte) & highBits
}

// lowerASCII copies the ASCII that starts src, in lower case, and returns its length.
func lowerASCII(dst, src []byte) int {
	n := lowerBlocks(dst[:len(src)], src)
	for ; n+8 <= len(src); n += 8 {
		word := binary.LittleEndian.Uint64(src[n : n+8])
		binary.LittleEndian.PutUint64(dst[n:n+8], word|inRange(word, 'A', 'Z')>>2)
		if other := word & highBits; other != 0 {
			return n + bits.TrailingZeros64(other)/8
		}
	}
	for ; n < len(src) && src[n] < utf8.RuneSelf; n++ {
		dst[n] = src[n] | byte(inRange(uint64(src[n]), 'A', 'Z')>>2)
	}
	return n
}

// clusterRest returns the length of the runes at the start of src that belong to the rune before.
func clusterRest(src []byte) int {
	n := 0
	for n < len(src) {
		r, size := utf8.DecodeRune(src[n:])
		if infoOf(r)&(combining|dropped) == 0 {
			break
		}
		n += size
	}
	return n
}

func (f *folder) foldCluster(cluster []byte) string {
	folded, cached := f.clusters[string(cluster)]
	if cached {
		return folded
	}
	folded = strings.Map(f.simplifier.Simplify, foldWithLibraries(string(cluster)))
	if f.clusters == nil || len(f.clusters) == maxCachedClusters {
		f.clusters = map[string]string{}
	}
	if len(cluster) <= maxCachedClusterSize {
		f.clusters[string(cluster)] = folded
	}
	return folded
}

// trace records an edit, in place of an earlier one for the same cluster.
func (f *folder) trace(e edit) {
	if last := len(f.edits) - 1; last >= 0 && f.edits[last].source.Start == e.source.Start {
		f.edits = f.edits[:last]
	}
	f.edits = append(f.edits, e)
}

// sourceOf returns the bytes of the last traced text that became the given bytes of its folded copy.
func (f *folder) sourceOf(start, end uint32) Span {
	return Span{f.sourceOfByte(int(start)).Start, f.sourceOfByte(int(end) - 1).End}
}

func (f *folder) sourceOfByte(offset int) Span {
	after, _ := slices.BinarySearchFunc(f.edits, offset+1, func(e edit, target int) int { return e.folded.Start - target })
	if after > 0 {
		e := f.edits[after-1]
		if offset < e.folded.End {
			return e.source
		}
		offset += e.source.End - e.folded.End
	}
	return Span{offset, offset + 1}
}
