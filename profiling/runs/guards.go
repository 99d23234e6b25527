package runs

import (
	"fmt"
	"slices"

	"github.com/winnow-project/winnow/profiling/expr"
)

// Expand lists every set that an expression depends on, through audiences too,
// once for each way in which it counts. expression returns an audience's, and nil for anything else.
func Expand(node *expr.Node, expression func(name string) (*expr.Node, error)) ([]expr.Use, error) {
	var uses []expr.Use
	seen := map[expr.Use]bool{}
	for queue := node.Uses(); len(queue) > 0; queue = queue[1:] {
		use := queue[0]
		if seen[use] {
			continue
		}
		seen[use], uses = true, append(uses, use)
		inner, err := expression(use.Name)
		if err != nil {
			return nil, err
		}
		if inner != nil {
			for _, nested := range inner.Uses() {
				queue = append(queue, expr.Use{Ref: nested.Ref, Excluded: nested.Excluded != use.Excluded})
			}
		}
	}
	return uses, nil
}

// Expression returns the expression of an audience, and nil for any other name.
func (m *Manifest) Expression(name string) (*expr.Node, error) {
	if set := m.Sets[name]; set != nil && set.Kind == Audience {
		return expr.Parse(set.Definition)
	}
	return nil, nil
}

// Guard looks for signs that missing data has made an expression match too
// many. The error is for those that are certain. Each flag is a doubt that
// should block a delivery until someone allows it.
func (m *Manifest) Guard(node *expr.Node) (flags []string, err error) {
	uses, err := Expand(node, m.Expression)
	if err != nil {
		return nil, err
	}
	for _, use := range uses {
		set, tally, err := m.Lookup(use.Ref)
		if err != nil {
			return nil, err
		}
		flag := ""
		if set.Kind == Audience {
			flag = changeFlag(use.Name, set)
		} else if use.Excluded {
			if flag, err = m.guardExclusion(use.Ref, set.Entity, tally); err != nil {
				return nil, err
			}
		}
		if flag != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return flags, nil
}

func changeFlag(name string, set *Set) string {
	if set.Baseline == nil {
		return ""
	}
	return SizeFlag(name, *set.Baseline, set.Count)
}

// SizeFlag returns the flag for something that has doubled or halved, and otherwise "".
func SizeFlag(name string, was, now uint64) string {
	switch {
	case was == now:
	case now >= was*2:
		return fmt.Sprintf("%s has at least doubled, from %d to %d", name, was, now)
	case now*2 <= was:
		return fmt.Sprintf("%s has at least halved, from %d to %d", name, was, now)
	}
	return ""
}

func (m *Manifest) guardExclusion(ref expr.Ref, entity string, tally Tally) (flag string, err error) {
	const fault = "the excluded tag %s would exclude nobody: none of its %d ids is in %s. " +
		"Are they spelled another way, as 17850 and 17850.0 are? A source's `clean` can make them alike"
	included := m.Entities[entity].Included
	switch {
	case tally.Count == 0:
		return fmt.Sprintf("the excluded tag %s is empty", ref), nil
	case tally.Outside < tally.Count:
		return "", nil
	case m.hasUniverse(entity):
		return "", fmt.Errorf(fault, ref, tally.Count, "the "+UniverseName(entity))
	case included.Count > 0 && (tally.Numbers > 0) != (included.Numbers > 0):
		return "", fmt.Errorf(fault, ref, tally.Count, "an included tag")
	}
	return fmt.Sprintf("the excluded tag %s shares no id with any included tag", ref), nil
}
