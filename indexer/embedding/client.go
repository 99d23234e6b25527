// Package embedding turns texts into vectors through an OpenAI-compatible /v1/embeddings endpoint.
package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/schema/config"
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

	name    string
	url     *url.URL
	http    *http.Client
	ceiling ceiling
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

// fill halves a batch that is too much for the endpoint, or that is refused, so that one bad text holds up no other.
func (c call) fill(ctx context.Context, inputs []string, results []Result) error {
	if len(inputs) > 1 && c.ceiling.reachedBy(inputs) {
		return c.fillHalves(ctx, inputs, results)
	}
	vectors, err := c.persist(ctx, inputs)
	for i, vector := range vectors {
		results[i].Vector = vector
		if c.Model.Dimensions != 0 && len(vector) != int(c.Model.Dimensions) {
			return fmt.Errorf("it returned %d dimensions where %d were asked for", len(vector), c.Model.Dimensions)
		}
	}
	answer, answered := errors.AsType[*statusError](err)
	tooLong, refused := answered && answer.tooLong(), answered && answer.mayBlameInput()
	switch length := utf8.RuneCountInString(inputs[0]); {
	case len(inputs) > 1 && overwhelmed(err) && (tooLong || c.takesProbe(ctx)):
		c.ceiling.lowerTo(inputs)
		return c.fillHalves(ctx, inputs, results)
	case len(inputs) > 1 && (tooLong || refused && c.takesProbe(ctx)):
		return c.fillHalves(ctx, inputs, results)
	case len(inputs) == 1 && tooLong && length > minCharacters:
		results[0].Shortened = true
		return c.fill(ctx, []string{cut(inputs[0], length*2/3)}, results)
	case len(inputs) == 1 && refused && c.takesProbe(ctx):
		results[0].Refusal = err
		return nil
	}
	return err
}

func (c call) fillHalves(ctx context.Context, inputs []string, results []Result) error {
	half := len(inputs) / 2
	if err := c.fill(ctx, inputs[:half], results[:half]); err != nil {
		return err
	}
	return c.fill(ctx, inputs[half:], results[half:])
}

func (c call) takesProbe(ctx context.Context) bool {
	_, err := c.post(ctx, []string{probeText})
	return err == nil
}

// persist repeats a request that fails for a passing reason, with backoff.
func (c call) persist(ctx context.Context, inputs []string) (vectors [][]float32, err error) {
	attempt := func() (err error) {
		vectors, err = c.post(ctx, inputs)
		return err
	}
	judge := func(err error) (mayPass bool, wait time.Duration) {
		if answer, ok := errors.AsType[*statusError](err); ok {
			wait = min(answer.retryAfter, maxBackoff)
		}
		return transient(err), wait
	}
	err = retry.Backoff{First: firstBackoff, Longest: maxBackoff}.Do(ctx, c.attempts, attempt, judge)
	return vectors, err
}
