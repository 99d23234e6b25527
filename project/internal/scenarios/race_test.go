package scenarios_test

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// TestRacingWritersLoseNoUpdate has writers in two processes fight over a few rows, beside loads, builds,
// deltas and derived cells.
func TestRacingWritersLoseNoUpdate(t *testing.T) {
	const hotRows, counters, rounds = 3, 4, 60
	server := buildPosts(t)
	stop := server.serve()
	command := server.another()
	processes := []*testProject{server.testProject, command}

	var writers sync.WaitGroup
	for i := range counters {
		writers.Go(func() {
			for round := range rounds {
				if err := processes[i%2].addView(round % hotRows); err != nil {
					t.Error(err)
				}
			}
		})
	}
	// These write without a condition: likes shares its cell with views, and title with notes.
	for i, field := range []string{"likes", "title", "notes"} {
		value := func(round int) any {
			return []any{round, fmt.Sprint("周末 ", round), []any{fmt.Sprint("猫咪 ", round)}}[i]
		}
		for id := range hotRows {
			server.rows[id][field] = value(rounds - hotRows + id)
		}
		writers.Go(func() {
			for round := range rounds {
				row := command.json(object{"id": round % hotRows, field: value(round)})
				if _, err := processes[i%2].Tables.PutRow(t.Context(), command.table, row, nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for round := range 3 {
		var topics []object
		for _, row := range server.rows {
			row["topic"] = fmt.Sprint("round", round)
			topics = append(topics, object{"id": row["id"], "topic": row["topic"]})
		}
		command.load(table.LoadOptions{AsOf: time.Now()}, topics...)
		command.build(project.BuildOptions{})
	}
	writers.Wait()

	for id := range hotRows {
		server.rows[id]["views"] = id + counters*rounds/hotRows
	}
	server.eventually(func() string {
		return difference(server.testProject.documents(), server.settings.documents(server.rows), false)
	})
	stop()
	server.withColdBuild(server.settings, server.rows, func(current, cold *index.Package) { server.sameAnswers(current, cold, postRequests) })
}

// addView is a read, a change and a conditional write, repeated until it wins.
func (p *testProject) addView(id int) error {
	for {
		row, err := p.Tables.GetRow(p.Context(), p.table, strconv.Itoa(id))
		if err != nil {
			return err
		}
		views, err := cmp.Or(p.parsePost(row.Fields).Views, "0").Int64()
		if err != nil {
			return err
		}
		_, err = p.Tables.PutRow(p.Context(), p.table, p.json(object{"id": id, "views": views + 1}), &row.Version)
		if !errors.Is(err, project.ErrVersionConflict) {
			return err
		}
	}
}
