package api

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/winnow-project/winnow/project"
)

const scrapeTimeout = 5 * time.Second

type metrics struct {
	registry    *prometheus.Registry
	requests    *prometheus.HistogramVec
	rowWrites   *prometheus.CounterVec
	jobFailures *prometheus.CounterVec
	lastExport  *prometheus.GaugeVec
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), statusCollector{s})
	add := promauto.With(registry)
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
		lastExport: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "winnow_last_export_timestamp_seconds", Help: "When the newest scheduled snapshot was taken.",
		}, []string{"table"}),
	}
}

func (m *metrics) observeRequest(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

var (
	problemsGauge    = prometheus.NewDesc("winnow_problems", "Things that are failing now; /v1/status names them.", nil, nil)
	keptChangesGauge = prometheus.NewDesc("winnow_table_kept_changes", "Length of the change log.", []string{"table"}, nil)
	documentsGauge   = indexGauge("documents", "Live documents.")
	shardsGauge      = indexGauge("shards", "Shards, those of deltas included.")
	bytesGauge       = indexGauge("bytes", "Size of the shards.")
	lagChangesGauge  = indexGauge("lag_changes", "Changes that searches do not show yet.")
	lagSecondsGauge  = indexGauge("lag_seconds", "Age of the oldest change that searches do not show yet.")
)

func indexGauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("winnow_index_"+name, help, []string{"index"}, nil)
}

// statusCollector reads the status at each scrape, so that lag grows even while deltas are stuck.
type statusCollector struct{ server *Server }

// Describe sends nothing, which registers the collector without calling Collect.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	send := func(gauge *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	for _, gauge := range c.server.loopGauges(ctx) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(gauge.Name, "_total") {
			kind = prometheus.CounterValue
		}
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc(gauge.Name, gauge.Help, nil, gauge.Labels), kind, gauge.Value)
	}
	status := c.server.Status(ctx)
	send(problemsGauge, float64(len(status.Problems)))
	for _, t := range status.Tables {
		send(keptChangesGauge, float64(t.KeptChanges), t.Name)
	}
	for _, i := range status.Indexes {
		send(documentsGauge, float64(i.Documents), i.Name)
		send(shardsGauge, float64(i.Shards), i.Name)
		send(bytesGauge, float64(i.Bytes), i.Name)
		if i.Lag != nil {
			send(lagChangesGauge, float64(i.Lag.Changes), i.Name)
			send(lagSecondsGauge, i.Lag.Seconds, i.Name)
		}
	}
}

func (s *Server) loopGauges(ctx context.Context) (gauges []project.Gauge) {
	s.project.swap.RLock()
	defer s.project.swap.RUnlock()
	if loops := s.project.loops.Load(); loops != nil {
		for _, loop := range *loops {
			if loop.Gauges != nil {
				gauges = append(gauges, loop.Gauges(ctx)...)
			}
		}
	}
	return gauges
}
