package pieces

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTextIsCutAtWordsAndWideCharacters(t *testing.T) {
	var got []string
	for text := []byte("the characters, 你好ok слово\x00\xE4"); len(text) > 0; {
		_, size := cut(load(text, 0))
		got, text = append(got, string(text[:size])), text[size:]
	}
	if want := []string{"the", " charact", "ers", ",", " ", "你", "好", "ok", " сло\xD0", "\xB2о", "\x00", "\xE4"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func learnt(e *Encoder, sample []byte) Table {
	e.Reset()
	e.Sample(sample)
	table, _ := e.Learn()
	return table
}

func TestMorePiecesThanATableHoldsComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for range 100_000 {
		text = fmt.Appendf(text, " w%d", random.IntN(1<<random.IntN(22)))
	}
	var e Encoder
	table := learnt(&e, text)
	codes := append(e.Encode(nil, text), 2, 9)
	got, rest := table.Decode(nil, codes)
	if len(table) != maxPieces*maxSize || !bytes.Equal(got, text) || !bytes.Equal(rest, []byte{2, 9}) || 5*len(codes) > 3*len(text) {
		t.Errorf("a table of %d bytes made %d of %d, and gave back %d and %v", len(table), len(codes), len(text), len(got), rest)
	}
}

func TestVectorsGiveTheCodesOfOnePieceAtATime(t *testing.T) {
	parts := []string{" ", " ", ",", "a", "the", "characters", "12345678", "你", "好", "🐱", "é", "\x00", "\xE4", "\xFF\x00a"}
	random := rand.New(rand.NewPCG(1, 2))
	text := func(kinds, length int) (text []byte) {
		for range length {
			text = append(text, parts[random.IntN(kinds)]...)
		}
		return text
	}
	var e Encoder
	learnt(&e, text(len(parts), 5000))
	for range 5000 {
		text := text(1+random.IntN(len(parts)), random.IntN(1<<random.IntN(12)))
		if got, want := e.Encode([]byte("x"), text), e.encodeEach([]byte("x"), text); !bytes.Equal(got, want) {
			t.Fatalf("%q gave\n%v, want\n%v", text, got, want)
		}
	}
}

func FuzzPieces(f *testing.F) {
	f.Add([]byte("a \x00\xE0\x00\x00\xE0"), []byte("\xE0\x00\x00\x00\xE0\x00a\xE0"))
	f.Add([]byte("the cat 你好🐱"), []byte("the dog, the cat 好🐱\xff\xff"))
	var e Encoder
	f.Fuzz(func(t *testing.T, sample, text []byte) {
		table := learnt(&e, append(sample, 'a'))
		if got, rest := table.Decode([]byte("x"), append(e.Encode(nil, text), 0)); string(got) != "x"+string(text) || len(rest) != 1 {
			t.Errorf("got %q and %v", got, rest)
		}
		if _, rest := Table(sample).Decode(nil, text); len(rest) > 0 && rest[0] >= Marks {
			t.Errorf("it stopped at %v", rest)
		}
	})
}
