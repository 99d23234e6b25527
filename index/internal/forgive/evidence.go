package forgive

import (
	"math"
	"slices"

	"github.com/winnow-project/winnow/index/internal/rank"
)

// Place is a document of a shard.
type Place struct {
	Shard int
	Doc   uint32
}

// Evidence is what a document has of a query.
type Evidence struct {
	// Forms are places in the plan, ascending.
	Forms []int
	// Best has each word's best form, or nil.
	Best []*Form
	// Field is the one that fits best.
	Field int
	// Fit is what the document's score gains, beyond BM25.
	Fit float64
	// Tight reports that one field has nearly all the words, and those together. Whole adds that it has no others.
	Tight, Whole bool
	// Fills reports that a field of the greatest boost has only words of the query.
	Fills bool
	// InLongText reports that Field is pages long, and no title or summary.
	InLongText bool

	// doubts has each word's least.
	doubts []Doubt
}

// A hit is an occurrence of a form.
type hit struct {
	*Form
	position, length int
	// before and after say, from 0 to 1, how well it follows and leads up to its neighbours in the query.
	before, after float64
}

// maxHits is the most occurrences of one form that are looked at in a document.
const maxHits = 32

// A field of more terms than longText is ranked mostly by BM25.
const longText = 100

// What each of these adds to a score, as a multiple of Plan.Scale and a boost.
const (
	anywhereGain = 0.5  // The document has all the words.
	togetherGain = 0.5  // One field has them all.
	closeGain    = 1    // They are side by side there.
	startGain    = 0.2  // They start the field.
	wholeGain    = 2    // The field has nothing else.
	runGain      = 0.6  // Some are side by side, however many are missing.
	pairGain     = 0.15 // The same, in a sentence.
)

// Examine returns the evidence of each of some documents, which are in order of shard and then of number.
func (p *Plan) Examine(places []Place) ([]Evidence, error) {
	evidence, words := make([]Evidence, len(places)), len(p.Words)
	best, doubts := make([]*Form, len(places)*words), make([]Doubt, len(places)*words)
	j := judge{Plan: p, words: make([]wordInField, words), forms: make([]int, 0, len(places)*words)}
	var docs []uint32
	var buffer []rank.Occurrence
	for first := 0; first < len(places); first += len(docs) {
		docs = docs[:0]
		for i := first; i < len(places) && places[i].Shard == places[first].Shard; i++ {
			docs = append(docs, places[i].Doc)
		}
		found, err := p.index.AppendOccurrences(buffer[:0], p.Alternatives, places[first].Shard, docs)
		if buffer = found; err != nil {
			return nil, err
		}
		for i, doc := range docs {
			e, own := &evidence[first+i], 0
			for own < len(found) && found[own].Doc == doc {
				own++
			}
			e.Best, e.doubts, best, doubts = best[:words], doubts[:words], best[words:], doubts[words:]
			j.read(e, found[:own])
			j.judge(e)
			found = found[own:]
		}
	}
	return evidence, nil
}

// read takes the occurrences in one document.
func (j *judge) read(e *Evidence, occurrences []rank.Occurrence) {
	first := len(j.forms)
	j.hits = j.hits[:0]
	for i, o := range occurrences {
		if i == 0 || occurrences[i-1].Alternative != o.Alternative {
			j.forms = append(j.forms, o.Alternative)
		}
		if i < maxHits || occurrences[i-maxHits].Alternative != o.Alternative {
			j.hits = append(j.hits, hit{Form: &j.Forms[o.Alternative], position: int(o.Position), length: int(o.Length)})
		}
	}
	e.Forms = slices.Clip(j.forms[first:])
}

// LacksWords reports whether a document has no form of some word that says much.
func (p *Plan) LacksWords(e *Evidence) bool {
	for at, word := range p.Words {
		if e.Best[at] == nil && !word.optional {
			return true
		}
	}
	return false
}

// ByShard lists documents as package rank takes them.
func ByShard(places []Place) map[int][]uint32 {
	docs := map[int][]uint32{}
	for _, place := range places {
		docs[place.Shard] = append(docs[place.Shard], place.Doc)
	}
	for _, inShard := range docs {
		slices.Sort(inShard)
	}
	return docs
}

type judge struct {
	*Plan
	words []wordInField
	// hits are those of the document at hand, and forms is the memory of each Evidence.Forms.
	hits  []hit
	forms []int
}

type wordInField struct {
	quality, before, after, terms float64
	// paired is 1 if a form has the word together with another.
	paired  float64
	remnant bool
}

func (j *judge) judge(e *Evidence) {
	for _, i := range e.Forms {
		form := &j.Forms[i]
		for word := form.From; word < form.To; word++ {
			if e.Best[word] == nil || form.doubt < e.doubts[word] {
				e.doubts[word] = form.doubt
			}
			if e.Best[word] == nil || form.quality > e.Best[word].quality {
				e.Best[word] = form
			}
		}
	}
	for word, form := range e.Best {
		if j.words[word] = (wordInField{}); form != nil {
			j.words[word].quality = form.quality
		}
	}
	anywhere := j.share(func(wordInField) float64 { return 1 })
	strongest := j.index.strongest().Boost
	for _, f := range j.index.Fields {
		first := slices.IndexFunc(j.hits, func(h hit) bool { return h.Field == f.Number })
		if first < 0 {
			continue
		}
		end := first
		for end < len(j.hits) && j.hits[end].Field == f.Number {
			end++
		}
		if fit := j.fitIn(e, j.hits[first:end], f.Boost, strongest); fit > e.Fit || first == 0 && e.Fit == 0 {
			e.Fit, e.Field, e.InLongText = fit, f.Number, j.hits[first].length > longText
		}
	}
	if !j.Sentence {
		e.Fit += strongest * anywhereGain * math.Pow(anywhere, 4)
	}
	e.Fit *= j.Scale
}

// share is the mean of something over the words, by their weights and the qualities of their forms. A stop word
// that a field lacks may just not be indexed there, so it does not count.
func (j *judge) share(of func(wordInField) float64) float64 {
	const remnantWeight = 3
	var sum, total float64
	for i, found := range j.words {
		weight := j.Words[i].weight
		if found.remnant {
			weight = remnantWeight
		}
		if found.quality > 0 || !j.Words[i].stop || j.OnlyStopWords() {
			sum, total = sum+weight*found.quality*of(found), total+weight
		}
	}
	return sum / max(total, math.SmallestNonzeroFloat64)
}

// fitIn takes the hits of one field.
func (j *judge) fitIn(e *Evidence, hits []hit, boost, strongest float64) (fit float64) {
	slices.SortStableFunc(hits, func(x, y hit) int { return x.position - y.position })
	j.link(hits)
	clear(j.words)
	first, last := j.ends(hits)
	var positions, end int
	var starts float64
	for _, h := range hits {
		positions += max(h.position+h.width()-max(end, h.position), 0)
		end = max(end, h.position+h.width())
		if isSigned(h.Form) { // It shares its position with the bare word.
			positions++
		}
		// An end of the query has no neighbour, and so is as well linked as its other side.
		switch isFirst, isLast := h.From <= first, h.To > last; {
		case isFirst && isLast:
			h.before, h.after = 1, 1
		case isFirst:
			h.before = h.after
		case isLast:
			h.after = h.before
		}
		if h.From <= first && h.position <= h.From {
			starts = 1
		}
		for word := h.From; word < h.To; word++ {
			w := &j.words[word]
			w.quality, w.terms = max(w.quality, h.quality), max(w.terms, h.terms/float64(h.To-h.From))
			w.before, w.after = max(w.before, h.before), max(w.after, h.after)
			w.paired = max(w.paired, float64(min(h.To-h.From-1, 1)))
			w.remnant = w.remnant || isRemnant(h.Form)
		}
	}
	terms, worst := 0.0, 1.0
	for _, w := range j.words {
		if terms += w.terms; w.quality > 0 {
			worst = min(worst, w.quality)
		}
	}
	present := j.share(func(wordInField) float64 { return 1 })
	linked := j.share(func(w wordInField) float64 { return (w.before + w.after) / 2 })
	whole := min(min(terms, float64(positions))/float64(hits[0].length), 1)
	if j.LacksWords(e) { // To lack one word and need another forgiven is far-fetched.
		worst *= worst * worst
	}
	e.Fills = e.Fills || whole == 1 && boost == strongest
	// The powers keep a gain small until little is missing.
	complete := present * present * present
	fit = boost * (complete*(togetherGain+startGain*starts) + wholeGain*whole*whole*whole*worst*(3*present+linked)/4 + runGain*linked)
	// Words side by side say much even in a field of little weight, such as the names of a cast.
	fit += math.Sqrt(boost*strongest) * closeGain * linked * present * present
	const most, nearlyAll = 0.55, 0.7
	if (j.Sentence || hits[0].length > longText) && linked < most { // BM25 knows better what a long text is about.
		paired := j.share(func(w wordInField) float64 { return max(w.before+w.after, w.paired) / 2 })
		fit = boost * (wholeGain*whole*whole*whole*worst*linked + pairGain*paired)
	}
	if linked >= nearlyAll {
		e.Tight, e.Whole = true, e.Whole || whole == 1 && linked == present && boost == strongest
	}
	return fit
}

// ends returns the first and the last word of the query that could have hits in a field.
func (j *judge) ends(hits []hit) (first, last int) {
	counts := func(word int) bool {
		return j.Words[word].hasForms && (!j.Words[word].optional || slices.ContainsFunc(hits, func(h hit) bool { return h.From <= word && word < h.To }))
	}
	for last = len(j.Words) - 1; last > 0 && !counts(last); last-- {
	}
	for first < last && !counts(first) {
		first++
	}
	return first, last
}

// link finds the hits, which are in order of position, that are near their neighbours in the query.
func (j *judge) link(hits []hit) {
	const lookBack = 12
	for i := range hits {
		later := &hits[i]
		for k := max(i-lookBack, 0); k < i; k++ {
			earlier := &hits[k]
			if strength := j.nearness(earlier, later); strength > 0 {
				earlier.after, later.before = max(earlier.after, strength), max(later.before, strength)
			} else if gap := later.position - earlier.position - earlier.width(); gap >= 0 && gap <= 1 && j.areNeighbours(later, earlier) {
				const reversed = 0.4
				later.after, earlier.before = max(later.after, reversed), max(earlier.before, reversed)
			}
		}
	}
}

// areNeighbours reports whether one hit's words come right after another's, but for words that say little.
func (j *judge) areNeighbours(x, y *hit) bool {
	return x.To <= y.From && !slices.ContainsFunc(j.Words[x.To:y.From], func(w Word) bool { return w.hasForms && !w.optional })
}

// nearness is 1 if two hits are placed as their words are in the query.
func (j *judge) nearness(x, y *hit) float64 {
	if overlap := x.From < y.From && y.From < x.To && x.To < y.To; overlap && y.position-x.position == y.From-x.From {
		return 1
	}
	gap := y.position - x.position - x.width()
	if gap < 0 || !j.areNeighbours(x, y) {
		return 0
	}
	byDistance := [...]float64{1, 0.6, 0.4, 0.2}
	if off := max(gap-(y.From-x.To), y.From-x.To-gap); off < len(byDistance) {
		return byDistance[off]
	}
	return 0
}
