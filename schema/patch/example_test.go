package patch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
)

func Example() {
	table, err := schema.Compile(context.Background(), "testdata", "video", config.Table{Proto: "video.proto", Message: "Video", ID: "aid"})
	if err != nil {
		log.Fatal(err)
	}
	mapping, err := patch.NewMapping(table, patch.Options{})
	if err != nil {
		log.Fatal(err)
	}
	converter := mapping.NewConverter()
	var stored []byte
	for _, text := range []string{
		`{"aid": 7, "title": "Cats", "desc": "Draft", "stat": {"view": "1.2万", "like": 3}}`,
		`{"aid": 7, "desc": null, "stat": {"like": 4}, "mood": "calm"}`,
	} {
		change, err := converter.JSON([]byte(text))
		if err != nil {
			log.Fatal(err)
		}
		if stored, err = mapping.Apply(nil, 0, stored, change.Families[0]); err != nil {
			log.Fatal(err)
		}
	}
	row, err := mapping.AppendJSON(nil, schema.IntID(7), stored, []int{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(row), converter.Unknown())
	// Output: {"aid":"7","title":"Cats","stat":{"view":12000,"like":4}} map[mood:1]
}
