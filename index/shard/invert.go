package shard

import (
	"github.com/winnow-project/winnow/internal/hugepage"
	"github.com/winnow-project/winnow/schema/pb"
)

// inverter collects one field's tokens in document order, then turns them into postings with one counting sort.
type inverter struct {
	terms termTable
	// chunks hold the tokens, so that growing copies nothing. The last is being filled; spare ones lie beyond it.
	chunks [][]token
	// lengths has each document's number of tokens.
	lengths []uint32
}

type token struct{ term, position uint32 }

const (
	firstChunkTokens = 4 << 10
	maxChunkTokens   = 1 << 20
	flushBytes       = 256 << 10
)

// invertScratch is the memory that a shard's fields take turns to use.
type invertScratch struct {
	terms, spareTerms []sortedTerm
	next, ends        []uint32
	text              [sortKeySize]byte
	occurrences       []occurrence
	encoder           postingsEncoder
	sink              termSink
	patcher           termPatcher
}

func (v *inverter) reset() {
	v.terms.reset()
	v.chunks, v.lengths = v.chunks[:0], v.lengths[:0]
}

// reserve returns a chunk to which n tokens can be appended without growing it.
func (v *inverter) reserve(n int) *[]token {
	used := len(v.chunks)
	if used > 0 && cap(v.chunks[used-1])-len(v.chunks[used-1]) >= n {
		return &v.chunks[used-1]
	}
	var chunk []token
	if used < cap(v.chunks) {
		chunk = v.chunks[:used+1][used]
	}
	if cap(chunk) < max(n, 1) {
		chunk = hugepage.Make[token](max(n, min(firstChunkTokens<<min(2*used, 16), maxChunkTokens)))
	}
	v.chunks = append(v.chunks, chunk[:0])
	return &v.chunks[used]
}

// write writes postings and dictionary, and returns the terms in dictionary order.
func (v *inverter) write(out *fileWriter, scratch *invertScratch, sections *pb.FieldSections) []sortedTerm {
	terms, occurrences, ends := v.sort(scratch)
	sink := scratch.sink.start(out)
	var from uint32
	for i, term := range terms {
		to := ends[i]
		postings, documents := scratch.encoder.append(sink.postings, occurrences[from:to], v.lengths)
		sink.add(v.terms.textOf(term, &scratch.text), documents, postings)
		from = to
	}
	sink.finish(sections)
	return terms
}

// termSink writes a field's postings, dictionary and term filter, term by term.
type termSink struct {
	out        *fileWriter
	offset     int64
	postings   []byte // Not yet written.
	dictionary dictionaryWriter
	hashes     []TermHash
	filter     []byte
}

func (s *termSink) start(out *fileWriter) *termSink {
	s.dictionary.reset()
	s.out, s.offset, s.postings, s.hashes = out, out.offset, s.postings[:0], s.hashes[:0]
	return s
}

// add takes s.postings with the next term's appended.
func (s *termSink) add(term []byte, documents int, postings []byte) {
	s.dictionary.add(term, documents, len(postings)-len(s.postings))
	s.hashes = append(s.hashes, hashTerm(term))
	s.postings = postings
	if len(postings) >= flushBytes {
		s.out.write(postings)
		s.postings = postings[:0]
	}
}

func (s *termSink) finish(sections *pb.FieldSections) {
	s.out.write(s.postings)
	sections.Postings = s.out.since(s.offset)
	sections.Terms = s.dictionary.write(s.out)
	sections.TermFilter = s.out.section(buildFilter(&s.filter, s.hashes))
}

// unite drops the repeats of a term that was pushed more than once, and gives its tokens one number.
func (v *inverter) unite(terms []sortedTerm, scratch *invertScratch) []sortedTerm {
	numbers, united := resize(&scratch.next, len(terms)), terms[:0]
	for _, term := range terms {
		if len(united) == 0 || v.terms.compare(united[len(united)-1], term) != 0 {
			united = append(united, term)
		}
		numbers[term.number] = united[len(united)-1].number
	}
	for _, chunk := range v.chunks {
		for i := range chunk {
			chunk[i].term = numbers[chunk[i].term]
		}
	}
	return united
}

// sort returns the terms in dictionary order, their tokens in that order, and where those of each term end.
func (v *inverter) sort(scratch *invertScratch) (terms []sortedTerm, occurrences []occurrence, ends []uint32) {
	if terms = v.terms.sorted(scratch); v.terms.used < len(terms) {
		terms = v.unite(terms, scratch)
	}
	next := resize(&scratch.next, v.terms.len())
	clear(next)
	for _, chunk := range v.chunks {
		for _, t := range chunk {
			next[t.term]++
		}
	}
	var total uint32
	ends = resize(&scratch.ends, len(terms))
	for i, term := range terms {
		next[term.number], total = total, total+next[term.number]
		ends[i] = total
	}
	occurrences = resize(&scratch.occurrences, int(total))
	chunks := v.chunks
	var chunk []token
	for doc, length := range v.lengths {
		for left := int(length); left > 0; {
			if len(chunk) == 0 {
				chunk, chunks = chunks[0], chunks[1:]
			}
			n := min(left, len(chunk))
			scatter(occurrences, next, chunk[:n], occurrence(doc)<<32)
			chunk, left = chunk[n:], left-n
		}
	}
	return terms, occurrences, ends
}

func scatter(occurrences []occurrence, next []uint32, tokens []token, doc occurrence) {
	for _, t := range tokens {
		at := next[t.term]
		next[t.term] = at + 1
		occurrences[at] = doc | occurrence(t.position)
	}
}
