package profiling

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/profiling/internal/days"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/merge"
	"github.com/winnow-project/winnow/profiling/internal/sqltext"
	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/profiling/runs"
)

const tagShelf = "tags"

var errVolatile = errors.New("it uses the clock or chance")

// keptTable is a table of kept days, and the entity whose ids it has.
type keptTable struct {
	*days.Plan
	Entity string
	Moves  *moves `json:",omitempty"`
}

// keptBatch is up to 64 recipes of one template that kept days may answer.
type keptBatch struct {
	recipes []*recipe
	form    *merge.Form
	origin  days.Origin
	rule    *merge.Rule
}

// keeper plans the use of kept days.
type keeper struct {
	*planner
	*origins
	shelf   *days.Shelf
	options days.Options
	// shared holds the FROM clauses that reused sets have, too. Their tables have more to serve than this run shows.
	shared map[string]bool
	others []*recipe // that run as SQL
}

// addKeptTasks plans the pending recipes that kept days can answer, and returns the others.
func (p *planner) addKeptTasks(ctx context.Context, pending, reused []*recipe) ([]*recipe, error) {
	if p.Unmerged {
		return pending, nil
	}
	if len(p.Tags) > 0 {
		p.visit = p.job.folder.URL()
	}
	pending, err := p.addKeptParts(ctx, pending)
	if err != nil {
		return nil, err
	}
	k := &keeper{planner: p, origins: newOrigins(p.job.Timezone, p.job.Sources), shared: map[string]bool{}}
	if err := k.openShelf(ctx, reused); err != nil {
		return nil, err
	}
	batches, err := k.compile(ctx, k.batches(pending))
	if err != nil {
		return nil, err
	}
	for _, batches := range grouped(batches, func(b *keptBatch) string { return digest(b.origin, b.recipes[0].entity) }) {
		k.addTable(batches)
	}
	if p.visit == "" {
		p.job.Unused = append(p.job.Unused, k.shelf.Unused()...)
	}
	return k.others, nil
}

func (k *keeper) openShelf(ctx context.Context, reused []*recipe) error {
	folder, err := blob.Open(ctx, cmp.Or(k.visit, k.job.folder.URL()))
	if err != nil {
		return err
	}
	if k.shelf, err = days.OpenShelf(ctx, folder, tagShelf); err != nil {
		return err
	}
	if k.Force {
		k.shelf.Forget()
	}
	for _, recipes := range grouped(reused, k.familyOf) {
		if form, err := k.formOf(recipes[0]); err == nil {
			k.shared[form.From] = true
			k.shelf.Spare(func(origin days.Origin) bool { return origin.From == form.From })
		}
	}
	return nil
}

func (k *keeper) formOf(r *recipe) (*merge.Form, error) {
	switch {
	case r.part != nil:
		return nil, errors.New("it is part of a funnel or a retention table")
	case r.group:
		return nil, errors.New("it makes a grouped tag")
	case r.volatile:
		return nil, errVolatile
	}
	return merge.ParseForm(r.queries[0])
}

// reading returns the manifest's account of a recipe's template.
func (p *planner) reading(r *recipe) *runs.Reading {
	name := p.templateName(r)
	if p.job.Manifest.Readings[name] == nil {
		p.job.Manifest.Readings[name] = &runs.Reading{}
	}
	return p.job.Manifest.Readings[name]
}

func (p *planner) templateName(r *recipe) string {
	switch tag := p.Project.Tags[r.name]; {
	case tag.Funnel != "":
		return "funnel " + tag.Funnel
	case tag.Retention != "":
		return "retention " + tag.Retention
	default:
		return cmp.Or(tag.Template, r.name)
	}
}

func (k *keeper) refuse(recipes []*recipe, reason error) {
	k.others = append(k.others, recipes...)
	if recipes[0].part == nil {
		k.reading(recipes[0]).Whole = reason.Error()
	}
}

// batches divides the recipes whose form and sources suit kept days.
func (k *keeper) batches(pending []*recipe) (batches []*keptBatch) {
	for _, recipes := range grouped(pending, k.familyOf) {
		form, err := k.formOf(recipes[0])
		var origin days.Origin
		if err == nil {
			err = k.keepsRawIDs(form, recipes[0].entity)
		}
		if err == nil {
			origin, err = k.originOf(form, k.job.partitions(recipes[0].entity))
		}
		if err != nil {
			k.refuse(recipes, err)
			continue
		}
		for some := range slices.Chunk(recipes, ids.MaskBits) {
			batches = append(batches, &keptBatch{recipes: some, form: form, origin: origin})
		}
	}
	return batches
}

// compile returns the batches that have a rule.
func (k *keeper) compile(ctx context.Context, batches []*keptBatch) (compiled []*keptBatch, err error) {
	if len(batches) == 0 {
		return nil, nil
	}
	session, err := k.outline(ctx, k.job.Limits)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	atOnce := cmp.Or(k.Cores, runtime.GOMAXPROCS(0))
	k.options = days.Options{Day: k.Day, Cores: atOnce, Workers: k.Splits}
	if k.options.Allowance, err = days.Allow(ctx, session.Session, k.job.Limits, atOnce); err != nil {
		return nil, err
	}
	refusals, err := inParallel(ctx, len(batches), func(ctx context.Context, i int) (refusal, err error) {
		b := batches[i]
		b.rule, refusal = b.form.Compile(ctx, session.Session, boundOf(b.recipes), k.follower(b.recipes))
		return refusal, ctx.Err()
	})
	for i, b := range batches {
		switch {
		case refusals[i] != nil:
			k.refuse(b.recipes, refusals[i])
		case b.rule.Returns != nil && b.recipes[0].kind == runs.Universe:
			k.refuse(b.recipes, errors.New("it returns p"))
		default:
			b.origin.ID, compiled = b.rule.ID, append(compiled, b)
		}
	}
	return compiled, err
}

// follower returns a test of whether a stretch of some recipes' template follows the run's day.
func (k *keeper) follower(recipes []*recipe) func(sqltext.Span) bool {
	moving := map[string]bool{}
	for _, r := range recipes {
		for _, name := range movingParams(r.queries[0].Template, k.Project.Tags[r.name].Params) {
			moving[name] = true
		}
	}
	return func(tokens sqltext.Span) bool {
		return slices.ContainsFunc(tokens, func(token sqltext.Token) bool {
			return template.HasPlaceholder(token) && slices.ContainsFunc(placeholdersIn(token), func(name string) bool { return moving[name] })
		})
	}
}

// addTable plans one table for batches of the same origin, and a task for each of its chores and batches.
func (k *keeper) addTable(batches []*keptBatch) {
	table, options := &days.Table{Origin: batches[0].origin}, k.options
	for _, b := range batches {
		table.Need(b.rule.Filter, b.rule.Columns()...)
	}
	visits := k.visit != "" || k.shared[table.From]
	if visits {
		options.Folder, options.Dir = k.job.folder.URL(), k.job.workFile("")
	}
	plan := k.shelf.Plan(table, k.parts[table.Source], options)
	if visits && k.Backfill && plan.Missing > 0 { // The backfill's later days will need the same rows.
		plan = k.shelf.Plan(table, k.parts[table.Source], k.options)
	} else if visits && 2*plan.Missing > plan.Parts { // Rows that are kept for one run only are no quicker than SQL.
		for _, b := range batches {
			k.refuse(b.recipes, errors.New("what it needs is not kept yet"))
		}
		return
	}
	kept := keptTable{Plan: plan, Entity: batches[0].recipes[0].entity}
	kept.planMoves(&k.job.People, k.job.workFile(""), options.Allowance)
	number := k.addChores(kept)
	k.job.Memory = options.Memory
	for _, b := range batches {
		tags := boundOf(b.recipes)
		batch := merge.Batch{Tags: tags}
		if merged := merge.Plan(tags); len(merged) == 1 {
			batch = merged[0]
		}
		k.addTask(1, newBatch(batch))
		k.job.Tasks[len(k.job.Tasks)-1].Kept = &keptWork{Table: number, Rule: b.rule, Template: k.templateName(b.recipes[0])}
		reading := k.reading(b.recipes[0])
		reading.Source, reading.Parts, reading.Read = table.Source, plan.Parts, plan.Missing
	}
}

// addChores adds a table to the job, and a task for each of its chores. It returns the table's number.
func (p *planner) addChores(table keptTable) int {
	number := len(p.job.Tables)
	p.job.Tables = append(p.job.Tables, table)
	for chore := range table.Chores {
		p.job.Tasks = append(p.job.Tasks, sqlTask{Kept: &keptWork{Table: number, Chore: chore}})
	}
	return number
}
