package delivery

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/profiling/export"
	"github.com/winnow-project/winnow/profiling/runs"
)

const (
	longestBackoff    = time.Minute
	longestRetryAfter = 5 * time.Minute
	answerBytes       = 64 << 10 // read, so that the connection can be used again
	quotedAnswerBytes = 200
)

// webhook posts a parcel as batches of JSON, one after another.
type webhook struct {
	url             string
	header          http.Header
	signingKey      []byte
	hasSecrets      bool
	batch, attempts int
	backoff         time.Duration
	client          *http.Client
}

func (w *webhook) send(ctx context.Context, p *parcel, done int) (int, error) {
	var rows uint64
	for _, l := range p.lists {
		rows += l.count
	}
	number, total := 0, max(1, (int(rows)+w.batch-1)/w.batch)
	for batch := range p.batches(w.batch) {
		if number++; number <= done {
			continue
		}
		body, err := p.encode(ctx, batch, number, total)
		if err == nil {
			err = w.post(ctx, fmt.Sprintf("%s-%d", p.Key, number), body)
		}
		if err != nil {
			return number - 1, fmt.Errorf("batch %d of %d: %w", number, total, err)
		}
	}
	return total, nil
}

// batches yields up to size rows at a time, list by list. An empty parcel has one empty batch.
func (p *parcel) batches(size int) iter.Seq[[][]runs.Row] {
	return func(yield func([][]runs.Row) bool) {
		batch, rows := make([][]runs.Row, len(p.lists)), 0
		for i, l := range p.lists {
			for row := range l.rows {
				if rows == size {
					if !yield(batch) {
						return
					}
					batch, rows = make([][]runs.Row, len(p.lists)), 0
				}
				batch[i], rows = append(batch[i], runs.Row{ID: row.ID, Values: slices.Clone(row.Values)}), rows+1
			}
		}
		yield(batch)
	}
}

// encode writes the envelope, and an array for each list whose items are those of a JSON Lines export.
func (p *parcel) encode(ctx context.Context, batch [][]runs.Row, number, total int) ([]byte, error) {
	head, err := json.Marshal(p.envelope)
	if err != nil {
		return nil, err
	}
	body := fmt.Appendf(bytes.TrimSuffix(head, []byte("}")), `,"batch":%d,"batches":%d`, number, total)
	for i, l := range p.lists {
		var lines bytes.Buffer
		if _, err := export.WriteRows(ctx, &lines, slices.Values(batch[i]), export.Options{Format: "jsonl", Columns: l.columns}); err != nil {
			return nil, err
		}
		body = fmt.Appendf(body, `,"%s":[%s]`, l.name, bytes.ReplaceAll(bytes.TrimSpace(lines.Bytes()), []byte("\n"), []byte(",")))
	}
	return append(body, '}'), nil
}

func (w *webhook) post(ctx context.Context, key string, body []byte) error {
	attempts := 0
	err := retry.Backoff{First: w.backoff, Longest: longestBackoff}.Do(ctx, w.attempts, func() error {
		attempts++
		return w.attempt(ctx, key, body)
	}, func(err error) (mayPass bool, wait time.Duration) {
		if answer, answered := errors.AsType[*rejection](err); answered {
			return answer.mayPass(), answer.retryAfter
		}
		_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !distrusted, 0
	})
	if err != nil && attempts > 1 {
		return fmt.Errorf("%w, after %d attempts; `winnow audience deliver` goes on from here", err, attempts)
	}
	return err
}

func (w *webhook) attempt(ctx context.Context, key string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header = w.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "winnow/"+version.Release)
	request.Header.Set("Idempotency-Key", key)
	if w.signingKey != nil {
		now, mac := time.Now().Unix(), hmac.New(sha256.New, w.signingKey)
		_, _ = fmt.Fprintf(mac, "%d.%s", now, body)
		request.Header.Set("Winnow-Signature", fmt.Sprintf("t=%d,v1=%x", now, mac.Sum(nil)))
	}
	response, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, answerBytes)) // the status alone decides
	if response.StatusCode/100 == 2 {
		return nil
	}
	answer := &rejection{status: response.StatusCode, retryAfter: retry.AskedBy(response.Header)}
	if !w.hasSecrets { // servers often repeat the token or the path that they reject
		answer.text = bytes.TrimSpace(text[:min(len(text), quotedAnswerBytes)])
	}
	return answer
}

// withoutURL drops the URL from a client's error, as it may be a secret.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// rejection is an answer other than a success.
type rejection struct {
	status     int
	text       []byte
	retryAfter time.Duration
}

func (r *rejection) mayPass() bool {
	transient := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return (r.status >= http.StatusInternalServerError || slices.Contains(transient, r.status)) && r.retryAfter <= longestRetryAfter
}

func (r *rejection) Error() string {
	message := fmt.Sprintf("the webhook answered %d %s", r.status, http.StatusText(r.status))
	switch {
	case r.status/100 == 3:
		return message + ", and redirects are not followed: configure the final URL"
	case r.retryAfter > longestRetryAfter:
		return fmt.Sprintf("%s, and asks for a pause of %s", message, r.retryAfter.Round(time.Second))
	case len(r.text) > 0:
		return fmt.Sprintf("%s: %q", message, r.text)
	}
	return message
}
