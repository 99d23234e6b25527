package kafka_test

import (
	"context"
	"fmt"

	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source/kafka"
	"github.com/winnow-project/winnow/table/source/testtable"
)

// A feed's place moves only once its messages have been flushed.
func ExampleChanges() {
	stream, remove := testtable.Stream("int64 id = 1; string title = 2;", map[string][]string{"text": {"title"}}, nil)
	defer remove()
	ctx, videos := context.Background(), stream.Table
	put, _, _ := videos.UpsertJSON(nil, []byte(`{"id": 7, "title": "Heat"}`))
	testtable.Must(videos.Write(ctx, table.Batch{Mutations: []table.Mutation{put}}))

	feed := kafka.Changes(videos, "changes")
	for _, flushed := range []error{fmt.Errorf("the broker is down"), nil, nil} {
		fmt.Println(feed.Next(ctx, func(id string, value []byte) { fmt.Printf("%s %s ", id, value) }, func() error { return flushed }))
	}
	// Output:
	// 7 {"id":"7","cf_changed":["text"]} the broker is down
	// 7 {"id":"7","cf_changed":["text"]} <nil>
	// <nil>
}
