// Package embedding turns texts into vectors through an OpenAI-compatible /v1/embeddings endpoint.
package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/internal/config"
)

const (
	defaultBatch       = 32
	defaultConcurrency = 2
	defaultAttempts    = 5
	defaultTimeout     = 2 * time.Minute

	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute

	// Somebody is waiting for a query.
	queryAttempts = 2
	queryTimeout  = 10 * time.Second

	// A text that is too long for the model is cut, but not to fewer characters than this.
	minCharacters = 32
	// probeText tells an endpoint that refuses some texts from one that refuses all.
	probeText = "test"
)

// Client is one model at one endpoint. It is safe for concurrent use.
type Client struct {
	// Model has its defaults filled in.
	Model config.Embedding

	name string
	url  *url.URL
	http *http.Client
}

// New returns a client for the project's embedding of that name. It makes no request.
func New(name string, model config.Embedding) (*Client, error) {
	model.Batch, model.Concurrency = cmp.Or(model.Batch, defaultBatch), cmp.Or(model.Concurrency, defaultConcurrency)
	model.Attempts, model.Timeout = cmp.Or(model.Attempts, defaultAttempts), cmp.Or(model.Timeout, defaultTimeout)
	model.MaxCharacters = mapping.EmbeddingOf(model).MaxCharacters
	endpoint, err := url.Parse(model.URL)
	if err != nil {
		return nil, fmt.Errorf("embedding %s has no valid url", name)
	}
	endpoint.Path = strings.TrimSuffix(strings.TrimSuffix(endpoint.Path, "/"), "/embeddings") + "/embeddings"
	// A redirect would send texts and key to a place that the project does not name.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{Model: model, name: name, url: endpoint, http: &http.Client{Timeout: model.Timeout, CheckRedirect: stay}}, nil
}

// Error means that the endpoint gave no vectors, through no fault of the texts.
type Error struct {
	// Name is the project's for the embedding.
	Name, Host string
	Cause      error
}

func (e *Error) Error() string { return fmt.Sprintf("embedding %s at %s: %v", e.Name, e.Host, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// Failure blames the endpoint for cause.
func (c *Client) Failure(cause error) error {
	return &Error{Name: c.name, Host: c.url.Host, Cause: cause}
}

// Result is what became of one text.
type Result struct {
	Vector []float32
	// Shortened says that the model took only the start of the text.
	Shortened bool
	// Refusal is why there is no vector, although the endpoint takes other texts.
	Refusal error
}

// Documents embeds up to Model.Batch texts.
func (c *Client) Documents(ctx context.Context, texts []string) ([]Result, error) {
	return c.embed(ctx, c.Model.DocumentPrefix, texts, c.Model.Attempts)
}

// Query embeds a text to search by.
func (c *Client) Query(ctx context.Context, text string) ([]float32, error) {
	limited, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	results, err := c.embed(limited, c.Model.QueryPrefix, []string{text}, min(queryAttempts, c.Model.Attempts))
	switch {
	case err == nil && results[0].Refusal != nil:
		return nil, c.Failure(results[0].Refusal)
	case err == nil:
		return results[0].Vector, nil
	case limited.Err() != nil && ctx.Err() == nil:
		return nil, c.Failure(fmt.Errorf("no vector came within %v", queryTimeout))
	}
	return nil, err
}

func (c *Client) embed(ctx context.Context, prefix string, texts []string, attempts int) ([]Result, error) {
	call := call{Client: c, attempts: attempts}
	inputs, results := make([]string, len(texts)), make([]Result, len(texts))
	for i, text := range texts {
		inputs[i] = prefix + cut(text, int(c.Model.MaxCharacters))
	}
	if err := call.fill(ctx, inputs, results); err != nil {
		return nil, cmp.Or(ctx.Err(), c.Failure(err))
	}
	return results, nil
}

func cut(text string, characters int) string {
	for at := range text {
		if characters--; characters < 0 {
			return text[:at]
		}
	}
	return text
}

// call is the requests for one batch.
type call struct {
	*Client
	attempts int
}

// fill halves a batch that is refused, so that one bad text holds up no other.
func (c call) fill(ctx context.Context, inputs []string, results []Result) error {
	vectors, err := c.persist(ctx, inputs)
	for i, vector := range vectors {
		if results[i].Vector = vector; c.Model.Dimensions != 0 && len(vector) != int(c.Model.Dimensions) {
			return fmt.Errorf("it returned %d dimensions where %d were asked for", len(vector), c.Model.Dimensions)
		}
	}
	answer, ok := errors.AsType[*statusError](err)
	if !ok || !answer.mayBlameInput() {
		return err
	}
	length := utf8.RuneCountInString(inputs[0])
	if len(inputs) == 1 && answer.tooLong() && length > minCharacters {
		results[0].Shortened = true
		return c.fill(ctx, []string{cut(inputs[0], length*2/3)}, results)
	}
	if len(inputs) == 1 || !answer.tooLong() {
		if _, probeErr := c.post(ctx, []string{probeText}); probeErr != nil {
			return err
		}
	}
	if len(inputs) == 1 {
		results[0].Refusal = err
		return nil
	}
	half := len(inputs) / 2
	if err := c.fill(ctx, inputs[:half], results[:half]); err != nil {
		return err
	}
	return c.fill(ctx, inputs[half:], results[half:])
}

// persist repeats a request that fails for a passing reason, with backoff.
func (c call) persist(ctx context.Context, inputs []string) ([][]float32, error) {
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, min(2*backoff, maxBackoff) {
		vectors, err := c.post(ctx, inputs)
		if err == nil || attempt >= c.attempts || !transient(err) {
			return vectors, err
		}
		wait := backoff/2 + rand.N(backoff/2)
		if answer, ok := errors.AsType[*statusError](err); ok {
			wait = min(max(wait, answer.retryAfter), maxBackoff)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
