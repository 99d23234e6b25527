package lexicon

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/shard"
)

// A Shard is a source of terms, which its checksum names.
type Shard struct {
	*shard.Reader
	Checksum uint64
}

// A Subject is some terms of a field. The many terms of CJK text are kept apart, since few queries need them.
type Subject struct {
	Field int
	CJK   bool
}

// A Shelf keeps lexicons from one package of an index to the next, so that a delta costs only its own terms.
// The zero value is ready, and is safe for concurrent use.
type Shelf struct{ subjects sync.Map }

type shelved struct {
	// turn is held while the lexicon changes. It is a channel so that a search can give up waiting.
	turn    chan struct{}
	lexicon Lexicon
}

// Lexicon returns a lexicon that has at least the terms of some shards.
func (s *Shelf) Lexicon(ctx context.Context, subject Subject, shards []Shard) (Lexicon, error) {
	found, _ := s.subjects.LoadOrStore(subject, &shelved{turn: make(chan struct{}, 1)})
	kept := found.(*shelved)
	select {
	case kept.turn <- struct{}{}:
		defer func() { <-kept.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	missing := make(map[uint64]bool, len(shards))
	for _, s := range shards {
		missing[s.Checksum] = true
	}
	var lexicon Lexicon
	for _, segment := range kept.lexicon {
		before := len(missing)
		for _, checksum := range segment.shards {
			delete(missing, checksum)
		}
		if len(missing) < before {
			lexicon = append(lexicon, segment)
		}
	}
	// A search that is stopped leaves what it has read for the next.
	defer func() { kept.lexicon = lexicon }()
	// The first shards are many and alike. They are merged less eagerly, and at last into one segment.
	first, ratio := len(lexicon) == 0, 8
	if first {
		ratio = 2
	}
	for _, s := range shards {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if missing[s.Checksum] {
			if err := s.Read(func() { lexicon = lexicon.with(readSegment(s, subject), ratio, shards) }); err != nil {
				return nil, err
			}
		}
	}
	if last := len(lexicon) - 1; first && last > 0 {
		lexicon = lexicon[:last].with(lexicon[last], math.MaxInt32, shards)
	}
	return lexicon, nil
}

// with adds a segment, and merges so that each is over so many times as large as the next.
func (l Lexicon) with(added *segment, ratio int, current []Shard) Lexicon {
	for ; len(l) > 0 && len(l[len(l)-1].ends) <= ratio*len(added.ends)+ratio; l = l[:len(l)-1] {
		added = merge(l[len(l)-1], added)
		added.shards = slices.DeleteFunc(added.shards, func(checksum uint64) bool {
			return !slices.ContainsFunc(current, func(s Shard) bool { return s.Checksum == checksum })
		})
	}
	return append(l, added)
}

// segmentWriter takes entries in order.
type segmentWriter struct {
	entries         strings.Builder
	ends, documents []uint32
}

func (w *segmentWriter) add(entry string, documents uint32) {
	w.entries.WriteString(entry)
	w.ends, w.documents = append(w.ends, uint32(w.entries.Len())), append(w.documents, documents)
}

func (w *segmentWriter) finish(shards ...uint64) *segment {
	return &segment{entries: w.entries.String(), ends: w.ends, documents: w.documents, shards: shards}
}

func merge(x, y *segment) *segment {
	w := segmentWriter{ends: make([]uint32, 0, len(x.ends)+len(y.ends)), documents: make([]uint32, 0, len(x.ends)+len(y.ends))}
	w.entries.Grow(len(x.entries) + len(y.entries))
	for i, j := 0, 0; i < len(x.ends) || j < len(y.ends); {
		order := -1
		if i == len(x.ends) {
			order = 1
		} else if j < len(y.ends) {
			order = strings.Compare(x.entry(i), y.entry(j))
		}
		switch {
		case order < 0:
			w.add(x.entry(i), x.documents[i])
			i++
		case order > 0:
			w.add(y.entry(j), y.documents[j])
			j++
		default:
			w.add(x.entry(i), uint32(min(uint64(x.documents[i])+uint64(y.documents[j]), math.MaxUint32)))
			i, j = i+1, j+1
		}
	}
	return w.finish(slices.Concat(x.shards, y.shards)...)
}

// The dictionary is in order, and nearly all terms are their own keys. Only the other entries need sorting.
func readSegment(s Shard, subject Subject) *segment {
	var plain, rest segmentWriter
	others := map[string]uint32{}
	eachTerm(s.Field(subject.Field).Terms(), subject.CJK, func(term []byte, documents uint32) {
		if isPlain(term) {
			plain.entries.Write(term)
			plain.add("", documents)
			return
		}
		text := string(term)
		if key := analysis.Bare(text); key == text {
			plain.add(text, documents)
		} else if key != "" {
			others[key+beforeTerm+text] = documents
		}
		for _, piece := range Pieces(text) {
			others[piece+beforeWhole+text] = documents
		}
	})
	for _, entry := range slices.Sorted(maps.Keys(others)) {
		rest.add(entry, others[entry])
	}
	return merge(plain.finish(s.Checksum), rest.finish())
}

// eachTerm leaves out the terms that start with =, which are no words.
func eachTerm(terms *shard.Dictionary, cjk bool, visit func(term []byte, documents uint32)) {
	const firstCJK, firstHan, afterHan = "\u1100", "\u3400", "\ua000"
	ranges := [][2]string{{"", "="}, {">", firstHan}, {afterHan, "\xff"}}
	if cjk {
		ranges = [][2]string{{firstCJK, "\xff"}}
	}
	for _, r := range ranges {
		for term, entry := range terms.From([]byte(r[0])) {
			if string(term) >= r[1] {
				break
			}
			if first, _ := utf8.DecodeRune(term); analysis.IsCJK(first) == cjk {
				visit(term, entry.Documents)
			}
		}
	}
}

func isPlain(term []byte) bool {
	return !slices.ContainsFunc(term, func(b byte) bool { return b < 'a' || b > 'z' })
}

// Pieces returns the bare pieces of a term that has apostrophes, full stops or both letters and digits: those of
// l'iphone15.com are iphone, 15 and com. Single letters are left out.
func Pieces(term string) (pieces []string) {
	add := func(piece string) {
		key := analysis.Bare(piece)
		if first, size := utf8.DecodeRuneInString(key); len(piece) < len(term) && (size < len(key) || unicode.IsDigit(first)) {
			pieces = append(pieces, key)
		}
	}
	start, inNumber := 0, false
	for i, r := range term {
		switch isDigit := unicode.IsDigit(r); {
		case unicode.IsPunct(r) && !inNumber:
			add(term[start:i])
			start = i + utf8.RuneLen(r)
		case isDigit != inNumber && (isDigit || unicode.IsLetter(r)):
			add(term[start:i])
			start, inNumber = i, isDigit
		}
	}
	add(term[start:])
	return pieces
}
