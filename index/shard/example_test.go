package shard_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

func Example() {
	config := &pb.IndexConfig{Fields: []*pb.IndexField{{Name: "title", Type: pb.IndexField_TEXT, Analyzer: "english"}}}
	writer, err := shard.NewWriter(config, schema.IntIDs)
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	writer.Start(&file)
	for id, title := range []string{"Running dogs", "The dog"} {
		document := shard.Document{ID: schema.IntID(uint64(id)), Fields: []shard.Values{{Texts: [][]byte{[]byte(title)}}}}
		if err := writer.Add(&document); err != nil {
			log.Fatal(err)
		}
	}
	listed, err := writer.Finish()
	if err != nil {
		log.Fatal(err)
	}

	reader, err := shard.Open("example", bytes.NewReader(file.Bytes()), listed, config)
	if err != nil {
		log.Fatal(err)
	}
	for text, term := range reader.Field(0).Terms().From(nil) {
		fmt.Printf("%s: %d\n", text, term.Documents)
	}
	// Output:
	// dog: 2
	// run: 1
}
