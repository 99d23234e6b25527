package api

import (
	_ "embed"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

//go:embed openapi.yaml
var openAPI []byte

func (s *Server) addAPI() {
	s.Handle("GET /v1/tables/{table}/rows", Read, s.listRows)
	s.Handle("POST /v1/tables/{table}/rows", Write, s.writeBatch)
	s.Handle("GET /v1/tables/{table}/rows/{id}", Read, s.getRow)
	s.Handle("PATCH /v1/tables/{table}/rows/{id}", Write, s.patchRow)
	s.Handle("DELETE /v1/tables/{table}/rows/{id}", Write, s.deleteRow)

	s.Handle("GET /v1/indexes/{index}/search", Read, s.searchByParameters)
	s.Handle("POST /v1/indexes/{index}/search", Read, s.searchByBody)

	s.Handle("GET /v1/audiences", Read, s.listAudiences)
	s.Handle("GET /v1/audiences/count", Read, s.countAudience)
	s.Handle("GET /v1/audiences/contains", Read, s.testMembership)
	s.Handle("GET /v1/audiences/explain", Read, s.explainAudience)
	s.Handle("GET /v1/audiences/tags", Read, s.listTags)

	s.Handle("GET /v1/status", Read, s.getStatus)
	s.Handle("GET /healthz", Public, s.getHealth)
	exposition := promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})
	s.Handle("GET /metrics", Read, func(w http.ResponseWriter, r *http.Request) error {
		exposition.ServeHTTP(w, r)
		return nil
	})
	s.Handle("GET /debug/pprof/{profile}", Write, func(w http.ResponseWriter, r *http.Request) error {
		if name := r.PathValue("profile"); name == "cpu" {
			pprof.Profile(w, r)
		} else {
			pprof.Handler(name).ServeHTTP(w, r)
		}
		return nil
	})
	s.Handle("GET /openapi.yaml", Public, func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Type", "application/yaml")
		_, err := w.Write(openAPI)
		return err
	})
}
