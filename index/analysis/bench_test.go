package analysis

import (
	"testing"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

// benchmarkTexts runs the function that prepare returns over every text of a corpus.
func benchmarkTexts(b *testing.B, name string, corpus []string, prepare func(*Tokenizer, []byte) func()) {
	tokenizer := mustNew(b, name).NewTokenizer()
	var steps []func()
	var size int64
	for _, text := range corpus {
		steps = append(steps, prepare(tokenizer, []byte(text)))
		size += int64(len(text))
	}
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		for _, step := range steps {
			step()
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	split := func(t *Tokenizer, text []byte) func() { return func() { t.Split(text) } }
	b.Run("standard/films", func(b *testing.B) { benchmarkTexts(b, Standard, filmTexts(b), split) })
	for _, name := range []string{Standard, Chinese} {
		b.Run(name+"/videos", func(b *testing.B) { benchmarkTexts(b, name, videoTexts(b), split) })
		b.Run(name+"/questions", func(b *testing.B) { benchmarkTexts(b, name, questionTitles(b), split) })
	}
}

func BenchmarkRestore(b *testing.B) {
	benchmarkTexts(b, Chinese, questionTitles(b), func(t *Tokenizer, text []byte) func() {
		cached := AppendTokens(nil, t.Split(text))
		return func() {
			if _, err := t.Restore(text, cached); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkRefine(b *testing.B) {
	a := mustNew(b, English)
	var term []byte
	b.ReportAllocs()
	for b.Loop() {
		term, _ = a.Refine(term[:0], []byte("directed"))
	}
}

func BenchmarkLoadDictionary(b *testing.B) {
	for b.Loop() {
		dictionary.Load([]string{"原神"}) // user words make each load start afresh
	}
}

func BenchmarkQuery(b *testing.B) {
	a := mustNew(b, Chinese)
	for name, mode := range map[string]Mode{"words": MatchAll, "phrase": MatchPhrase} {
		b.Run(name, func(b *testing.B) {
			a.NewTokenizer()
			for b.Loop() {
				a.Query("城市图书馆", mode)
			}
		})
	}
}
