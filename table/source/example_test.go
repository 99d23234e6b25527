package source_test

import (
	"context"
	"fmt"

	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/source/testtable"
)

// lines is a driver for JSON objects in memory. Its place is how many it has read.
type lines []string

func (lines) Kind() string { return "lines" }

func (l lines) Run(ctx context.Context, session *source.Session) error {
	converter := testtable.Must(session.Mapping(patch.GivenValues)).NewConverter()
	var read int
	_, err := session.Resume(&read)
	for ; read < len(l) && err == nil; read++ {
		chunk := source.Chunk{Place: read + 1}
		if p, bad := converter.JSON([]byte(l[read])); bad != nil {
			chunk.Reject(source.DeadLetter{Place: fmt.Sprint("line ", read+1), Cause: bad, Value: []byte(l[read])})
		} else {
			chunk.Add(table.Upsert(p))
		}
		err = session.Submit(ctx, &chunk)
	}
	return err
}

func (l lines) Measure(_ context.Context, _ *source.Stream, place []byte) (source.Lag, error) {
	var read int
	_, err := source.ReadPlace(place, &read)
	return source.Lag{Position: fmt.Sprint(read), Behind: int64(len(l) - read), Unit: "lines"}, err
}

func Example() {
	ctx, input := context.Background(), lines{`{"id": 1, "views": 5}`, `{"id": 2, "views": "many"}`}
	stream, remove := testtable.Stream("int64 id = 1; int32 views = 2;", nil, input)
	defer remove()
	fmt.Println(stream.Run(ctx, true), testtable.Rows(stream.Table))

	stream.Driver = append(input, `{"id": 1, "views": 6}`)
	status := testtable.Must(stream.Status(ctx))
	fmt.Println(status.Rows, "written,", status.Bad, "set aside,", *status.Behind, "behind")
	// Output:
	// <nil> {"id":"1","views":5}
	// 1 written, 1 set aside, 1 behind
}
