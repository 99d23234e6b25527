package profiling

import (
	"context"
	"slices"

	"github.com/winnow-project/winnow/profiling/merge"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/source"
	"github.com/winnow-project/winnow/profiling/template"
)

// addTasks plans the checks of the sources' dates and the queries of the pending recipes.
func (p *planner) addTasks(ctx context.Context, pending []*recipe) error {
	draft := p.job.Draft
	var needed []string
	for _, name := range sortedKeys(draft.Sources) {
		if p.Project.Sources[name].Date != "" && !p.knownFresh(name) {
			p.job.Tasks, needed = append(p.job.Tasks, Task{FreshSource: name}), append(needed, name)
		}
	}
	type family struct {
		template *template.Template
		entity   string
	}
	var families []family
	tags := map[family][]*template.Bound{}
	for _, r := range pending {
		needed = append(needed, r.sources...)
		if r.origin != "" || r.group || r.volatile || p.Unmerged {
			p.addTask(Task{Sets: []string{r.name}, Origin: r.origin, Spec: r.Spec}, r.Queries, r.origin == "" && !r.volatile)
			continue
		}
		f := family{r.Queries[0].Template, r.entity}
		if tags[f] == nil {
			families = append(families, f)
		}
		tags[f] = append(tags[f], r.Queries[0])
	}
	for _, f := range families {
		for _, batch := range merge.Plan(tags[f]) {
			task := Task{Scan: batch.Scan}
			for _, tag := range batch.Tags {
				task.Sets = append(task.Sets, tag.Tag)
			}
			p.addTask(task, batch.Tags, true)
		}
	}
	for _, name := range needed {
		if p.job.Sources[name] == nil {
			resolved, err := source.Resolve(ctx, p.Project, name, p.files[name], p.Report)
			if err != nil {
				return err
			}
			p.job.Sources[name] = resolved
		}
	}
	return nil
}

// knownFresh reports whether the base run found the same files to reach this day or a later one.
func (p *planner) knownFresh(name string) bool {
	draft := p.job.Draft
	return p.base != nil && p.base.Day >= draft.Day && p.base.Sources[name] != nil && p.base.Sources[name].Key == draft.Sources[name].Key
}

func (p *planner) addTask(task Task, queries []*template.Bound, repeatable bool) {
	sets := p.job.Draft.Sets
	valueSection := p.work(sets[task.Sets[0]].Entity).newSection()
	for bit, name := range task.Sets {
		sets[name].ValueSection, sets[name].Bit = valueSection, bit
	}
	for _, query := range queries {
		task.Queries = append(task.Queries, Query{query.Template.File, query.SQL})
	}
	task.Splits = 1
	if repeatable && queries[0].Template.PerEntity {
		task.Splits = max(p.Splits, 1)
	}
	for task.Split = range task.Splits {
		p.job.Tasks = append(p.job.Tasks, task)
	}
}

// addIdleWork gives a run that reuses everything an empty task and empty shares, as a stage with no input never starts.
func (p *planner) addIdleWork(entity string) {
	if len(p.job.Tasks) == 0 {
		p.job.Tasks = []Task{{}}
	}
	if len(p.job.Entities) == 0 {
		p.work(entity)
	}
}

// planExclusions has the tags that audiences only exclude compared with those
// that they include, where there is no universe to compare them with.
func (p *planner) planExclusions(audiences []*audience) {
	sets, included := p.job.Draft.Sets, map[string]bool{}
	for _, a := range audiences {
		for _, use := range a.node.Uses() {
			if !p.hasUniverse(a.entity) && sets[use.Name].Kind == runs.Tag {
				included[use.Name] = included[use.Name] || !use.Excluded
			}
		}
	}
	names := sortedKeys(included)
	for _, name := range names {
		if !included[name] {
			work := p.work(sets[name].Entity)
			work.Excluded = append(work.Excluded, name)
			if !slices.Contains(work.Count, name) {
				work.Count = append(work.Count, name)
			}
		}
	}
	for _, name := range names {
		if work := p.job.Entities[sets[name].Entity]; included[name] && work != nil && len(work.Excluded) > 0 {
			work.Included = append(work.Included, name)
		}
	}
}
