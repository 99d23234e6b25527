// Package embeddingtest is a stand-in for an OpenAI-compatible embeddings endpoint, on loopback.
package embeddingtest

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Dimensions is the length of the vectors unless a request asks for another.
const Dimensions = 16

// Request is what a client sent.
type Request struct {
	Model      string   `json:"model"`
	Input      []string `json:"input"`
	Dimensions int      `json:"dimensions"`

	Authorization string `json:"-"`
}

// Server answers with Vector.
type Server struct {
	// URL is the API's base.
	URL string

	mutex     sync.Mutex
	intercept func(http.ResponseWriter, *Request) (answered bool)
	embedded  []string
}

// Start starts a server that lasts as long as the test.
func Start(t testing.TB) *Server {
	s := &Server{}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/embeddings", s.answer)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// Intercept shows each request to a function, which may change it or answer it. Nil ends that.
func (s *Server) Intercept(intercept func(http.ResponseWriter, *Request) (answered bool)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.intercept = intercept
}

// Down is an interception that answers 503.
func Down(w http.ResponseWriter, _ *Request) bool {
	http.Error(w, "loading the model", http.StatusServiceUnavailable)
	return true
}

// Embedded returns, sorted, the texts that got vectors since it was last called.
func (s *Server) Embedded() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	texts := s.embedded
	s.embedded = nil
	slices.Sort(texts)
	return texts
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	request := Request{Authorization: r.Header.Get("Authorization")}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Input) == 0 || slices.Contains(request.Input, "") {
		http.Error(w, "malformed input", http.StatusBadRequest)
		return
	}
	s.mutex.Lock()
	intercept := s.intercept
	s.mutex.Unlock()
	if intercept != nil && intercept(w, &request) {
		return
	}
	var data []map[string]any
	for i, text := range slices.Backward(request.Input) { // The API promises no order.
		data = append(data, map[string]any{"index": i, "embedding": Vector(request.Model, text, cmp.Or(request.Dimensions, Dimensions))})
	}
	s.mutex.Lock()
	s.embedded = append(s.embedded, request.Input...)
	s.mutex.Unlock()
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data}) // The client may have left.
}

// Vector sums a pattern for each character, so that texts with the same characters are near each other.
func Vector(model, text string, dimensions int) []float32 {
	vector := make([]float32, dimensions)
	for _, character := range text {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(string(character) + model + "spread"))
		for i, bits := 0, hash.Sum64(); i < dimensions; i++ {
			vector[i] += float32(bits>>(i*3%60)&7) - 3.5
		}
	}
	return vector
}
