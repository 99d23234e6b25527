package rank

import (
	"slices"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/shard"
)

// fewVariants is how many words are worth looking up before any document needs them.
const fewVariants = 8

// A character is a place in a phrase that any of several words may hold. Uniting their postings would read them
// all, so it asks each word about just the candidates. At an end of the phrase, hundreds of words could stick out of it.
// Those are looked up only for the candidates that nothing else has decided.
type character struct {
	union *term
	// near are the words within the phrase, and the others too if they are few. far are the rest.
	near    []word
	far     []analysis.Variant
	anyNear anyOf

	// Of the shard farIn: those of far that it has, and their documents.
	farIn, farCost int
	present        []farWord
}

type word struct {
	*term
	analysis.Variant
}

type farWord struct {
	entry  shard.Term
	offset uint32
}

// newCharacter takes the words that the phrase's other characters have made, and adds to them.
func (e *Evaluator) newCharacter(union *term, words map[string]*term) *character {
	c := &character{union: union, farIn: -1, anyNear: anyOf{e: e}}
	for i, variant := range union.Variants {
		if variant.Outside && e.outside == United {
			far := e.newTerm(union.field, analysis.QueryTerm{Variants: union.Variants[i:]})
			c.near, c.anyNear.parts = append(c.near, word{term: far}), append(c.anyNear.parts, far)
			break
		}
		if variant.Outside && (len(union.Variants) > fewVariants || e.outside == Seldom) {
			c.far = union.Variants[i:]
			break
		}
		if words[variant.Text] == nil {
			words[variant.Text] = e.newTerm(union.field, analysis.QueryTerm{Text: variant.Text})
			words[variant.Text].phrase = union.phrase
		}
		c.near = append(c.near, word{words[variant.Text], variant})
		c.anyNear.parts = append(c.anyNear.parts, words[variant.Text])
	}
	return c
}

// documents stands for the character's frequency, as that of its commonest word within the phrase.
func (c *character) documents() (most int64) {
	for _, w := range c.near {
		if !w.Outside {
			most = max(most, w.documents)
		}
	}
	return max(most, 1)
}

// undecided reports whether the current shard has words of the character that were not looked up.
func (c *character) undecided() bool { return len(c.far) > 0 && c.farIn != c.union.e.at }

func (c *character) lookUpFar() {
	if e := c.union.e; c.undecided() {
		c.present, c.farIn, c.farCost = c.present[:0], e.at, 0
		for entry, offset := range c.union.variantsIn(e.shard.Field(c.union.field), len(c.union.Variants)-len(c.far)) {
			c.present, c.farCost = append(c.present, farWord{entry, offset}), c.farCost+int(entry.Documents)
		}
	}
}

func (c *character) cost() int {
	c.lookUpFar()
	return c.farCost + c.anyNear.cost()
}

func (c *character) absent(group int) shardSet {
	if len(c.far) > 0 {
		return 0
	}
	return c.anyNear.absent(group)
}

func (c *character) scan(from, to uint32) []uint32 {
	if len(c.far) > 0 {
		return c.union.scan(from, to)
	}
	return c.anyNear.scan(from, to)
}

// keep may keep too many, since the positions decide.
func (c *character) keep(docs []uint32) []uint32 {
	if len(c.far) > 0 {
		return docs
	}
	return c.anyNear.keep(docs)
}

// appendEnds implements placed.
func (c *character) appendEnds(dst []uint64, docs []uint32, last uint32, wanted []uint64) []uint64 {
	e, shift := c.union.e, last-c.union.Position
	for _, w := range c.near {
		dst = w.open().AppendOccurrences(dst, docs, shift+w.Offset, &e.probed)
	}
	dst = ascending(dst)
	if len(c.far) == 0 || wanted != nil && len(intersect(slices.Clone(wanted), dst)) == len(wanted) {
		return dst
	}
	const stepsPerPosting = 8 // Of probing, for what uniting costs. A union also serves the later windows.
	if cost := c.cost(); len(docs)*len(c.present) > stepsPerPosting*cost {
		return c.union.appendEnds(dst[:0], docs, last, wanted)
	}
	field := e.shard.Field(c.union.field)
	for _, w := range c.present {
		field.Postings(&e.farPostings, w.entry)
		dst = e.farPostings.AppendOccurrences(dst, docs, shift+w.offset, &e.probed)
	}
	return ascending(dst)
}

func ascending(occurrences []uint64) []uint64 {
	slices.Sort(occurrences)
	return slices.Compact(occurrences)
}
