package scenarios_test

import (
	"os"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// TestARealModelFindsTextsByMeaning needs a server with an English model of up to 512 tokens, such as all-MiniLM-L6-v2
// under llama-server, which ignores the model's name. No query shares a word with its answer.
func TestARealModelFindsTextsByMeaning(t *testing.T) {
	url := os.Getenv("WINNOW_TEST_EMBEDDINGS_URL")
	if url == "" {
		t.Skip("WINNOW_TEST_EMBEDDINGS_URL is not set")
	}
	p := openPosts(t, settings{url: url})
	p.load(table.LoadOptions{},
		object{"id": 1, "title": "A kitten sleeps on the sofa"},
		object{"id": 2, "title": "Shares fell after the bank raised rates"},
		object{"id": 3, "title": "How to bake sourdough bread"},
		object{"id": 4, "title": strings.Repeat("Rockets carry crews to orbit. ", 200)})
	if vectors := p.build(project.BuildOptions{}).Derived[0]; vectors.Computed != 4 || vectors.Shortened != 1 {
		t.Fatalf("got %+v; want four vectors, one of a shortened text", vectors)
	}
	p.put(object{"id": 5, "title": "The striker scored twice in the final"})
	p.update()
	for query, want := range map[string]string{"cat napping": "1", "stock market": "2", "cooking recipe": "3", "space travel": "4", "football match": "5"} {
		if got := p.search(index.Request{Near: &index.Near{Text: query}}); len(got) != 5 || got[0] != want {
			t.Errorf("%q finds %v; want %s first", query, got, want)
		}
	}
}
