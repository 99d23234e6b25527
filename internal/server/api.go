package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/winnow-project/winnow/internal/app"
)

func (s *Server) addAPI() {
	s.Handle("GET /healthz", Public, func(w http.ResponseWriter, _ *http.Request) error {
		return WriteJSON(w, http.StatusOK, map[string]bool{"ok": true})
	})
	exposition := promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})
	s.Handle("GET /metrics", Read, func(w http.ResponseWriter, r *http.Request) error {
		exposition.ServeHTTP(w, r)
		return nil
	})
}

func (s *Server) tableJobs(*app.App) []job { return nil }
