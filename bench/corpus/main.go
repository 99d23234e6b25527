// Command corpus prepares a corpus for work by hand, such as profiling, and prints the path of its rows.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/winnow-project/winnow/bench/internal/corpus"
)

func main() {
	log.SetFlags(0)
	name := flag.String("case", "english", "english, bigrams or dictionary")
	size := flag.Int("size", 20_000, "number of documents")
	project := flag.String("project", "", "also write the Winnow project into this `folder`")
	stream := flag.Bool("stream", false, "print the rows themselves, and keep no file of them")
	flag.Parse()

	c, err := corpus.CaseNamed(*name)
	if err == nil && *project != "" {
		err = c.WriteProject(*project)
	}
	if err == nil && *stream {
		err = corpus.Stream(os.Stdout, c.Language, *size)
	} else if err == nil {
		err = printPath(c.Language, *size)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func printPath(language corpus.Language, size int) error {
	documents, err := corpus.Open(language, size)
	if err == nil {
		fmt.Println(documents.JSONLines)
	}
	return err
}
