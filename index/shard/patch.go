package shard

import (
	"bytes"
	"slices"

	"github.com/winnow-project/winnow/index/internal/simd"
	"github.com/winnow-project/winnow/schema/pb"
)

// earlierField is a text field of an earlier shard, and which of its documents are kept.
type earlierField struct {
	*Field
	*reuse
}

// keep takes the place of add for a document whose postings are in the earlier field.
func (w *textWriter) keep(values *Values, earlier earlierField) {
	w.settle()
	w.earlier, w.lengths = earlier, append(w.lengths, 0)
	w.origins.Reused += int64(len(values.Texts))
}

// writePatched merges the terms of the earlier field with those of the documents that were added anew.
func (w *textWriter) writePatched(out *fileWriter, scratch *invertScratch, sections *pb.FieldSections) {
	added, occurrences, ends := w.sort(scratch)
	earlierLengths := w.earlier.Lengths()
	for doc, origin := range w.earlier.origins {
		if origin != End {
			w.lengths[doc] = uint32(earlierLengths.At(int(origin)))
		}
	}
	p := &scratch.patcher
	p.earlier, p.lengths, p.sink = w.earlier, w.lengths, scratch.sink.start(out)
	var from uint32
	takeAdded := func() (taken []occurrence) {
		taken, added, from, ends = occurrences[from:ends[0]], added[1:], ends[0], ends[1:]
		return taken
	}
	for text, term := range w.earlier.Terms().From(nil) {
		var more []occurrence
		for len(added) > 0 {
			addedText := w.terms.at(added[0].number)
			order := bytes.Compare(addedText, text)
			if order == 0 {
				more = takeAdded()
			}
			if order >= 0 {
				break
			}
			p.write(addedText, Term{}, takeAdded())
		}
		p.write(text, term, more)
	}
	for len(added) > 0 {
		addedText := w.terms.at(added[0].number)
		p.write(addedText, Term{}, takeAdded())
	}
	p.sink.finish(sections)
	p.earlier, p.reader = earlierField{}, Postings{}
}

// termPatcher writes terms that are partly an earlier shard's. It keeps its buffers from one to the next.
type termPatcher struct {
	earlier earlierField
	lengths []uint32
	sink    *termSink

	reader Postings
	// Of the earlier block at hand: where each document's positions end, and those as gaps.
	ends      simd.Block
	positions []uint32

	added, merged postingsEncoder
	// How many documents the added occurrences are in, how many of those are merged, and how many merged has in all.
	addedCount, addedTaken, mergedCount int
}

// write writes a term from its earlier postings, which may be the zero Term, and the occurrences to add.
func (p *termPatcher) write(text []byte, term Term, added []occurrence) {
	p.earlier.Postings(&p.reader, term)
	if len(added) == 0 && p.intact() {
		postings := p.reader.read(p.earlier.sections.Postings.Offset+term.offset, term.length)[:term.length]
		p.sink.add(text, int(term.Documents), append(p.sink.postings, postings...))
		return
	}
	p.addedCount, p.addedTaken, p.mergedCount = p.added.group(added), 0, 0
	most := int(term.Documents) + p.addedCount + 1
	resize(&p.merged.docs, most)
	resize(&p.merged.starts, most)[0] = 0
	p.merged.positions = p.merged.positions[:0]
	for block := range p.reader.blocks {
		p.mergeBlock(block)
	}
	p.takeAddedBefore(End)
	if p.mergedCount > 0 {
		p.sink.add(text, p.mergedCount, p.merged.appendGrouped(p.sink.postings, p.mergedCount, p.lengths))
	}
}

// intact reports whether all of the term's documents are kept under their numbers, so that its bytes stay the same.
func (p *termPatcher) intact() bool {
	renumbered := p.earlier.renumbered
	for block := range p.reader.blocks {
		p.reader.unpack(block)
		for _, doc := range p.reader.docs[:p.reader.count] {
			if renumbered[doc] != doc {
				return false
			}
		}
	}
	return true
}

// mergeBlock goes through a block in runs: kept documents with no added one between them.
func (p *termPatcher) mergeBlock(block int) {
	p.unpackBlock(block)
	docs, ends, renumbered := p.reader.docs[:p.reader.count], p.ends[:p.reader.count], p.earlier.renumbered
	var start uint32 // Of the positions of docs[i].
	for i := 0; i < len(docs); {
		if renumbered[docs[i]] == End {
			start, i = ends[i], i+1
			continue
		}
		limit, m := p.takeAddedBefore(renumbered[docs[i]]), &p.merged
		run := copyRun(m.docs[p.mergedCount:], m.starts[p.mergedCount+1:], docs[i:], ends[i:], renumbered, limit, uint32(len(m.positions))-start)
		p.mergedCount, i = p.mergedCount+run, i+run
		m.positions, start = append(m.positions, p.positions[start:ends[i-1]]...), ends[i-1]
	}
}

// copyRun renumbers documents and shifts their ends, until one is dropped or comes after limit. End is never below a limit.
func copyRun(toDocs, toEnds, docs, ends, renumbered []uint32, limit, shift uint32) int {
	toDocs, toEnds, ends = toDocs[:len(docs)], toEnds[:len(docs)], ends[:len(docs)]
	for i, doc := range docs {
		if doc = renumbered[doc]; doc >= limit {
			return i
		}
		toDocs[i], toEnds[i] = doc, ends[i]+shift
	}
	return len(docs)
}

var everyPlace = func() (places simd.Block) {
	for i := range places {
		places[i] = uint32(i)
	}
	return places
}()

func (p *termPatcher) unpackBlock(block int) {
	r := &p.reader
	r.unpack(block)
	simd.UnpackSums(&p.ends, r.count, r.frequencies, r.frequencyWidth, 0)
	count := int(p.ends[r.count-1])
	packed := r.positions(count)
	p.positions = slices.Grow(p.positions[:0], count)[:count]
	for at := 0; at < count; at += BlockSize {
		simd.Gather(p.positions[at:], everyPlace[:min(count-at, BlockSize)], packed[at/8*int(r.positionWidth):], r.positionWidth, 0, 1)
	}
}

// takeAddedBefore merges the added documents that come before one, and returns the next of them, or End.
func (p *termPatcher) takeAddedBefore(doc uint32) (next uint32) {
	a, m := &p.added, &p.merged
	for ; p.addedTaken < p.addedCount; p.addedTaken++ {
		if next = a.docs[p.addedTaken]; next > doc {
			return next
		}
		m.positions = append(m.positions, a.positions[a.starts[p.addedTaken]:a.starts[p.addedTaken+1]]...)
		m.docs[p.mergedCount], m.starts[p.mergedCount+1] = next, uint32(len(m.positions))
		p.mergedCount++
	}
	return End
}
