package patch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
)

func TestViews(t *testing.T) {
	const stored = `{"id": 1, "title": "old", "i32": 5, "owner": {"name": "old", "mid": 77}, "tag_list": ["old"]}`
	for name, c := range map[string]struct {
		view         patch.View
		record       string
		has, hasLost []string
	}{
		"renamed columns, one over a column of the field's own name": {
			patch.View{Columns: map[string]string{"Video ID": "id", "uploader": "owner.name", "title": ""}},
			`{"id": "surrogate", "video_id": 1, "uploader": "new", "title": "new"}`,
			[]string{`"name":"new"`, `"title":"old"`, `"mid":77`}, nil,
		},
		"other families are not even read": {
			patch.View{Families: []string{"b"}}, `{"id": 1, "i32": "not a number", "tag_list": ["new"]}`, []string{`"i32":5`, `["new"]`}, nil,
		},
		"given fields are replaced": {
			patch.View{Extent: patch.GivenFields}, `{"id": 1, "owner": {"name": "new"}}`, []string{`"name":"new"`, `["old"]`}, []string{`"mid":77`},
		},
		"a whole row clears its own families only": {
			patch.View{Extent: patch.WholeRow, Families: []string{"b"}}, `{"id": 1}`, []string{`"title":"old"`}, []string{`["old"]`, `"mid":77`},
		},
		"zone": {patch.View{Location: time.UTC}, `{"id": 1, "time": "2024-01-02 03:00:00"}`, []string{"2024-01-02T03:00:00Z"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			row := newRow(t, nil)
			seen, err := row.mapping.For(c.view)
			must(t, err)
			var message []byte
			for _, step := range []struct {
				mapping *patch.Mapping
				record  string
			}{{row.mapping, stored}, {seen, c.record}} {
				p, err := step.mapping.NewConverter().JSON([]byte(step.record))
				must(t, err)
				message = nil
				for i, family := range p.Families {
					if family != nil {
						row.payloads[i], err = row.mapping.Apply(nil, i, row.payloads[i], family)
						must(t, err)
					}
					message = append(message, row.payloads[i]...)
				}
			}
			text, err := row.mapping.AppendJSON(nil, schema.IntID(1), message, []int{0, 1})
			must(t, err)
			for i, part := range append(c.has, c.hasLost...) {
				if strings.Contains(string(text), part) != (i < len(c.has)) {
					t.Errorf("wrong about %s: %s", part, text)
				}
			}
		})
	}
}
