package shard

import (
	"iter"
	"math"
	"unsafe"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/internal/prefetch"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	// ValueGap is the positions left unused between the values of a repeated field, so that no phrase spans two.
	ValueGap = 100

	stopWord = math.MaxUint32
)

type textWriter struct {
	inverter
	analyzer  *analysis.Analyzer
	tokenizer *analysis.Tokenizer
	// surfaces maps tokens to their term's number, so that each is stemmed once a shard. It is the table
	// of terms itself where the analyzer has no stems.
	surfaces *termTable
	// waiting is the last text, if its tokens have yet to be looked up. The table outgrows the caches, so their
	// slots are fetched while the rest of the document is being encoded.
	waiting  *analysis.Tokens
	keys     []termKey
	homes    []uintptr
	missed   []uint32
	position uint32 // Of the next text in its document.
	refined  []byte
	origins  *Origins
	// earlier is this field of an earlier shard, if some documents are kept from one.
	earlier earlierField
}

func newTextWriter(analyzer *analysis.Analyzer, origins *Origins) *textWriter {
	w := &textWriter{analyzer: analyzer, tokenizer: analyzer.NewTokenizer(), origins: origins}
	w.surfaces = &w.terms
	if analyzer.Refines() {
		w.surfaces = &termTable{}
	}
	return w
}

func (w *textWriter) reset() {
	w.inverter.reset()
	w.earlier, w.waiting = earlierField{}, nil
	if w.surfaces != &w.terms {
		w.surfaces.reset()
	}
}

func (w *textWriter) add(values *Values) error {
	w.settle()
	w.lengths, w.position = append(w.lengths, 0), 0
	for i, text := range values.Texts {
		w.settle()
		var tokens *analysis.Tokens
		if i < len(values.Tokens) && len(values.Tokens[i]) > 0 {
			tokens, _ = w.tokenizer.Restore(text, values.Tokens[i]) // A cache that does not fit is split again.
		}
		if tokens == nil {
			tokens = w.tokenizer.Split(text)
			w.origins.Tokenized++
		} else {
			w.origins.Cached++
		}
		w.waiting = tokens
		keyTokens(resize(&w.keys, len(tokens.Items)), resize(&w.homes, len(tokens.Items)), tokens, w.surfaces)
		prefetch.Lines(w.homes)
	}
	return nil
}

// settle adds the waiting text to the last document.
func (w *textWriter) settle() {
	tokens := w.waiting
	if tokens == nil {
		return
	}
	kept := w.addTokens(tokens)
	if kept == 0 {
		kept = w.addTerms(w.analyzer.Remnants(tokens), w.position)
	}
	if tokens.HasSigns() { // Few have, and iterating allocates.
		kept += w.addTerms(w.analyzer.Signed(tokens), w.position)
	}
	w.lengths[len(w.lengths)-1] += kept
	w.waiting, w.position = nil, w.position+tokens.Positions+ValueGap
}

// A termKey is what inlineKey gives, and the token's position.
type termKey struct {
	head           uint64
	tail, position uint32
}

// keyTokens also notes the address of each token's home slot.
func keyTokens(keys []termKey, homes []uintptr, tokens *analysis.Tokens, table *termTable) {
	items, text, shift, base := tokens.Items, tokens.Text, table.shift, uintptr(unsafe.Pointer(&table.slots[0]))
	keys, homes = keys[:len(items)], homes[:len(items)]
	for i, item := range items {
		head, tail := inlineKey((*[maxInlineBytes]byte)(text[item.Start:int(item.Start)+maxInlineBytes]), item.End-item.Start)
		keys[i], homes[i] = termKey{head, tail, item.Position}, base+uintptr(homeOf(head, tail, shift))*unsafe.Sizeof(termSlot{})
	}
}

// addTokens returns how many tokens it kept.
func (w *textWriter) addTokens(tokens *analysis.Tokens) uint32 {
	items, chunk := tokens.Items, w.reserve(len(tokens.Items))
	out := (*chunk)[len(*chunk):][:len(items)]
	for _, i := range w.findAtHome(out) {
		out[i].term = w.intern(w.keys[i], tokens.Text[items[i].Start:items[i].End])
	}
	if w.surfaces != &w.terms {
		out = dropStopWords(out)
	}
	*chunk = (*chunk)[:len(*chunk)+len(out)]
	return uint32(len(out))
}

// findAtHome gives each token the term in its home slot, and returns those for which that is wrong. It has no branch to mispredict.
func (w *textWriter) findAtHome(out []token) []uint32 {
	slots, shift, missed := w.surfaces.slots, w.surfaces.shift, resize(&w.missed, len(out))
	count, first := 0, w.position
	for i, key := range w.keys[:len(out)] {
		slot := &slots[homeOf(key.head, key.tail, shift)]
		out[i], missed[count] = token{slot.value, first + key.position}, uint32(i)
		count += bit(slot.head^key.head|uint64(slot.tail^key.tail) != 0)
	}
	return missed[:count]
}

func dropStopWords(tokens []token) []token {
	kept := 0
	for _, t := range tokens {
		tokens[kept] = t
		kept += bit(t.term != stopWord)
	}
	return tokens[:kept]
}

func (w *textWriter) addTerms(terms iter.Seq2[analysis.Token, []byte], firstPosition uint32) (added uint32) {
	for item, term := range terms {
		slot, _ := w.terms.intern(term)
		chunk := w.reserve(1)
		*chunk = append(*chunk, token{term: slot.value, position: firstPosition + item.Position})
		added++
	}
	return added
}

// intern returns a token's term.
func (w *textWriter) intern(key termKey, surface []byte) uint32 {
	var slot *termSlot
	var added bool
	if len(surface) <= maxInlineBytes {
		slot, added = w.surfaces.internKeyed(key.head, key.tail, surface)
	} else {
		slot, added = w.surfaces.intern(surface)
	}
	if !added || w.surfaces == &w.terms {
		return slot.value
	}
	slot.value = stopWord
	if term, keep := w.analyzer.Refine(w.refined[:0], surface); keep {
		slot.value, w.refined = w.terms.push(term), term
	}
	return slot.value
}

func (w *textWriter) write(out *fileWriter, scratch *invertScratch) *pb.FieldSections {
	w.settle()
	sections := &pb.FieldSections{}
	if w.earlier.Field != nil {
		w.writePatched(out, scratch, sections)
	} else {
		w.inverter.write(out, scratch, sections)
	}
	lengths := make([]uint64, len(w.lengths))
	for doc, length := range w.lengths {
		lengths[doc] = uint64(length)
		sections.TotalLength += int64(length)
		sections.DocumentsWithTerms += int64(min(length, 1))
	}
	sections.Lengths = out.packed(lengths)
	return sections
}

// keywordWriter gives whole values both postings, for filters, and a column, for facets, sorting and retrieval.
type keywordWriter struct {
	inverter
	column numberWriter // Of term numbers, until write turns them into ordinals.
	seenIn []int        // By term number: the last document, plus one, that had it.
}

func (w *keywordWriter) reset() {
	w.inverter.reset()
	w.column.reset()
	w.seenIn = w.seenIn[:0]
}

func (w *keywordWriter) add(values *Values) error {
	chunk := w.reserve(len(values.Texts))
	before, stamp := len(*chunk), len(w.lengths)+1
	for _, text := range values.Texts {
		slot, added := w.terms.intern(text)
		if added {
			w.seenIn = append(w.seenIn, 0)
		}
		if w.seenIn[slot.value] != stamp {
			w.seenIn[slot.value] = stamp
			*chunk = append(*chunk, token{term: slot.value})
		}
		w.column.values = append(w.column.values, uint64(slot.value))
	}
	w.column.spans.add(len(values.Texts))
	w.lengths = append(w.lengths, uint32(len(*chunk)-before))
	return nil
}

func (w *keywordWriter) write(out *fileWriter, scratch *invertScratch) *pb.FieldSections {
	sections := &pb.FieldSections{}
	terms := w.inverter.write(out, scratch, sections)
	ordinals := make([]uint64, len(terms))
	for ordinal, term := range terms {
		ordinals[term.number] = uint64(ordinal)
	}
	for i, number := range w.column.values {
		w.column.values[i] = ordinals[number]
	}
	column := w.column.write(out, scratch)
	sections.Starts, sections.Values = column.Starts, column.Values
	return sections
}
