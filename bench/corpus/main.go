// Command corpus prepares a corpus for work by hand, such as profiling, and prints the path of its rows.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/winnow-project/winnow/bench/internal/corpus"
)

func main() {
	log.SetFlags(0)
	name := flag.String("case", "english", "english, bigrams or dictionary")
	size := flag.Int("size", 20_000, "number of documents")
	project := flag.String("project", "", "also write the Winnow project into this `folder`")
	flag.Parse()

	c, err := corpus.CaseNamed(*name)
	if err != nil {
		log.Fatal(err)
	}
	documents, err := corpus.Open(c.Language, *size)
	if err == nil && *project != "" {
		err = c.WriteProject(*project)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(documents.JSONLines)
}
