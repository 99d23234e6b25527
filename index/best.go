package index

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/forgive"
	"github.com/winnow-project/winnow/index/internal/lexicon"
	"github.com/winnow-project/winnow/index/internal/rank"
)

// A search under MatchBest first finds a few dozen candidates by BM25, and scores those again by how they fit. That settles
// what a match needs. The search then goes on as any other does, but with the candidates' new scores.

const (
	// candidates is how many documents are scored again, of those with all the words and of those with any.
	candidates = 32
	// fewMatches may have all the words by chance.
	fewMatches = 4
	// A near miss lacks a word, or has a doubtful form. It matches if it has nearMissShare of the best score, and then
	// keeps nearMissKeeps of its own. None is looked for below nearMissFloor of the best BM25.
	nearMissShare, nearMissKeeps, nearMissFloor = 0.4, 0.9, 0.4
	// The stored text is read of up to finalists candidates, which have finalistShare of the best score.
	// CJK text has more, since its terms hide the punctuation between its characters.
	finalists, cjkFinalists, finalistShare = 10, 24, 0.55
)

// planned stands in the tree for the Text whose words are forgiven.
type planned struct {
	*forgive.Plan
	need forgive.Need
	// nearMisses match although they do not meet the need.
	nearMisses []forgive.Place
}

func (q *planned) prepare(*parser) Query { return q }

// forgiver is the part of a search that is particular to MatchBest.
type forgiver struct {
	*search
	planned
	index      *forgive.Index
	candidates map[Place]*candidate
	// matches counts those that meet the need, as a top does.
	matches int64
	// best is the candidate that fits best, or nil.
	best *candidate
	// onPage has the evidence of each hit.
	onPage []*forgive.Evidence
}

type candidate struct {
	*forgive.Evidence
	*ranked
	// fit is the score without boosts, which multiply it by factor.
	fit, factor float64
}

// forgive plans the words that are to be forgiven, if there are any, and puts the plan in their place.
func (s *search) forgive(ctx context.Context) error {
	all := slices.Clone(conditions(s.root))
	at := slices.IndexFunc(all, isForgiven)
	if at < 0 {
		return nil
	}
	text := all[at].(Text)
	s.forgiver = &forgiver{search: s, index: s.indexFor(ctx, text)}
	all[at], s.root = &s.forgiver.planned, And(all)
	othersScore := slices.ContainsFunc(all[:at], scores) || slices.ContainsFunc(all[at+1:], scores)
	if err := s.forgiver.settle(ctx, text, othersScore); err != nil {
		return err
	}
	return s.forgiver.rescore(ctx)
}

// settle finds the candidates, and what a match needs.
func (f *forgiver) settle(ctx context.Context, text Text, othersScore bool) (err error) {
	if err := f.plan(ctx, text, nil); err != nil {
		return err
	}
	need := f.AllWords()
	if othersScore && (len(need) == 0 || f.OnlyStopWords()) { // Those decide.
		return f.gather(ctx, forgive.Need{}, 0)
	}
	if len(need) > 0 {
		if err := f.gather(ctx, need, 0); err != nil {
			return err
		}
	}
	switch {
	case f.best != nil && (f.best.Tight || !f.Sentence && f.matches >= fewMatches):
		return f.gatherNearMisses(ctx)
	case f.Sentence:
		return f.gatherAny(ctx)
	}
	return f.loosen(ctx, text)
}

// loosen is for words that few documents have, and none together. Some may be misspelled. If no document has them all,
// a match needs only those of the best candidate.
func (f *forgiver) loosen(ctx context.Context, text Text) error {
	someHaveAll := f.best != nil
	if err := f.gatherAny(ctx); err != nil || f.best == nil {
		return err
	}
	first := *f
	if err := f.plan(ctx, text, f.best.Evidence); err != nil {
		return err
	}
	if len(f.Forms) > len(first.Forms) || !someHaveAll {
		if err := f.gather(ctx, f.AllWordsAtAStretch(), 0); err != nil {
			return err
		}
	}
	if f.best == nil {
		*f = first
	} else if err := f.gatherAny(ctx); err != nil {
		return err
	}
	if someHaveAll {
		return f.gather(ctx, f.AllWords(), 0)
	}
	if f.best.InLongText { // Which words such a text has says little.
		return f.gather(ctx, f.AnyWord(), 0)
	}
	return f.gather(ctx, f.WordsOf(f.best.Evidence), 0)
}

func (s *search) indexFor(ctx context.Context, text Text) *forgive.Index {
	index := &forgive.Index{Survey: s.corpus.NewSurvey(ctx), Lexicon: s.lexicon, Synonyms: s.synonyms()}
	for i := range s.config.Fields {
		if s.analyzers[i] != nil && (text.Field == "" || i == s.fieldNamed(text.Field)) {
			index.Fields = append(index.Fields, forgive.Field{Number: i, Boost: s.weightOf(i), Analyzer: s.analyzers[i]})
		}
	}
	return index
}

func (f *forgiver) plan(ctx context.Context, text Text, first *forgive.Evidence) (err error) {
	f.Plan, err = forgive.NewPlan(ctx, f.index, text.Words, first)
	f.candidates, f.best = make(map[Place]*candidate, candidates), nil
	return err
}

func (p *Package) lexicon(ctx context.Context, subject lexicon.Subject) (lexicon.Lexicon, error) {
	if known, found := p.lexicons.Load(subject); found {
		return known.(lexicon.Lexicon), nil
	}
	shards := make([]lexicon.Shard, len(p.shards))
	for i, s := range p.shards {
		shards[i] = lexicon.Shard{Reader: s.Reader, Checksum: s.listed.Checksum}
	}
	made, err := p.shelf.Lexicon(ctx, subject, shards)
	if err == nil {
		p.lexicons.Store(subject, made)
	}
	return made, err
}

func (f *forgiver) gatherAny(ctx context.Context) error {
	if need := f.AnyWord(); need != nil {
		if err := f.gatherTitles(ctx, need[0]); err != nil {
			return err
		}
		return f.gather(ctx, need, 0)
	}
	f.need, f.matches = forgive.Need{nil}, 0
	return nil
}

func (f *forgiver) gatherNearMisses(ctx context.Context) error {
	need, matches, wider := f.need, f.matches, f.AnyWord()
	if f.best.Whole { // Nothing that lacks a word comes near.
		wider = f.AllWordsAtAStretch()
	}
	if wider == nil || slices.EqualFunc(need, wider, slices.Equal) {
		return nil
	}
	var highest float64
	for _, c := range f.candidates {
		highest = max(highest, c.score)
	}
	err := f.gather(ctx, wider, nearMissFloor*highest)
	if err == nil && !f.best.Whole {
		err = f.gatherTitles(ctx, wider[0])
	}
	f.need, f.matches = need, matches
	return err
}

// gather sets the need, and adds the best documents that meet it to the candidates. It counts them unless it is given a least score.
func (f *forgiver) gather(ctx context.Context, need forgive.Need, least float64) error {
	f.need = need
	t := &top{p: f.Package, keys: byScore, size: candidates, boosts: f.top.boosts, counting: least == 0, least: least}
	if err := f.collect(ctx, t, nil); err != nil {
		return err
	}
	found, err := t.best()
	if err != nil {
		return err
	}
	f.matches = t.matches
	found = slices.DeleteFunc(found, func(r *ranked) bool { return f.candidates[r.Place] != nil })
	evidence, err := f.examine(found)
	added := make([]candidate, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		c, s := &added[i], f.shards[found[i].Shard]
		c.Evidence, c.ranked = &evidence[i], found[i]
		err = s.Read(func() { c.factor = t.boosts.factor(s, c.Doc) })
		c.fit = c.score/c.factor + c.Fit
		if f.candidates[c.Place] = c; f.best == nil || compareFits(c, f.best) < 0 {
			f.best = c
		}
	}
	return err
}

func compareFits(x, y *candidate) int {
	if x.fit == y.fit {
		return slices.Compare(x.id, y.id)
	}
	return cmp.Compare(y.fit, x.fit)
}

// examine sorts some matches by their places, and returns the evidence of each.
func (f *forgiver) examine(matches []*ranked) ([]forgive.Evidence, error) {
	slices.SortFunc(matches, func(x, y *ranked) int { return cmp.Or(cmp.Compare(x.Shard, y.Shard), cmp.Compare(x.Doc, y.Doc)) })
	places := make([]forgive.Place, len(matches))
	for i, r := range matches {
		places[i] = forgive.Place(r.Place)
	}
	return f.Examine(places)
}

// rescore keeps the candidates that match, with their final fits.
func (f *forgiver) rescore(ctx context.Context) error {
	if f.best == nil {
		return nil
	}
	var kept []*candidate
	least := nearMissShare * f.best.fit
	for _, c := range f.candidates {
		switch {
		case f.need.Meets(c.Evidence):
			kept = append(kept, c)
		case c.fit >= least || c.Fills && c.fit >= least/2:
			c.fit *= nearMissKeeps
			kept, f.nearMisses = append(kept, c), append(f.nearMisses, forgive.Place(c.Place))
		}
	}
	slices.SortFunc(kept, compareFits)
	if err := f.compareSpellings(ctx, kept); err != nil {
		return err
	}
	f.best = slices.MinFunc(kept, compareFits)
	clear(f.candidates)
	for _, c := range kept {
		f.candidates[c.Place] = c
	}
	return nil
}

// compareSpellings decides between the best candidates by their stored text, which alone tells Alien from Aliens if both have one stem.
func (f *forgiver) compareSpellings(ctx context.Context, ranking []*candidate) error {
	ranking = f.finalistsOf(ranking)
	if len(ranking) < 2 || len(f.Text) > forgive.MaxCompared {
		return nil
	}
	const mostValues = 100
	query := forgive.Spell(f.Text)
	for _, c := range ranking {
		s, field := f.shards[c.Shard], f.config.Fields[c.Field]
		if !field.Stored || c.Fit == 0 {
			continue
		}
		var values [][]byte
		if err := s.Read(func() { values = f.fetcher.Fetch(s.Reader, c.Doc).Fields[c.Field].Texts }); err != nil {
			return err
		}
		var likeness float64
		for _, value := range values[:min(len(values), mostValues)] {
			if len(value) <= forgive.MaxCompared {
				likeness = max(likeness, query.Likeness(forgive.Spell(string(value)), f.LacksWords(c.Evidence)))
			}
		}
		c.fit += likeness * f.Scale * f.weightOf(c.Field)
	}
	return ctx.Err()
}

// finalistsOf returns those that could come first. Reading one takes about as long as a simple search.
func (f *forgiver) finalistsOf(ranking []*candidate) (chosen []*candidate) {
	leader, most := ranking[0], finalists
	onlyWhole := leader.Whole
	if strings.ContainsFunc(f.Text, analysis.IsCJK) {
		most, onlyWhole = cjkFinalists, false
	}
	for _, c := range ranking {
		if len(chosen) < most && c.fit >= finalistShare*leader.fit && (c.Whole || !onlyWhole) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

// offerCandidates gives a top the candidates, and reports whether it needs no more than those.
func (f *forgiver) offerCandidates(t *top) (enough bool, err error) {
	if !t.needsScores() {
		return false, nil
	}
	settled := make(map[Place]bool, len(f.candidates))
	for _, c := range f.candidates {
		// Rounding must not take a candidate below a document that it beat.
		score := c.fit * c.factor
		if f.need.Meets(c.Evidence) {
			score = max(score, c.score)
		}
		if err := f.shards[c.Shard].Read(func() { t.offer(c.Place, score) }); err != nil {
			return false, err
		}
		settled[c.Place] = true
	}
	t.settled = settled
	// The candidates include the best matches by BM25, and those have only gained.
	return f.matches < candidates || t.size <= candidates && t.after == nil && slices.Equal(t.keys, byScore), nil
}

// matcher makes the forms score, and returns the conditions of a match that are not clauses already.
func (q *planned) matcher(e *rank.Evaluator) []rank.Matcher {
	forms := make([]rank.Matcher, 0, len(q.Forms))
	for _, choice := range q.Choices() {
		forms = e.AppendChoice(forms, q.Alternatives[len(forms):][:len(choice)])
	}
	needed := make([]rank.Matcher, len(q.need))
	for i, some := range q.need {
		parts := make([]rank.Matcher, len(some))
		for k, form := range some {
			parts[k] = forms[form]
		}
		needed[i] = e.Any(parts)
	}
	switch {
	case len(q.nearMisses) > 0:
		return []rank.Matcher{e.Any([]rank.Matcher{e.All(needed), e.Among(forgive.ByShard(q.nearMisses))})}
	case len(needed) == 1 && len(q.need[0]) == len(forms):
		e.AddClause(needed[0])
		return nil
	}
	return needed
}
