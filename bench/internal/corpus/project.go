package corpus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The names in the project that WriteProject writes.
const (
	Table = "doc"
	Index = "docs"
)

// A Case is a language with a way to analyze it.
type Case struct {
	Name     string
	Language Language
	Analyzer string // Winnow's; each peer chooses its equivalent by Name
}

// Cases lists what the benchmarks compare.
var Cases = []Case{
	{"english", English, "english"},
	{"bigrams", Chinese, "standard"},
	{"dictionary", Chinese, "chinese"},
}

// CaseNamed finds one of Cases.
func CaseNamed(name string) (Case, error) {
	for _, c := range Cases {
		if c.Name == name {
			return c, nil
		}
	}
	return Case{}, fmt.Errorf("no case %q: choose english, bigrams or dictionary", name)
}

const protoFile = `syntax = "proto3";

package bench;

message Doc {
  int64 id = 1;
  string title = 2;
  string body = 3;
  string category = 4;
  int64 views = 5;
  int64 published = 6;
  double score = 7;
}
`

const configFile = `tables:
  %[1]s:
    proto: doc.proto
    message: bench.Doc
    id: id
    families:
      text: [title, body, category]
      stat: [views, published, score]
    required: [text]

indexes:
  %[2]s:
    table: %[1]s
    fields:
      title: {type: text, analyzer: %[3]s}
      body: {type: text, analyzer: %[3]s}
      category: {type: keyword}
      views: {type: int}
      published: {type: time}
      score: {type: float}
`

// WriteProject writes winnow.yaml and its schema into dir, which it creates.
func (c Case) WriteProject(dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "doc.proto"), []byte(protoFile), 0o600),
		os.WriteFile(filepath.Join(dir, "winnow.yaml"), fmt.Appendf(nil, configFile, Table, Index, c.Analyzer), 0o600),
	)
}
