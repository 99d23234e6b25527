package api

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/jsontext"
	"github.com/winnow-project/winnow/project"
)

// pageWriter writes the JSON of a search's hits, for which reflection would take a tenth of a request's time.
// It remembers its first error.
type pageWriter struct {
	body []byte
	err  error
}

var pageWriters = sync.Pool{New: func() any { return new(pageWriter) }}

func writePage(w http.ResponseWriter, r *http.Request, answer *project.SearchResult) error {
	const maxPooledBytes = 1 << 20
	p, _ := pageWriters.Get().(*pageWriter)
	p.page(*answer)
	if p.err != nil {
		return p.err
	}
	err := writeAtOnce(w, r, p.body)
	if cap(p.body) <= maxPooledBytes {
		pageWriters.Put(p)
	}
	return err
}

func (p *pageWriter) page(answer project.SearchResult) {
	hits, result := answer.Hits, *answer.Result
	answer.Result, result.Hits = &result, nil
	rest, err := json.Marshal(answer)
	before, after, _ := bytes.Cut(rest, []byte("null")) // No text comes before the hits.
	p.body, p.err = append(append(p.body[:0], before...), '['), err
	for i := range hits {
		p.comma(i)
		p.hit(&hits[i])
	}
	p.body = append(append(append(p.body, ']'), after...), '\n')
}

func (p *pageWriter) hit(hit *index.Hit) {
	if hit.Fields == nil || hit.Explanation != nil || hit.GroupSize != 0 {
		p.value(hit)
		return
	}
	p.text(`{"id":`, hit.ID)
	p.raw(`,"score":`)
	p.value(hit.Score)
	p.raw(`,"fields":`)
	writeObject(p, hit.Fields, p.value)
	if len(hit.Forgiven) > 0 {
		p.raw(`,"forgiven":`)
		p.value(hit.Forgiven)
	}
	if len(hit.Highlights) > 0 {
		p.raw(`,"highlights":`)
		writeObject(p, hit.Highlights, p.snippet)
	}
	p.raw("}")
}

func (p *pageWriter) snippet(s index.Snippet) {
	p.body = strconv.AppendInt(append(p.body, `{"value":`...), int64(s.Value), 10)
	p.body = strconv.AppendInt(append(p.body, `,"start":`...), int64(s.Start), 10)
	p.body = strconv.AppendBool(append(p.body, `,"more":`...), s.More)
	p.raw(`,"parts":[`)
	for i, part := range s.Parts {
		p.comma(i)
		p.text(`{"text":`, part.Text)
		if part.Match {
			p.raw(`,"match":true`)
		}
		p.raw("}")
	}
	p.raw("]}")
}

func writeObject[T any](p *pageWriter, object map[string]T, write func(T)) {
	keys := make([]string, 0, 16)
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	p.raw("{")
	for i, key := range keys {
		p.comma(i)
		p.text("", key)
		p.raw(":")
		write(object[key])
	}
	p.raw("}")
}

func (p *pageWriter) value(value any) {
	var err error
	switch value := value.(type) {
	case string:
		p.text("", value)
	case int64:
		p.body = strconv.AppendInt(p.body, value, 10)
	case float64:
		p.body, err = jsontext.AppendFloat(p.body, value, 64)
	case time.Time:
		p.body, err = value.AppendText(append(p.body, '"'))
		p.raw(`"`)
	default:
		var marshalled []byte
		marshalled, err = json.Marshal(value)
		p.body = append(p.body, marshalled...)
	}
	if p.err == nil {
		p.err = err
	}
}

func (p *pageWriter) raw(text string) { p.body = append(p.body, text...) }

func (p *pageWriter) text(before, text string) {
	p.body = jsontext.AppendString(append(p.body, before...), []byte(text))
}

func (p *pageWriter) comma(item int) {
	if item > 0 {
		p.raw(",")
	}
}
