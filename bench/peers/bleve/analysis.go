package main

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/cjk"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/bleve/v2/registry"
	"github.com/go-ego/gse"
)

func newAnalyzer(caseName string) (analysis.Analyzer, error) {
	switch caseName {
	case "english":
		return registry.NewCache().AnalyzerNamed(en.AnalyzerName)
	case "bigrams":
		return registry.NewCache().AnalyzerNamed(cjk.AnalyzerName)
	case "dictionary":
		words := &dictionaryAnalyzer{gse.Segmenter{SkipLog: true, NotLoadHMM: true}}
		return words, words.segmenter.LoadDictEmbed("zh_s")
	}
	return nil, fmt.Errorf("no case %q", caseName)
}

// dictionaryAnalyzer segments with gse, which also lowers the case, and drops spaces and punctuation.
type dictionaryAnalyzer struct {
	segmenter gse.Segmenter
}

func (a *dictionaryAnalyzer) Analyze(text []byte) analysis.TokenStream {
	segments := a.segmenter.Segment(text)
	tokens := make([]analysis.Token, len(segments))
	stream := make(analysis.TokenStream, 0, len(segments))
	for i, segment := range segments {
		term := []byte(segment.Token().Text())
		if first, _ := utf8.DecodeRune(term); unicode.IsLetter(first) || unicode.IsDigit(first) {
			tokens[i] = analysis.Token{Term: term, Start: segment.Start(), End: segment.End(), Position: len(stream) + 1}
			stream = append(stream, &tokens[i])
		}
	}
	return stream
}
