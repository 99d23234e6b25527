package project

import (
	"context"
	"slices"
)

// Loop is work that goes on for as long as a server holds the project's tables.
type Loop struct {
	// Name is how a failure is listed, such as "stream orders".
	Name string
	// Run works until ctx ends, or returns nil if it has finished. After an error it is called again, with backoff.
	Run func(ctx context.Context) error
	// Gauges may be nil. It is called at each scrape of the metrics, beside Run.
	Gauges func(ctx context.Context) []Gauge
	// AwaitResync is set for a stream. It returns once someone has asked the stream to start afresh.
	AwaitResync func(ctx context.Context) error
}

// Gauge is one sample for Prometheus. A name that ends in _total is a counter.
type Gauge struct {
	Name, Help string
	Labels     map[string]string
	Value      float64
}

// Loops returns the background work of some tables: their streams, their derived cells, and the trimming of their change logs.
// Package server runs it.
func (p *Project) Loops(tables []string) []Loop {
	return slices.Concat(p.Indexes.deriveLoops(tables), p.Streams.loops(tables), p.Tables.Trimmers(tables))
}
