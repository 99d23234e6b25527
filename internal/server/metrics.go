package server

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	registry    *prometheus.Registry
	requests    *prometheus.HistogramVec
	rowWrites   *prometheus.CounterVec
	jobFailures *prometheus.CounterVec
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "winnow_problems", Help: "Background work that is failing now."},
		func() float64 { return float64(len(s.Problems())) })
	return &metrics{
		registry: registry,
		requests: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "winnow_http_request_duration_seconds", Help: "Time taken to answer requests.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2.5, 11),
		}, []string{"route", "code"}),
		rowWrites: add.NewCounterVec(prometheus.CounterOpts{
			Name: "winnow_row_writes_total", Help: "Puts and deletes through the API that changed a row.",
		}, []string{"table"}),
		jobFailures: add.NewCounterVec(prometheus.CounterOpts{
			Name: "winnow_job_failures_total", Help: "Failures of background work.",
		}, []string{"work"}),
	}
}

// Metrics takes further collectors for /metrics.
func (s *Server) Metrics() prometheus.Registerer { return s.metrics.registry }

func (m *metrics) observeRequest(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}
