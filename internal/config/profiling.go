package config

import "go.yaml.in/yaml/v3"

// Profiling holds the sections that define tags and audiences.
type Profiling struct {
	Sources   yaml.Node `yaml:"sources"`
	Entities  yaml.Node `yaml:"entities"`
	Tags      yaml.Node `yaml:"tags"`
	Audiences yaml.Node `yaml:"audiences"`
}
