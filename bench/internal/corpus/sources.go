package corpus

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// sources is the real text of one language.
type sources struct {
	titles, bodies textSet
	categories     []string // with repeats, so that a uniform pick has the real skew
}

// A textSet keeps distinct texts in order of arrival, with their white space made single spaces.
type textSet struct {
	texts []string
	seen  map[string]bool
}

func (s *textSet) add(texts ...string) {
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	for _, text := range texts {
		text = strings.Join(strings.Fields(text), " ")
		if text != "" && !s.seen[text] {
			s.seen[text] = true
			s.texts = append(s.texts, text)
		}
	}
}

func (s *sources) readEnglish(dataDir string) error {
	type movie struct {
		Title, Extract string
		Genres         []string
	}
	for decade := 1900; decade <= 2020; decade += 10 {
		path := filepath.Join(dataDir, "wikipedia-movies", fmt.Sprintf("movies-%ds.json", decade))
		err := decodeEach(path, json.NewDecoder, func(movies []movie) {
			for _, m := range movies {
				s.titles.add(m.Title)
				s.bodies.add(m.Extract)
				s.categories = append(s.categories, m.Genres...)
			}
		})
		if err != nil {
			return err
		}
	}
	type abstract struct {
		Title string `xml:"title"`
		Text  string `xml:"text"`
	}
	return decodeEach(filepath.Join(dataDir, "ir-cranfield", "cran.all.1400.xml"), xml.NewDecoder, func(a abstract) {
		s.titles.add(a.Title)
		s.bodies.add(a.Text)
	})
}

func (s *sources) readChinese(dataDir string) error {
	type video struct{ Title, Desc, Tname string }
	err := decodeEach(filepath.Join(dataDir, "bilibili-popular-daily", "videos.jsonl"), json.NewDecoder, func(v video) {
		s.titles.add(v.Title)
		s.bodies.add(v.Desc)
		if v.Tname != "" {
			s.categories = append(s.categories, v.Tname)
		}
	})
	if err != nil {
		return err
	}
	questions, err := os.ReadFile(filepath.Join(dataDir, "zh-zhihu-questions", "titles.txt"))
	if err != nil {
		return err
	}
	s.bodies.add(strings.Split(string(questions), "\n")...)

	type cmrc struct {
		Data []struct{ Paragraphs []struct{ Context string } }
	}
	return decodeEach(filepath.Join(dataDir, "ir-cmrc2018", "cmrc2018_dev.json"), json.NewDecoder, func(set cmrc) {
		for _, article := range set.Data {
			for _, paragraph := range article.Paragraphs {
				s.bodies.add(strings.SplitAfter(paragraph.Context, "。")...)
			}
		}
	})
}

// decodeEach visits the top-level values of a JSON or XML file.
func decodeEach[T any, D interface{ Decode(any) error }](path string, newDecoder func(io.Reader) D, visit func(T)) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := newDecoder(bytes.NewReader(data))
	for {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		visit(value)
	}
}
