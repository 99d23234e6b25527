package embedding

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/winnow-project/winnow/indexer/embedding/embeddingtest"
	"github.com/winnow-project/winnow/schema/config"
)

func TestABatchThatIsTooMuchGoesInSmallerOnes(t *testing.T) {
	texts := slices.Repeat([]string{strings.Repeat("word ", 20)}, 32)
	for message, status := range map[string]int{
		`{"error": {"message": "Request too large for m on tokens per min (TPM): Limit 200, Requested 800."}}`: http.StatusTooManyRequests,
		"the token rate limit of this tier is exceeded":                                                        http.StatusTooManyRequests,
		"upstream timed out": http.StatusGatewayTimeout,
	} {
		client, server := newClient(t, config.Embedding{Attempts: 1})
		var failures atomic.Int32
		server.Intercept(func(w http.ResponseWriter, r *embeddingtest.Request) bool {
			if len(r.Input) > 8 {
				failures.Add(1)
				http.Error(w, message, status)
			}
			return len(r.Input) > 8
		})
		for range 3 {
			results, err := client.Documents(t.Context(), texts)
			if err != nil || slices.ContainsFunc(results, func(r Result) bool { return r.Vector == nil || r.Shortened }) {
				t.Fatalf("%s: not every text has its whole vector: %v", message, err)
			}
		}
		if failures.Load() != 2 { // of 32 texts and of 16
			t.Errorf("%s: %d requests failed", message, failures.Load())
		}
	}
}

func TestALimitOnTheRateCostsNoTextItsEnd(t *testing.T) {
	client, server := newClient(t, config.Embedding{Attempts: 1})
	server.Intercept(func(w http.ResponseWriter, r *embeddingtest.Request) bool {
		if len(r.Input[0]) > 100 {
			http.Error(w, "Rate limit reached: a maximum of 1000 tokens a minute", http.StatusTooManyRequests)
		}
		return len(r.Input[0]) > 100
	})
	if results, err := client.Documents(t.Context(), []string{strings.Repeat("a", 200), "b"}); err == nil {
		t.Errorf("got %+v, and not a delay", results)
	}
}
