package config

import "go.yaml.in/yaml/v3"

// Journeys holds the sections that define funnels and retention.
type Journeys struct {
	Funnels   yaml.Node `yaml:"funnels"`
	Retention yaml.Node `yaml:"retention"`
}
