package profiling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winnow-project/winnow/profiling/runs"
)

// Commit adds up the partitions, applies the guards to every audience, and
// writes the manifest. It completes the job's draft, so load a job afresh to repeat it.
func (j *Job) Commit(ctx context.Context, parts []Part) error {
	if err := j.addParts(parts); err != nil {
		return err
	}
	for _, ref := range j.RealMembers {
		j.Draft.Sets[ref.Name].ListMember(ref.Member)
	}
	var problems []error
	for _, name := range j.Draft.Names(runs.Audience) {
		node, err := j.Draft.Expression(name)
		if err == nil {
			_, err = j.Draft.Guard(node)
		}
		problems = append(problems, blame(name, j.Draft.Sets[name], err))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	j.Draft.Finished = time.Now().UTC()
	return j.store.WriteManifest(ctx, j.Draft)
}

// Publish makes the run visible. Only the process that started the job calls it, so a job that is abandoned changes nothing.
func (j *Job) Publish(ctx context.Context) error { return j.store.Publish(ctx, j.Draft.ID, j.Base) }

func (j *Job) addParts(parts []Part) error {
	byPlace := func(a, b Part) int { return cmp.Or(cmp.Compare(a.Entity, b.Entity), a.Partition-b.Partition) }
	slices.SortFunc(parts, byPlace)
	parts = slices.CompactFunc(parts, func(a, b Part) bool { return byPlace(a, b) == 0 })
	expected := 0
	for entity, work := range j.Entities {
		expected += j.partitions(entity)
		for _, name := range work.Count {
			set := j.Draft.Sets[name]
			set.Tally, set.Members = runs.Tally{}, map[string]runs.Tally{}
		}
	}
	if len(parts) != expected {
		return fmt.Errorf("only %d of %d partitions have finished", len(parts), expected)
	}
	for _, part := range parts {
		entity := j.Draft.Entities[part.Entity]
		entity.Included = entity.Included.Plus(part.Included)
		if part.File != "" {
			entity.Packs[j.Draft.ID] = append(entity.Packs[j.Draft.ID], part.File)
		}
		if part.HasDictionary {
			entity.Dictionary[part.Partition] = part.File
		}
		j.addFragments(part.Fragments)
		for _, watched := range part.Watched {
			watched.record(j.Draft)
		}
		for name, tallies := range part.Tallies {
			set := j.Draft.Sets[name]
			for member, tally := range tallies {
				if member == runs.Whole {
					set.Tally = set.Plus(tally)
				} else {
					set.Members[member] = set.Members[member].Plus(tally)
				}
			}
		}
	}
	return nil
}

func (j *Job) addFragments(fragments []Fragment) {
	for _, fragment := range fragments {
		j.Draft.Queries += fragment.Queries
		for number, name := range j.Tasks[fragment.Task].sets() {
			set := j.Draft.Sets[name]
			set.Output = fragment.Output
			set.Dropped += fragment.Dropped[number]
		}
	}
}
