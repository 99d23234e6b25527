package config

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// Serve is how `winnow serve` listens, and what it does on a schedule.
type Serve struct {
	Listen string `yaml:"listen"`
	// Hosts are the names, besides localhost and its own address, by which clients may call the server.
	Hosts []string `yaml:"hosts"`
	TLS   *TLS     `yaml:"tls"`
	// Exports holds the scheduled snapshots of each table.
	Exports map[string]ScheduledExport `yaml:"exports"`
}

// TLS names two PEM files.
type TLS struct {
	Certificate string `yaml:"certificate"`
	Key         string `yaml:"key"`
}

// ScheduledExport writes a table's snapshots into subfolders of To.
type ScheduledExport struct {
	To    string        `yaml:"to"`
	Every time.Duration `yaml:"every"`
	// Keep is how many snapshots stay. Left out, it is DefaultKeptExports.
	Keep int `yaml:"keep"`
}

// DefaultKeptExports leaves a reader of the previous snapshot one whole interval to finish.
const DefaultKeptExports = 2

// CheckServe validates the serve section.
func (p *Project) CheckServe() error {
	var m mistakes
	tls := p.Serve.TLS
	m.unless(tls == nil || tls.Certificate != "" && tls.Key != "", Key("serve", "tls"), "give both a certificate and a key")
	for _, name := range slices.Sorted(maps.Keys(p.Serve.Exports)) {
		export, at := p.Serve.Exports[name], Key("serve", "exports", name)
		_, err := Lookup("table", p.Tables, name)
		m.unless(err == nil, at, "%w", err)
		m.unless(export.To != "", at, "say where the snapshots go, such as `to: snapshots`")
		m.unless(export.Every >= time.Second, at.Key("every"), "give an interval of a second or more, such as 30m or 24h")
		m.unless(export.Keep >= 0, at.Key("keep"), "keep at least one snapshot")
	}
	return p.Locate(errors.Join(m...))
}
