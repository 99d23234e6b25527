package embedding

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/winnow-project/winnow/indexer/embedding/embeddingtest"
	"github.com/winnow-project/winnow/schema/config"
)

func newClient(t *testing.T, model config.Embedding) (*Client, *embeddingtest.Server) {
	server := embeddingtest.Start(t)
	model.URL, model.Model = server.URL+model.URL, "m"
	client, err := New("e", model)
	if err != nil {
		t.Fatal(err)
	}
	return client, server
}

func TestTextsAreCutPrefixedAndMatchedToTheirVectors(t *testing.T) {
	for _, suffix := range []string{"", "/", "/embeddings"} {
		client, _ := newClient(t, config.Embedding{URL: suffix, DocumentPrefix: "d: ", QueryPrefix: "q: ", MaxCharacters: 3, Dimensions: 4})
		results, err := client.Documents(t.Context(), []string{"城市图书馆", "ab"})
		if err != nil {
			t.Fatal(err)
		}
		query, err := client.Query(t.Context(), "x")
		if err != nil {
			t.Fatal(err)
		}
		for text, got := range map[string][]float32{"d: 城市图": results[0].Vector, "d: ab": results[1].Vector, "q: x": query} {
			if !slices.Equal(got, embeddingtest.Vector("m", text, 4)) {
				t.Errorf("%v is not the vector of %q", got, text)
			}
		}
	}
}

func TestPassingFailuresAreRetriedAfterTheTimeThatTheServerAsks(t *testing.T) {
	client, server := newClient(t, config.Embedding{})
	var requests atomic.Int32
	server.Intercept(func(w http.ResponseWriter, _ *embeddingtest.Request) bool {
		switch requests.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			panic(http.ErrAbortHandler)
		default:
			return false
		}
		return true
	})
	started := time.Now()
	if _, err := client.Documents(t.Context(), []string{"a"}); err != nil || requests.Load() != 3 || time.Since(started) < time.Second {
		t.Errorf("got %v after %d requests and %v", err, requests.Load(), time.Since(started))
	}
}

func TestATextPastTheModelsLimitIsShortened(t *testing.T) {
	for status, message := range map[int]string{
		http.StatusBadRequest:            `{"error": {"message": "This model's maximum context length is 8192 tokens"}}`,
		http.StatusInternalServerError:   `{"error": {"message": "input is too large to process"}}`,
		http.StatusRequestEntityTooLarge: "",
	} {
		client, server := newClient(t, config.Embedding{})
		server.Intercept(func(w http.ResponseWriter, r *embeddingtest.Request) bool {
			long := slices.ContainsFunc(r.Input, func(text string) bool { return len(text) > 100 })
			if long {
				http.Error(w, message, status)
			}
			return long
		})
		results, err := client.Documents(t.Context(), []string{"a", strings.Repeat("b", 180), "c"})
		if err != nil {
			t.Fatal(err)
		}
		if sent := server.Embedded(); !slices.Equal(sent, []string{"a", strings.Repeat("b", 80), "c"}) || results[0].Shortened || !results[1].Shortened {
			t.Errorf("status %d: embedded %q, with results %+v", status, sent, results)
		}
	}
}

func TestARequestEndsAtItsTimeout(t *testing.T) {
	client, server := newClient(t, config.Embedding{Timeout: 20 * time.Millisecond, Attempts: 1})
	server.Intercept(func(http.ResponseWriter, *embeddingtest.Request) bool {
		<-t.Context().Done()
		return true
	})
	_, err := client.Documents(t.Context(), []string{"a"})
	if _, delayed := errors.AsType[*Error](err); !delayed {
		t.Errorf("got %v, want the endpoint's failure", err)
	}
}

func TestLastingFailuresNameTheirCauseAndBlameNoText(t *testing.T) {
	t.Setenv("KEY", "sk-secret")
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, "Incorrect key sk-s****et", "check the key"},
		{400, `{"error": {"message": "no such model"}}`, `400 Bad Request: "no such model"`},
		{307, "", "307"},
		{200, "<html>", "check the url"},
		{200, `{"data": []}`, "0 vectors for 2 texts"},
		{200, `{"data": [{"index": 0, "embedding": [1]}, {"index": 0, "embedding": [1]}]}`, "repeated"},
		{200, `{"data": [{"embedding": [1, null]}, {"embedding": [1, 2]}]}`, "not a list of embeddings"},
		{200, `{"data": [{"embedding": [1e99]}, {"embedding": [1]}]}`, "not a list of embeddings"},
		{200, `{"data": [{"embedding": []}, {"embedding": []}]}`, "0 dimensions"},
		{200, `{"data": [{"embedding": [1` + strings.Repeat(",1", config.MaxDimensions) + `]}, {"embedding": [1]}]}`, "16385 dimensions"},
		{200, `{"data": [{"embedding": [1]}, {"embedding": [1]}]}`, "1 dimensions where 2 were asked for"},
	} {
		client, server := newClient(t, config.Embedding{KeyEnv: "KEY", Dimensions: 2})
		var requests atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *embeddingtest.Request) bool {
			requests.Add(1)
			w.Header().Set("Location", server.URL+"/embeddings")
			w.WriteHeader(c.status)
			_, _ = fmt.Fprint(w, c.body)
			return true
		})
		_, err := client.Documents(t.Context(), []string{"a", "b"})
		if _, blamed := errors.AsType[*Error](err); !blamed || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sk-") || requests.Load() > 2 {
			t.Errorf("%d %s: got %v after %d requests", c.status, c.body, err, requests.Load())
		}
	}
}

func TestNothingIsSentWithoutTheKey(t *testing.T) {
	t.Setenv("KEY", "")
	client, server := newClient(t, config.Embedding{KeyEnv: "KEY"})
	if _, err := client.Query(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "is not set") || len(server.Embedded()) > 0 {
		t.Errorf("got %v", err)
	}
}

func FuzzParseAnswer(f *testing.F) {
	f.Add([]byte(`{"data": [{"index": 1, "embedding": [1, -2e-3]}, {"index": 0, "embedding": [0.5, 1]}]}`))
	f.Fuzz(func(t *testing.T, answer []byte) {
		vectors, _ := parseAnswer(answer, 2)
		for _, vector := range vectors {
			if len(vector) == 0 || slices.ContainsFunc(vector, func(value float32) bool { return value-value != 0 }) {
				t.Errorf("accepted %v", vector)
			}
		}
	})
}
