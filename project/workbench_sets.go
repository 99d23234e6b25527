package project

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

// trendDays is how many of the latest days' runs a trend covers.
const trendDays = 30

// SetQuery picks a page of tags and audiences.
type SetQuery struct {
	// Kind is KindTag, KindAudience, or empty for both.
	Kind string
	// Name leaves only the set that has it.
	Name string
	// Text must occur in the name, the description or the definition, in any letter case.
	Text string
	// Grouped leaves only grouped tags, and Valued only tags that returned p in the run.
	Grouped, Valued bool
	// Entity leaves only the sets of one entity, and those whose entity is not known yet.
	Entity string
	// BySize puts the largest first, instead of going by name.
	BySize        bool
	Offset, Limit int
}

// ListedSet is a tag or an audience as it is defined, with what the runs say about it.
type ListedSet struct {
	Reference
	Entity string `json:"entity"`
	// Definition is a tag's template or origin, or an audience's expression.
	Definition  string `json:"definition"`
	Description string `json:"description,omitempty"`
	// Sentence says in words whom a tag holds.
	Sentence string `json:"sentence,omitempty"`
	Group    bool   `json:"group"`
	// Count is nil if the run does not have the set.
	Count *uint64 `json:"count"`

	// Stale is set if the count is that of an earlier definition.
	Stale bool `json:"stale,omitempty"`
	// Absent says why the run does not have the set, if it was defined then.
	Absent *runs.Absence `json:"absent,omitempty"`
	Flags  []string      `json:"flags,omitempty"`
	Trend  []Size        `json:"trend"`

	searched string // The name, the description and the definition, in lower case.
}

// Size is a set's size on a day.
type Size struct {
	Day   string `json:"day"`
	Count uint64 `json:"count"`
}

// SetPage is part of a list of sets.
type SetPage struct {
	Total int         `json:"total"`
	Sets  []ListedSet `json:"sets"`
	// Newer lists the sources that have changed since the run. Only a list of one kind has it.
	Newer []string `json:"newer_data,omitempty"`
}

// Sets lists tags and audiences with their sizes in a run, which may be nil.
func (w *Workbench) Sets(ctx context.Context, p *Project, run *AudienceRun, query SetQuery) (*SetPage, error) {
	var computed map[string]*runs.Set
	if run != nil {
		computed = run.Sets
	}
	definitions, matches := p.Audiences.Definitions(), query.matches(p.Audiences.definedSets(), computed)
	page := &SetPage{Total: len(matches), Sets: []ListedSet{}}
	for _, set := range pageOf(matches, query.Offset, query.Limit) {
		listed := *set
		listed.Sentence = sentenceOf(definitions, set.Name)
		page.Sets = append(page.Sets, listed)
	}
	if run == nil {
		return page, nil
	}
	if query.Kind != "" {
		page.Newer = p.Audiences.NewerData(ctx, run)
	}
	for i := range page.Sets {
		set := &page.Sets[i]
		node := expr.Named(set.Name)
		answering, err := run.answering(ctx, node)
		if err == nil {
			_, _, err = answering.Lookup(node.Ref)
		}
		if absent, isAbsent := errors.AsType[*runs.AbsentError](err); isAbsent {
			set.Absent = &absent.Absence
		} else if err == nil {
			inRun := answering.Sets[set.Name]
			set.Entity, set.Count = cmp.Or(set.Entity, inRun.Entity), &inRun.Count
			set.Stale = !definedAsIn(definitions, answering, node)
			set.Flags, _ = answering.Guard(node) // A run lacks an audience whose guard fails.
		}
	}
	return page, w.addTrends(ctx, run.store, page.Sets)
}

func pageOf[T any](all []T, offset, limit int) []T {
	rest := all[min(max(offset, 0), len(all)):]
	return append([]T{}, rest[:min(max(limit, 0), len(rest))]...)
}

// definedSets lists the project's tags and audiences by name. Callers share the result.
func (a *Audiences) definedSets() []ListedSet {
	a.listSets.Do(func() {
		definitions, entities := a.Definitions(), map[string]string{}
		add := func(set ListedSet) {
			set.searched = strings.ToLower(set.Name + "\n" + set.Description + "\n" + set.Definition)
			a.setList = append(a.setList, set)
		}
		for name, tag := range a.config.Tags {
			entity, known := entities[tag.Entity]
			if !known {
				entity, _ = definitions.Entity(tag.Entity) // A run reports a wrong one.
				entities[tag.Entity] = entity
			}
			add(ListedSet{Reference: Reference{KindTag, name}, Entity: entity, Definition: cmp.Or(tag.Template, tag.Funnel, tag.Retention), Description: tag.Description, Group: tag.Group})
		}
		for name, expression := range a.config.Audiences {
			add(ListedSet{Reference: Reference{KindAudience, name}, Definition: expression})
		}
		slices.SortFunc(a.setList, func(x, y ListedSet) int { return strings.Compare(x.Name, y.Name) })
	})
	return a.setList
}

// matches takes the sets in order of name, and what a run has of them.
func (q SetQuery) matches(sets []ListedSet, computed map[string]*runs.Set) []*ListedSet {
	text := strings.ToLower(strings.TrimSpace(q.Text))
	// Names that start with the text come before other matches, so that typing a whole name puts it first.
	early, late := make([]*ListedSet, 0, len(sets)), []*ListedSet(nil)
	for i := range sets {
		switch set := &sets[i]; {
		case !q.admits(set, computed):
		case strings.HasPrefix(set.searched, text):
			early = append(early, set)
		case strings.Contains(set.searched, text):
			late = append(late, set)
		}
	}
	found := append(early, late...)
	if q.BySize {
		type sized struct {
			set   *ListedSet
			size  uint64
			place int
		}
		order := make([]sized, len(found))
		for i, set := range found {
			if order[i] = (sized{set: set, place: i}); computed[set.Name] != nil {
				order[i].size = computed[set.Name].Count
			}
		}
		slices.SortFunc(order, func(x, y sized) int { return cmp.Or(cmp.Compare(y.size, x.size), x.place-y.place) })
		for i := range order {
			found[i] = order[i].set
		}
	}
	return found
}

func (q *SetQuery) admits(set *ListedSet, computed map[string]*runs.Set) bool {
	if q.Kind != "" && q.Kind != set.Kind || q.Name != "" && q.Name != set.Name || q.Grouped && !set.Group {
		return false
	}
	if q.Entity == "" && !q.Valued {
		return true
	}
	inRun := cmp.Or(computed[set.Name], &runs.Set{})
	entity := cmp.Or(set.Entity, inRun.Entity)
	return (inRun.Output || !q.Valued) && (q.Entity == "" || entity == "" || entity == q.Entity)
}

func (w *Workbench) addTrends(ctx context.Context, store *runs.Store, sets []ListedSet) error {
	history, err := store.History(ctx)
	if err != nil {
		return err
	}
	onDay := map[string]runs.History{}
	for _, v := range history {
		onDay[v.Order] = append(onDay[v.Order], v)
	}
	days := slices.Sorted(maps.Keys(onDay))
	kept := map[any]bool{}
	for _, day := range days[max(0, len(days)-trendDays):] {
		for _, v := range onDay[day].Candidates(day) {
			sizes, err := w.sizesIn(ctx, store, v.ID)
			if err != nil {
				return err
			}
			kept[v.ID] = true
			for i := range sets {
				trend := sets[i].Trend
				if count, found := sizes[sets[i].Name]; found && (len(trend) == 0 || trend[len(trend)-1].Day != day) {
					sets[i].Trend = append(trend, Size{day, count})
				}
			}
		}
	}
	for id := range w.pastSizes.Range {
		if !kept[id] {
			w.pastSizes.Delete(id)
		}
	}
	return nil
}

func (w *Workbench) sizesIn(ctx context.Context, store *runs.Store, id string) (map[string]uint64, error) {
	if known, found := w.pastSizes.Load(id); found {
		return known.(map[string]uint64), nil
	}
	run, err := store.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]uint64, len(run.Sets))
	for name, set := range run.Sets {
		sizes[name] = set.Count
	}
	w.pastSizes.Store(id, sizes)
	return sizes, nil
}

// Member is one value of a grouped tag, with a count.
type Member struct {
	Value string `json:"value"`
	// Expression selects the ids that have the value.
	Expression string `json:"expression"`
	Count      uint64 `json:"count"`
	// Overall is the count among all ids.
	Overall uint64 `json:"overall"`
}

// MakeUp is how some ids divide among the members of a grouped tag, the largest first.
type MakeUp struct {
	// Size is how many ids there are, and GroupSize how many the grouped tag has.
	Size      uint64   `json:"size"`
	GroupSize uint64   `json:"group_size"`
	Total     int      `json:"total"`
	Members   []Member `json:"members"`
}

// MakeUp returns up to limit members whose value holds text.
func (s *Selection) MakeUp(ctx context.Context, group, text string, limit int) (*MakeUp, error) {
	members, err := s.Members(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := members.Breakdown(ctx, group)
	if err != nil {
		return nil, err
	}
	var matches []Member
	set := s.Run.Sets[group]
	for value, count := range counts {
		if strings.Contains(strings.ToLower(value), strings.ToLower(text)) {
			ref := expr.Ref{Name: group, Member: value, HasMember: true}
			matches = append(matches, Member{value, ref.String(), count, set.Members[value].Count})
		}
	}
	slices.SortFunc(matches, func(a, b Member) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Value, b.Value)) })
	return &MakeUp{members.Count(), set.Count, len(matches), pageOf(matches, 0, limit)}, nil
}
