package indexer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/project"
)

func TestTheListOfRejectedRowsKeepsTheLatest(t *testing.T) {
	c := newCatalogue(t, 1, "views: {type: int}", `views: {type: int, from: "100 / (views + 1)"}`)
	reject := func(from, count int) {
		var rows []string
		for id := range count {
			rows = append(rows, fmt.Sprintf(`{"id": %d, "title": "t", "views": -1}`, from+id))
		}
		c.put(rows...)
		c.update()
	}
	reject(10, indexer.MaxRejectedRows)
	c.equal("passed over", c.build().PassedOver, int64(indexer.MaxRejectedRows))
	reject(1, 1)
	listed := project.LeftOutRows(c.packageAt("").Manifest)
	c.equal("listed", []any{len(listed), listed[0].ID, listed[len(listed)-1].ID}, []any{indexer.MaxRejectedRows, "11", "1"})
	if _, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{}); err == nil || !strings.Contains(err.Error(), "--max-bad-rows") {
		t.Errorf("got %v", err)
	}
}
