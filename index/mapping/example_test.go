package mapping_test

import (
	"context"
	"fmt"
	"log"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

func Example() {
	table, err := schema.Compile(context.Background(), "testdata", "film", config.Table{Proto: "film.proto", Message: "Film", ID: "id"})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := mapping.Compile(&pb.IndexConfig{
		Table:  table.Spec,
		Fields: []*pb.IndexField{{Name: "hours", Type: pb.IndexField_FLOAT, From: "double(minutes) / 60.0"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	const minutesField = 2
	payload := protowire.AppendVarint(protowire.AppendTag(nil, minutesField, protowire.VarintType), 90)
	document, err := plan.NewMapper().Map(schema.IntID(1), []mapping.Cell{{Payload: payload, Present: true}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(document.Fields[0].Numbers[0].Float())
	// Output: 1.5
}
