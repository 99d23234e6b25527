package embedding_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/winnow-project/winnow/indexer/embedding"
	"github.com/winnow-project/winnow/schema/config"
)

func ExampleClient_Query() {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"index": 0, "embedding": [0.6, 0.8]}]}`)
	}))
	defer endpoint.Close()

	client, err := embedding.New("small", config.Embedding{URL: endpoint.URL + "/v1", Model: "small"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Query(context.Background(), "red shoes"))
	// Output: [0.6 0.8] <nil>
}
