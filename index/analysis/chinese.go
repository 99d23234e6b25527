package analysis

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

// splitWithDictionary takes the run of CJK characters at start and returns its end. The tokens are
//
//   - the words of the likeliest segmentation, single characters included;
//   - the dictionary words inside those, so that 图书 finds 图书馆;
//   - pairs of adjacent single characters, which are mostly names that the dictionary lacks.
func (t *Tokenizer) splitWithDictionary(start int) int {
	end := t.readRun(start)
	characters, offsets := t.characters, t.offsets
	steps := t.dictionary.Segment(&t.lattice, characters)
	items, position := t.tokens.Items, t.tokens.Positions
	for i := 0; i < len(steps); {
		length := int(steps[i].Best)
		if length <= 2 {
			items = append(items, Token{offsets[i], offsets[i+length], position + uint32(i)})
			if dictionary.StartsPair(steps, i) {
				items = append(items, Token{offsets[i], offsets[i+2], position + uint32(i)})
			}
			i += length
			continue
		}
		for wordEnd := i + length; i < wordEnd; i++ {
			for lengths := steps[i].WordsUpTo(wordEnd - i); lengths != 0; lengths &= lengths - 1 {
				items = append(items, Token{offsets[i], offsets[i+bits.TrailingZeros32(lengths)], position + uint32(i)})
			}
		}
	}
	t.tokens.Items, t.tokens.Positions = items, position+uint32(len(characters))
	return end
}

// readRun decodes the run of CJK characters at i, notes the offset of each and of the end, and returns the end.
func (t *Tokenizer) readRun(i int) int {
	text, characters, offsets := t.tokens.Text, t.characters[:0], t.offsets[:0]
	for {
		offsets = append(offsets, uint32(i))
		r, size := decodeThreeBytes(binary.LittleEndian.Uint32(text[i:])), hanSize
		if !startsHan(text[i]) {
			if cjkSize(text, i) == 0 {
				break
			}
			r, size = utf8.DecodeRune(text[i:])
		}
		characters = append(characters, r)
		i += size
	}
	t.characters, t.offsets = characters, offsets
	return i
}
