package embedding

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	// maxNumberBytes is room for one number of an answer, even an indented one.
	maxNumberBytes = 48
	maxErrorBytes  = 4 << 10
)

// statusError is an answer other than 200.
type statusError struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("it answered %d %s: %s", e.status, http.StatusText(e.status), e.message), ": ")
}

// mayBlameInput reports whether other texts might have been accepted.
func (e *statusError) mayBlameInput() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusRequestEntityTooLarge ||
		e.status == http.StatusUnprocessableEntity || e.status == http.StatusInternalServerError
}

// Servers agree on no status or code for an input past the model's limit: llama.cpp answers 500, and OpenAI 400.
var tooLongWords = regexp.MustCompile(`(?i)too (large|long)|context (length|size|window)|max\w* .*(length|tokens)`)

// A 429 is about the request's size only if it says so: one about the rate also speaks of a maximum of tokens.
var tooLargeWords = regexp.MustCompile(`(?i)too[ _](large|long|big)|must be reduced`)

func (e *statusError) tooLong() bool {
	if e.status == http.StatusTooManyRequests {
		return tooLargeWords.MatchString(e.message)
	}
	return e.status == http.StatusRequestEntityTooLarge || e.mayBlameInput() && tooLongWords.MatchString(e.message)
}

// lastingError is a failure that trying again would not cure.
type lastingError struct{ error }

func transient(err error) bool {
	if answer, ok := errors.AsType[*statusError](err); ok {
		return (answer.status == http.StatusTooManyRequests || answer.status == http.StatusRequestTimeout || answer.status >= 500) && !answer.tooLong()
	}
	_, lasting := errors.AsType[lastingError](err)
	return !lasting
}

// overwhelmed reports whether a smaller request might have got through: past a limit on tokens a minute, or in time.
func overwhelmed(err error) bool {
	if answer, ok := errors.AsType[*statusError](err); ok {
		return answer.status == http.StatusTooManyRequests || answer.status == http.StatusRequestTimeout || answer.status == http.StatusGatewayTimeout
	}
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// post makes one request.
func (c *Client) post(ctx context.Context, texts []string) ([][]float32, error) {
	body, err := json.Marshal(struct {
		Model      string   `json:"model"`
		Input      []string `json:"input"`
		Dimensions int32    `json:"dimensions,omitempty"`
	}{c.Model.Model, texts, c.Model.Dimensions})
	if err != nil {
		return nil, lastingError{err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, lastingError{err}
	}
	request.Header.Set("Content-Type", "application/json")
	key := strings.TrimSpace(os.Getenv(c.Model.KeyEnv))
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	} else if c.Model.KeyEnv != "" {
		return nil, lastingError{errors.New("the environment variable that its key_env names is not set")}
	}
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // Without the URL, whose query may hold a secret.
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, readFailure(response, key)
	}
	limit := int64(len(texts))*config.MaxDimensions*maxNumberBytes + maxErrorBytes
	answer, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if err != nil {
		return nil, err
	}
	vectors, err := parseAnswer(answer, len(texts))
	if err != nil {
		return nil, lastingError{err}
	}
	return vectors, nil
}

func readFailure(response *http.Response, key string) *statusError {
	failure := &statusError{status: response.StatusCode, retryAfter: retry.AskedBy(response.Header)}
	// These answers tend to quote a part of the key.
	if failure.status == http.StatusUnauthorized || failure.status == http.StatusForbidden {
		failure.message = "check the key in the variable that key_env names"
		return failure
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status says enough.
	var described struct{ Error struct{ Message string } }
	failure.message = string(body)
	if json.Unmarshal(body, &described) == nil && described.Error.Message != "" {
		failure.message = described.Error.Message
	}
	if key != "" {
		failure.message = strings.ReplaceAll(failure.message, key, "[key]")
	}
	failure.message = fmt.Sprintf("%.300q", strings.TrimSpace(failure.message))
	return failure
}

// parseAnswer returns the vectors in the order of their inputs.
func parseAnswer(answer []byte, inputs int) ([][]float32, error) {
	var parsed struct {
		Data []struct {
			Index     *int
			Embedding []element
		}
	}
	if json.Unmarshal(answer, &parsed) != nil {
		return nil, errors.New("its answer is not a list of embeddings in OpenAI's JSON: check the url")
	}
	if len(parsed.Data) != inputs {
		return nil, fmt.Errorf("it returned %d vectors for %d texts", len(parsed.Data), inputs)
	}
	vectors := make([][]float32, inputs)
	for place, item := range parsed.Data {
		if item.Index != nil {
			place = *item.Index
		}
		if place < 0 || place >= inputs || vectors[place] != nil {
			return nil, fmt.Errorf("it numbered a vector %d, which is repeated or is no text's", place)
		}
		if n := len(item.Embedding); n == 0 || n > config.MaxDimensions {
			return nil, fmt.Errorf("it returned a vector of %d dimensions, and the limits are 1 and %d", n, config.MaxDimensions)
		}
		vectors[place] = make([]float32, len(item.Embedding))
		for i, value := range item.Embedding {
			vectors[place][i] = float32(value)
		}
	}
	return vectors, nil
}

// element refuses null, which is how some servers write NaN and which a float32 would read as 0.
type element float32

func (e *element) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 32)
	*e = element(value)
	return err
}
