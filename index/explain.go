package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/winnow-project/winnow/index/internal/forgive"
	"github.com/winnow-project/winnow/index/internal/rank"
)

// MaxExplained limits the hits of a request that explains them.
const MaxExplained = 100

// Explanation says whether a document matches, and how its score comes about.
type Explanation struct {
	ID      string `json:"id"`
	Matches bool   `json:"matches"`
	// Reason says why it does not match. Of a document that fails the request's filters, nothing else is told.
	Reason string `json:"reason,omitempty"`
	// Conditions are those of the query, for the document of Request.ExplainID.
	Conditions []Condition `json:"conditions,omitempty"`
	// Score is the sum of the Parts, times the Factors.
	Score   float64     `json:"score"`
	Parts   []ScorePart `json:"parts,omitempty"`
	Factors []ScorePart `json:"factors,omitempty"`
}

// Condition is a part of a query that a match needs. Its words are spelled as the analyzers give them.
type Condition struct {
	Text string `json:"text"`
	Met  bool   `json:"met"`
}

// ScorePart is a number that a score is made of.
type ScorePart struct {
	Value float64 `json:"value"`
	Text  string  `json:"text"`
	// The rest is for a term or a phrase. Weight is the most that it could add: its rarity times its field's weight.
	// Frequency counts its occurrences in the field, and Length all the terms there.
	Field     string  `json:"field,omitempty"`
	Weight    float64 `json:"weight,omitempty"`
	Frequency int     `json:"frequency,omitempty"`
	Length    int     `json:"length,omitempty"`
}

type explainer struct {
	*search
	ctx context.Context
	// words evaluates the query.
	words *rank.Evaluator
	// ranks has, for a hybrid search, each document's rank by words and by vector.
	ranks []map[Place]int
}

// explain adds the explanations that the request asks for.
func (s *search) explain(ctx context.Context, result *Result) (err error) {
	r := s.request
	if !r.Explain && r.ExplainID == "" {
		return nil
	}
	x := &explainer{search: s, ctx: ctx, words: s.evaluate(ctx, s.root, nil)}
	defer x.words.Close()
	if s.target != nil && scores(s.root) {
		if err := x.rankBothWays(); err != nil {
			return err
		}
	}
	for i := 0; r.Explain && i < len(s.page); i++ {
		hit := &result.Hits[i]
		hit.Explanation = &Explanation{ID: hit.ID, Matches: true, Score: hit.Score}
		if err := x.addScore(hit.Explanation, s.page[i].Place); err != nil {
			return err
		}
	}
	if r.ExplainID != "" {
		result.Explanation, err = x.explainID(r.ExplainID)
	}
	return err
}

func (x *explainer) explainID(text string) (*Explanation, error) {
	id, err := x.idKind.Parse(text)
	if err != nil {
		return nil, requestErrorf("cannot explain: %w", err)
	}
	e := &Explanation{ID: x.idKind.Format(id)}
	place, found, err := x.Locate(id)
	if found {
		found, err = x.meets(place, And{}, x.filters)
	}
	switch {
	case err != nil:
		return nil, err
	case !found && len(x.filters) > 0: // A filter may be there to hide that the document exists.
		e.Reason = "No document with this id passes the filter."
		return e, nil
	case !found:
		e.Reason = "The index has no document with this id."
		return e, nil
	}
	if err := x.addConditions(e, place); err != nil {
		return nil, err
	}
	if x.ranks != nil {
		e.Matches = x.ranks[0][place]+x.ranks[1][place] > 0
	}
	switch unmet := slices.IndexFunc(e.Conditions, func(c Condition) bool { return !c.Met }); {
	case e.Matches:
		return e, x.addScore(e, place)
	case unmet >= 0:
		e.Reason = "It does not meet the condition " + e.Conditions[unmet].Text + "."
	default:
		e.Reason = fmt.Sprintf("It is neither among the best %d by words nor among the nearest %[1]d.", FusionDepth)
	}
	return e, nil
}

func (x *explainer) meets(place Place, root Query, filters []Query) (bool, error) {
	e := x.evaluate(x.ctx, root, filters)
	defer e.Close()
	return e.Meets(place.Shard, place.Doc)
}

// addConditions also says whether the document meets them all.
func (x *explainer) addConditions(e *Explanation, place Place) error {
	all := conditions(x.root)
	if x.target != nil {
		all = append(slices.Clone(all), Exists{x.names[x.target.field]})
	}
	e.Matches = true
	for _, condition := range all {
		met, err := x.meets(place, condition, nil)
		if err != nil {
			return err
		}
		e.Matches = e.Matches && met
		switch q := condition.(type) {
		case Optional:
		case *planned:
			evidence, err := q.Examine([]forgive.Place{forgive.Place(place)})
			if err != nil {
				return err
			}
			e.Conditions = append(e.Conditions, q.conditionsFor(&evidence[0])...)
		default:
			e.Conditions = append(e.Conditions, Condition{x.describeQuery(q), met})
		}
	}
	return nil
}

// addScore gives a match its parts and factors, and their result if it has no score yet.
func (x *explainer) addScore(e *Explanation, place Place) (err error) {
	switch {
	case x.ranks != nil:
		for i, share := range []float64{1 - x.target.weight, x.target.weight} {
			if at := x.ranks[i][place]; at > 0 {
				text := fmt.Sprintf("rank %d by %s", at, [...]string{"words", "vector"}[i])
				e.Parts = append(e.Parts, ScorePart{Value: share / float64(fusionDamping+at), Text: text})
			}
		}
	case x.target != nil:
		err = x.addCosine(e)
	case x.top.needsScores():
		if err = x.addWords(e, place); err == nil {
			err = x.addFactors(e, place)
		}
	}
	if e.Score == 0 {
		e.Score = sumOf(e.Parts)
		for _, factor := range e.Factors {
			e.Score *= factor.Value
		}
	}
	return err
}

func sumOf(parts []ScorePart) (sum float64) {
	for _, part := range parts {
		sum += part.Value
	}
	return sum
}

func (x *explainer) addWords(e *Explanation, place Place) error {
	if !x.words.Scores() {
		e.Parts = []ScorePart{{Value: 1, Text: "a match of a query with no words"}}
		return nil
	}
	shares, err := x.words.Shares(place.Shard, place.Doc)
	for _, s := range shares {
		field := x.config.Fields[s.Field].Name
		e.Parts = append(e.Parts, ScorePart{
			Value: s.Score, Text: field + ":" + describeTerms(s.Terms), Field: field, Weight: s.Weight, Frequency: s.Frequency, Length: s.Length,
		})
	}
	slices.SortStableFunc(e.Parts, func(a, b ScorePart) int { return cmp.Compare(b.Value, a.Value) })
	if x.forgiver != nil && x.forgiver.candidates[place] != nil {
		x.addFit(e, x.forgiver.candidates[place])
	}
	return err
}

// addFit adds what MatchBest gives a candidate beyond BM25.
func (x *explainer) addFit(e *Explanation, c *candidate) {
	add := func(value float64, text string) {
		const rounding = 1e-9
		if math.Abs(value) > rounding*c.fit {
			e.Parts = append(e.Parts, ScorePart{Value: value, Text: text})
		}
	}
	add(c.Fit, "how complete and close together the words are in "+x.config.Fields[c.Field].Name)
	if !x.forgiver.need.Meets(c.Evidence) {
		add((nearMissKeeps-1)*sumOf(e.Parts), "a near miss, which lacks a word or has a doubtful form of one")
	}
	add(c.fit-sumOf(e.Parts), "the likeness of the stored text to the query")
}

func (x *explainer) addFactors(e *Explanation, place Place) error {
	s := x.shards[place.Shard]
	return s.Read(func() {
		for i, asked := range x.request.Boosts {
			if factor := x.top.boosts[i:i+1].factor(s, place.Doc); factor != 1 {
				e.Factors = append(e.Factors, ScorePart{Value: factor, Text: "boost by " + cmp.Or(asked.Field, asked.Filter)})
			}
		}
	})
}

func (x *explainer) addCosine(e *Explanation) error {
	only, _, err := x.prepareTree(IDs{e.ID}, true, false)
	if err != nil {
		return err
	}
	defer func(filters []Query) { x.filters = filters }(x.filters)
	x.filters = []Query{only}
	t := &top{p: x.Package, keys: byScore, size: 1}
	err = x.findNearest(x.ctx, t, nil)
	for _, found := range t.heap {
		e.Parts = []ScorePart{{Value: found.score, Text: "the cosine in " + x.names[x.target.field]}}
	}
	return err
}

func (x *explainer) rankBothWays() error {
	rankings, err := x.rankings(x.ctx, x.top.boosts)
	for _, ranking := range rankings {
		ranks := make(map[Place]int, len(ranking))
		for i, r := range ranking {
			ranks[r.Place] = i + 1
		}
		x.ranks = append(x.ranks, ranks)
	}
	return err
}
