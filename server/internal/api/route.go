package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"
)

const (
	// MaxBodyBytes limits the body of a request that has a token.
	MaxBodyBytes = 16 << 20

	maxPublicBodyBytes = 4 << 10
)

// Scope is what a caller may do. Each includes those before it.
type Scope int

// The scopes.
const (
	Public Scope = iota
	Read
	Write
)

// Handler answers a request, or returns an error to be sent as JSON. See Errorf. An error that
// comes after part of the answer cuts the connection, so that the part cannot pass for the whole.
type Handler func(w http.ResponseWriter, r *http.Request) error

type scopeKey struct{}

// ScopeOf returns what the caller of a request may do.
func ScopeOf(r *http.Request) Scope {
	scope, _ := r.Context().Value(scopeKey{}).(Scope)
	return scope
}

// Handle adds a route, given as a ServeMux pattern with a method, for callers that have a scope.
// A browser that asks for a page without having signed in is sent to do that.
func (s *Server) Handle(pattern string, need Scope, handler Handler) {
	s.routes[pattern] = need
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		answer := &watchedWriter{ResponseWriter: w}
		err := s.admit(answer, r, need, handler)
		begun := answer.status != 0
		if err != nil && !begun {
			writeError(answer, err)
		}
		s.metrics.observeRequest(pattern, cmp.Or(answer.status, http.StatusOK), time.Since(started))
		if err != nil && StatusOf(err) == http.StatusInternalServerError && r.Context().Err() == nil {
			s.report.Notice("%s failed: %v", pattern, err)
		}
		if err != nil && begun {
			panic(http.ErrAbortHandler)
		}
	})
}

// watchedWriter remembers the status that was sent.
type watchedWriter struct {
	http.ResponseWriter
	status int
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *watchedWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	return w.ResponseWriter.Write(data)
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, need Scope, handler Handler) error {
	scope, limit := s.authenticate(r), int64(MaxBodyBytes)
	switch {
	case scope >= need:
	case scope != Public:
		return Errorf(http.StatusForbidden, "this needs the write token, and the read-only one was given")
	case r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
		http.Redirect(w, r, signInPath, http.StatusSeeOther)
		return nil
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		return Errorf(http.StatusUnauthorized, "send a valid token as `Authorization: Bearer TOKEN`; `winnow serve token` prints one")
	}
	if scope == Public {
		limit = maxPublicBodyBytes
	}
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	r = r.WithContext(context.WithValue(r.Context(), scopeKey{}, scope))
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	return handler(w, r)
}

func (s *Server) authenticate(r *http.Request) Scope {
	if kind, token, found := strings.Cut(r.Header.Get("Authorization"), " "); found && strings.EqualFold(kind, "Bearer") {
		return s.tokens.scopeOf(strings.TrimSpace(token))
	}
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return s.sessions.scopeOf(cookie.Value)
	}
	return Public
}
