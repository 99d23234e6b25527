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
	part := flag.Int("part", 0, "print the rows themselves, of this part of a larger corpus, counted from 1")
	flag.Parse()

	c, err := corpus.CaseNamed(*name)
	if err == nil && *project != "" {
		err = c.WriteProject(*project)
	}
	if err == nil && *part > 0 {
		err = corpus.WritePart(os.Stdout, c.Language, (*part-1)**size, *size)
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
