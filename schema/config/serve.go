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
	var problems []error
	if tls := p.Serve.TLS; tls != nil && (tls.Certificate == "" || tls.Key == "") {
		problems = append(problems, Key("serve", "tls").Errorf("give both a certificate and a key"))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Serve.Exports)) {
		export, at := p.Serve.Exports[name], Key("serve", "exports", name)
		if _, err := Lookup("table", p.Tables, name); err != nil {
			problems = append(problems, at.Errorf("%w", err))
		}
		if export.To == "" {
			problems = append(problems, at.Errorf("say where the snapshots go, such as `to: snapshots`"))
		}
		if export.Every < time.Second {
			problems = append(problems, at.Key("every").Errorf("give an interval of a second or more, such as 30m or 24h"))
		}
		if export.Keep < 0 {
			problems = append(problems, at.Key("keep").Errorf("keep at least one snapshot"))
		}
	}
	return p.Locate(errors.Join(problems...))
}
