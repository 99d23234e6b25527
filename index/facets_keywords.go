package index

import (
	"bytes"
	"slices"

	"github.com/winnow-project/winnow/index/shard"
)

// maxNumberedKeywords limits the sum over all shards, so that numbering them anew after each delta takes about a millisecond.
const maxNumberedKeywords = 8192

// keywordNumbers lets a facet count all the shards in one array, and so merge nothing.
type keywordNumbers struct {
	texts [][]byte // Distinct and ascending. A keyword's number is its place.
	// byShard has the number of each ordinal of each shard.
	byShard [][]uint32
}

// numberKeywords returns nil for a field with too many.
func (p *Package) numberKeywords(field int) (*keywordNumbers, error) {
	if known, found := p.keywords.Load(field); found {
		numbers, _ := known.(*keywordNumbers)
		return numbers, nil
	}
	byShard, all := make([][][]byte, len(p.shards)), 0
	for i, s := range p.shards {
		err := s.Read(func() {
			terms := s.Field(field).Terms()
			if all += terms.Len(); all <= maxNumberedKeywords {
				var reader shard.TermReader
				for ordinal := range uint32(terms.Len()) {
					byShard[i] = append(byShard[i], bytes.Clone(reader.Text(terms, ordinal)))
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	var numbers *keywordNumbers
	if all <= maxNumberedKeywords {
		numbers = newKeywordNumbers(byShard)
	}
	p.keywords.Store(field, numbers)
	return numbers, nil
}

func newKeywordNumbers(byShard [][][]byte) *keywordNumbers {
	n := &keywordNumbers{texts: slices.Concat(byShard...), byShard: make([][]uint32, len(byShard))}
	slices.SortFunc(n.texts, bytes.Compare)
	n.texts = slices.CompactFunc(n.texts, bytes.Equal)
	for i, texts := range byShard {
		for _, text := range texts {
			number, _ := slices.BinarySearchFunc(n.texts, text, bytes.Compare)
			n.byShard[i] = append(n.byShard[i], uint32(number))
		}
	}
	return n
}
