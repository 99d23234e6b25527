package mapping_test

import (
	"fmt"
	"log"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

func Example() {
	// A package's manifest has the config of its index, and in that the schema of its table. This one is made by hand.
	var files descriptorpb.FileDescriptorSet
	err := prototext.Unmarshal([]byte(`file {name: "film.proto" message_type {
		name: "Film"
		field {name: "id" number: 1 type: TYPE_INT64}
		field {name: "minutes" number: 2 type: TYPE_INT32}
	}}`), &files)
	if err != nil {
		log.Fatal(err)
	}
	table := &pb.Table{Message: "Film", IdField: 1, Families: []*pb.Family{{Name: schema.DefaultFamily, Fields: []int32{2}}}}
	if table.Descriptors, err = proto.Marshal(&files); err != nil {
		log.Fatal(err)
	}

	plan, err := mapping.Compile(&pb.IndexConfig{
		Table:  table,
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
