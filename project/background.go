package project

import "context"

// Loop is work that goes on for as long as a server holds the project's tables.
type Loop struct {
	// Name is how a failure is listed, such as "stream orders".
	Name string
	// Run returns nil when ctx ends or the work is finished. After an error it is called again, with backoff.
	Run func(ctx context.Context) error
	// Gauges may be nil. It is called at each scrape of the metrics, beside Run.
	Gauges func(ctx context.Context) []Gauge
}

// Gauge is one sample for Prometheus. A name that ends in _total is a counter.
type Gauge struct {
	Name, Help string
	Labels     map[string]string
	Value      float64
}

// Loops returns the project's background work, other than publishing deltas and scheduled exports.
func (p *Project) Loops() []Loop { return append(p.Indexes.deriveLoops(), p.Streams.loops()...) }
