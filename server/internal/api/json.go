package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/dustin/go-humanize"
	quickjson "github.com/goccy/go-json"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer/embedding"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table/store/rocksdb"
)

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// Errorf returns an error that is sent with an HTTP status.
func Errorf(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

// WithStatus gives err an HTTP status, unless it is nil or its cause has one of its own.
func WithStatus(status int, err error) error {
	if err == nil || StatusOf(err) != http.StatusInternalServerError || errors.Is(err, runs.ErrCorrupt) {
		return err
	}
	return statusError{err, status}
}

// Invalid marks err, which may be nil, as the caller's mistake.
func Invalid(err error) error { return WithStatus(http.StatusBadRequest, err) }

// StatusOf returns the HTTP status with which an error is sent.
func StatusOf(err error) int {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	if marked, ok := errors.AsType[statusError](err); ok {
		return marked.status
	}
	_, badRow := errors.AsType[*project.InputError](err)
	_, badSearch := errors.AsType[*index.RequestError](err)
	_, noEmbedding := errors.AsType[*embedding.Error](err)
	_, badValues := errors.AsType[*runs.ValuesError](err)
	switch {
	case badRow, badSearch, badValues:
		return http.StatusBadRequest
	case noEmbedding, errors.Is(err, rocksdb.ErrUnwritable):
		return http.StatusServiceUnavailable
	case errors.Is(err, project.ErrNoRow), errors.Is(err, runs.ErrNoRun), errors.Is(err, index.ErrNotPublished):
		return http.StatusNotFound
	case errors.Is(err, project.ErrVersionConflict):
		return http.StatusPreconditionFailed
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	message := err.Error()
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		message = fmt.Sprintf("the body is over the limit of %s: send it in smaller parts", humanize.IBytes(uint64(tooLarge.Limit)))
	}
	w.Header().Del("Content-Disposition")
	if StatusOf(err) == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	status, body := StatusOf(err), map[string]string{"error": message}
	if isMeilisearchPath(r.URL.Path) {
		status, body = meiliError(r, err, message)
	}
	_ = WriteJSON(w, status, body) // The client has gone.
}

// WriteJSON sends a value as the whole answer.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	return writeMarshalled(w, status, value, json.Marshal)
}

// writeLargeJSON is WriteJSON for the plain structs that can run to a megabyte. It gives the same bytes, sooner.
func writeLargeJSON[T project.RowPage | project.RunSummary](w http.ResponseWriter, value *T) error {
	return writeMarshalled(w, http.StatusOK, value, quickjson.Marshal)
}

func writeMarshalled(w http.ResponseWriter, status int, value any, marshal func(any) ([]byte, error)) error {
	body, err := marshal(value)
	if err != nil {
		return err
	}
	return writeBody(w, status, append(body, '\n'))
}

func writeBody(w http.ResponseWriter, status int, body []byte) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body))) // Chunks would take one more packet.
	w.WriteHeader(status)
	_, err := w.Write(body)
	return err
}

// ReadJSON fills target from a body that is one JSON value, and refuses keys that target lacks.
// Numbers that go into an `any` stay json.Number.
func ReadJSON(r *http.Request, target any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Errorf(http.StatusBadRequest, "the body has an unexpected %s at %q (byte %d); see /openapi.yaml", mismatch.Value, mismatch.Field, mismatch.Offset)
	}
	if err != nil {
		return Errorf(http.StatusBadRequest, "the body is not the JSON that this route takes: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Errorf(http.StatusBadRequest, "the body goes on after its JSON value, at byte %d", decoder.InputOffset())
	}
	return nil
}
