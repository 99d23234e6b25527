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

// check's errors repeat no value, since a key may have been pasted into the wrong place.
func (e Embedding) check(at Path) error {
	var problems []error
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		problems = append(problems, at.Key("url").Errorf("give the API's base URL, such as http://127.0.0.1:8080/v1"))
	} else if u.User != nil {
		problems = append(problems, at.Key("url").Errorf("a URL must hold no credentials: name a variable with key_env"))
	}
	if e.Model == "" {
		problems = append(problems, at.Errorf("an embedding needs a model, such as model: text-embedding-3-small"))
	}
	if e.KeyEnv != "" && !variableName.MatchString(e.KeyEnv) {
		problems = append(problems, at.Key("key_env").Errorf("give the name of an environment variable, such as OPENAI_API_KEY, and not the key"))
	}
	for _, number := range []struct {
		key         string
		value, most int
	}{
		{"dimensions", int(e.Dimensions), MaxDimensions}, {"max_characters", int(e.MaxCharacters), 1 << 20},
		{"batch", e.Batch, 2048}, {"concurrency", e.Concurrency, 64}, {"attempts", e.Attempts, 100},
	} {
		if number.value < 0 || number.value > number.most {
			problems = append(problems, at.Key(number.key).Errorf("give a number from 1 to %d", number.most))
		}
	}
	if e.Timeout < 0 {
		problems = append(problems, at.Key("timeout").Errorf("give a time above 0, such as 30s"))
	}
	return errors.Join(problems...)
}

func (p *Project) checkEmbeddings() error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(p.Embeddings)) {
		problems = append(problems, p.Embeddings[name].check(Key("embeddings", name)))
	}
	return errors.Join(problems...)
}
