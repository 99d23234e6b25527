package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/index/relevance"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/pb"
)

// DefaultMargin is how far a gate lets the mean nDCG@10 fall, unless it has a margin of its own.
const DefaultMargin = 0.02

// Verdict is what an index's gate makes of a package, beside the one that it would replace.
type Verdict struct {
	// Judged counts the gate's own queries that have an answer to find. Scores are their mean nDCG@10, before and after.
	Judged int        `json:"judged"`
	Scores [2]float64 `json:"scores"`
	// Samples stand in for those if there are none.
	Samples []relevance.FieldSample `json:"samples,omitempty"`
	// Refusal says how the package does worse. It is empty if it passes.
	Refusal string `json:"refusal,omitempty"`
}

type gate struct {
	// queries are none if the index names no file.
	queries []relevance.Query
	margin  float64
	match   index.Match
}

// gateOf reads an index's gate. Without one it has no queries.
func (s *Indexes) gateOf(ctx context.Context, name string) (g gate, err error) {
	declared, at := s.config.Indexes[name].Gate, config.Key("indexes", name, "gate")
	if declared == nil {
		return g, nil
	}
	g = gate{margin: DefaultMargin, match: index.Match(declared.Match)}
	if declared.Margin != nil {
		g.margin = *declared.Margin
	}
	switch {
	case declared.Queries == "":
		return g, s.config.Locate(at.Errorf("a gate needs queries: a file with the columns query and id"))
	case !(g.margin >= 0 && g.margin < 1):
		return g, s.config.Locate(at.Key("margin").Errorf("scores run from 0 to 1, so give at least 0 and less than 1, such as %v", DefaultMargin))
	case !slices.Contains([]index.Match{"", index.MatchAll, index.MatchAny, index.MatchBest}, g.match):
		return g, s.config.Locate(at.Key("match").Errorf("it must be all, any or best"))
	}
	described, err := s.tables.Schema(ctx, s.config.Indexes[name].Table)
	if err != nil {
		return g, err
	}
	if path := s.config.Resolve(declared.Queries); declared.Judgments == "" {
		g.queries, err = readGolden(ctx, path, described.IDKind)
	} else {
		g.queries, err = readJudged(path, s.config.Resolve(declared.Judgments), described.IDKind)
	}
	if err == nil && len(g.queries) == 0 {
		err = fmt.Errorf("%s has no query with a judged document", declared.Queries)
		if declared.Judgments != "" {
			err = fmt.Errorf("%w in %s", err, declared.Judgments)
		}
	}
	if err != nil {
		return g, s.config.Locate(at.Errorf("%w", err))
	}
	return g, nil
}

// judge also returns the comparison on the gate's own queries, or nil if it took samples.
func (s *Indexes) judge(ctx context.Context, g gate, storage index.Storage, current *pb.IndexManifest, next *index.Package) (
	v *Verdict, compared *relevance.Comparison, err error,
) {
	if len(g.queries) > 0 {
		before, err := index.OpenManifest(storage, current)
		if err != nil {
			return nil, nil, err
		}
		compared, err = relevance.Compare(ctx, [2]*index.Package{before, next}, g.queries, g.match)
		if err = errors.Join(err, before.Close()); err != nil {
			return nil, nil, err
		}
		if compared.Judged > 0 {
			return g.verdictOn(compared), compared, nil
		}
		s.report.Notice("No document that the gate's queries should find is in both versions, so queries are sampled instead. Check the file's ids.")
	}
	v = &Verdict{}
	if v.Samples, err = relevance.Sample(ctx, storage, current, next); err != nil {
		return nil, nil, err
	}
	var refusals []string
	for _, sample := range v.Samples {
		if sample.Retyped && sample.Fails() {
			refusals = append(refusals, fmt.Sprintf("%s is no longer a text field, so words such as %q are not found in it", sample.Field, sample.Queries[0].Text))
		} else if sample.Fails() {
			refusals = append(refusals, fmt.Sprintf("%d of %d queries taken from %s no longer find their document, such as %q",
				sample.Lost, sample.Asked, sample.Field, sample.Queries[0].Text))
		}
	}
	v.Refusal = strings.Join(refusals, "; ")
	return v, nil, nil
}

func (g gate) verdictOn(c *relevance.Comparison) *Verdict {
	const rounding = 1e-9
	v := &Verdict{Judged: c.Judged, Scores: c.Scores}
	if c.Scores[0]-c.Scores[1] > g.margin+rounding {
		v.Refusal = fmt.Sprintf("nDCG@10 on the gate's queries falls from %.3f to %.3f, which is more than the margin of %v, and most for %.100q",
			c.Scores[0], c.Scores[1], g.margin, c.Queries[0].Query)
	}
	return v
}

// passGate refuses a package that does worse than the current one. The verdict is nil if there is none that can be read.
func (s *Indexes) passGate(ctx context.Context, g gate, repository *indexer.Repository, next *index.Package, what string) (*Verdict, error) {
	_, current, err := repository.Current(ctx)
	if err != nil {
		return nil, ctx.Err() // Publishing decides what to make of that.
	}
	verdict, _, err := s.judge(ctx, g, repository.Storage(ctx), current, next)
	if _, damaged := errors.AsType[*shard.CorruptError](err); damaged {
		s.report.Notice("The gate is skipped, since the current version cannot be read: %v", err)
		return nil, next.Verify()
	}
	if err == nil && verdict.Refusal != "" {
		err = fmt.Errorf("%s does worse than the current version, so it was not published: %s. See both with `winnow index compare %s`, or pass --allow-worse",
			what, verdict.Refusal, current.Config.Name)
	}
	return verdict, err
}

// PublishSynonyms gives an index's current package the synonyms that its file has now, and reports whether that changed them.
// Unless allowWorse is set, it first scores them on the gate's own queries.
func (s *Indexes) PublishSynonyms(ctx context.Context, name, from string, allowWorse bool) (changed bool, err error) {
	if err := s.checkTable(name); err != nil {
		return false, err
	}
	rules, err := mapping.Synonyms(s.config, name)
	if err != nil {
		return false, err
	}
	repository, err := s.ownRepository(ctx, name, from)
	if err != nil {
		return false, err
	}
	_, current, err := repository.Current(ctx)
	if err != nil || current.Synonyms == rules {
		return false, adviseBuild(name, err)
	}
	if !allowWorse && s.config.Indexes[name].Gate != nil {
		if err := s.gateSynonyms(ctx, name, repository, indexer.WithSynonyms(current, rules)); err != nil {
			return false, err
		}
	}
	err = repository.PublishSynonyms(ctx, rules)
	return err == nil, err
}

func (s *Indexes) gateSynonyms(ctx context.Context, name string, repository *indexer.Repository, manifest *pb.IndexManifest) error {
	g, err := s.gateOf(ctx, name)
	if err != nil {
		return err
	}
	next, err := index.OpenManifest(repository.Storage(ctx), manifest)
	if err != nil {
		return err
	}
	_, err = s.passGate(ctx, g, repository, next, "the new file of synonyms")
	return errors.Join(err, next.Close())
}

// checkTuning reads the files that an index names beside its config.
func (s *Indexes) checkTuning(ctx context.Context, name string) error {
	_, synonymsErr := mapping.Synonyms(s.config, name)
	_, gateErr := s.gateOf(ctx, name)
	return errors.Join(synonymsErr, gateErr)
}
