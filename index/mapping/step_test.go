package mapping_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/schema"
)

var testSteps = errors.Join(
	mapping.RegisterStep(mapping.Step{Name: "split", Version: "1", Reads: []string{"day"}, Apply: func(row mapping.Row) (bool, error) {
		day, parts := row.Get("day").String(), row.New("tags")
		switch day {
		case "fail":
			return false, errors.New("no such day")
		case "peek":
			row.Get("title")
		}
		for part := range strings.SplitSeq(day, "-") {
			parts.List().Append(protoreflect.ValueOfString(part))
		}
		row.Set("tags", parts)
		row.Set("title", protoreflect.Value{})
		return row.Has("day"), nil
	}}),
	mapping.RegisterStep(mapping.Step{Name: "count", Version: "1", Reads: []string{"tags"}, Apply: func(row mapping.Row) (bool, error) {
		row.Set("small", protoreflect.ValueOfInt32(int32(row.Get("tags").List().Len())))
		return row.ID != "13", nil
	}}),
)

func TestStepsFilterAndEnrichInOrder(t *testing.T) {
	if testSteps != nil {
		t.Fatal(testSteps)
	}
	plan := mustCompile(t, "    steps: [split, count]\n    where: small < 4\n"+
		"    fields: {tags: {type: keyword}, title: {type: keyword}, twice: {type: int, from: 2 * small}, id: {type: int}}")
	mapper := plan.NewMapper()
	for _, c := range []struct {
		id        uint64
		row, want string
	}{
		{1, `{"title": "x", "tags": ["old"], "day": "2024-05"}`, "[2024 05] [] [4] [1]"},
		{2, `{"title": "x"}`, mapping.ErrFiltered.Error()},
		{13, `{"day": "2024"}`, mapping.ErrFiltered.Error()},
		{3, `{"day": "1-2-3-4"}`, mapping.ErrFiltered.Error()},
		{4, `{"day": "fail"}`, "row 4, step split: no such day"},
		{5, `{"day": "peek"}`, "row 5, step split: panic: it reads title, which its Reads do not name"},
	} {
		_, cells := cellsOf(t, plan, c.row)
		var got []string
		if document, err := mapper.Map(schema.IntID(c.id), cells); err != nil {
			got = append(got, err.Error())
		} else {
			for i, field := range plan.Config.Fields {
				got = append(got, show(field, document.Fields[i]))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %q, want %s", c.row, got, c.want)
		}
	}
}

func TestAPlanDependsOnItsStepsFieldsAndVersions(t *testing.T) {
	plan := mustCompile(t, "    steps: [split]\n    fields: {tags: {type: keyword}}")
	if families := plan.FamilyNames(); !slices.Contains(families, "rest") {
		t.Errorf("the plan reads %v, and its step reads a field of rest", families)
	}
	older := proto.CloneOf(plan.Config)
	older.Steps[0].Version = "0"
	outgrown, err := mapping.Compile(older)
	if err != nil {
		t.Fatal(err)
	}
	_, cells := cellsOf(t, outgrown, `{"day": "2024"}`)
	_, mapErr := outgrown.NewMapper().Map(schema.IntID(1), cells)
	for _, err := range []error{outgrown.CheckReads(plan.Table), mapErr} {
		if !errors.Is(err, mapping.ErrMissingStep) || !strings.Contains(err.Error(), "version 0 of step split") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := compile(t, "    steps: [splat]\n    fields: {tags: {type: keyword}}"); err == nil || !strings.Contains(err.Error(), "split") {
		t.Errorf("a misspelled step gave %v", err)
	}
}
