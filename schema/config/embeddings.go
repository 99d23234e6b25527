package config

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"time"
)

// Embedding is a model behind an OpenAI-compatible endpoint.
type Embedding struct {
	// URL is the API's base, such as https://api.openai.com/v1.
	URL   string `yaml:"url"`
	Model string `yaml:"model"`
	// Revision is any text. Changing it says that another model now goes by the same name.
	Revision string `yaml:"revision"`
	// KeyEnv names the environment variable that holds the API key.
	KeyEnv     string `yaml:"key_env"`
	Dimensions int32  `yaml:"dimensions"`

	DocumentPrefix string `yaml:"document_prefix"`
	QueryPrefix    string `yaml:"query_prefix"`
	MaxCharacters  int32  `yaml:"max_characters"`

	Batch       int           `yaml:"batch"`
	Concurrency int           `yaml:"concurrency"`
	Attempts    int           `yaml:"attempts"`
	Timeout     time.Duration `yaml:"timeout"`
}

// MaxDimensions limits the length of an embedding.
const MaxDimensions = 16 << 10

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// embedding repeats no value, since a key may have been pasted into the wrong place.
func (m *mistakes) embedding(at Path, e Embedding) {
	u, err := url.Parse(e.URL)
	isHTTP := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	m.unless(isHTTP, at.Key("url"), "give the API's base URL, such as http://127.0.0.1:8080/v1")
	m.unless(!isHTTP || u.User == nil, at.Key("url"), "a URL must hold no credentials: name a variable with key_env")
	m.unless(e.Model != "", at, "an embedding needs a model, such as model: text-embedding-3-small")
	m.unless(e.KeyEnv == "" || variableName.MatchString(e.KeyEnv), at.Key("key_env"),
		"give the name of an environment variable, such as OPENAI_API_KEY, and not the key")
	m.upTo(at.Key("dimensions"), int(e.Dimensions), MaxDimensions)
	m.upTo(at.Key("max_characters"), int(e.MaxCharacters), 1<<20)
	m.upTo(at.Key("batch"), e.Batch, 2048)
	m.upTo(at.Key("concurrency"), e.Concurrency, 64)
	m.upTo(at.Key("attempts"), e.Attempts, 100)
	m.unless(e.Timeout >= 0, at.Key("timeout"), "give a time above 0, such as 30s")
}

// upTo allows 0, which stands for the default.
func (m *mistakes) upTo(at Path, value, most int) {
	m.unless(value >= 0 && value <= most, at, "give a number from 1 to %d", most)
}

func (p *Project) checkEmbeddings() error {
	var m mistakes
	for _, name := range slices.Sorted(maps.Keys(p.Embeddings)) {
		m.embedding(Key("embeddings", name), p.Embeddings[name])
	}
	return errors.Join(m...)
}
