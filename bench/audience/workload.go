package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/schema/config"
)

const audienceCount = 50

// templates filter, join and aggregate, with parameters in equalities, lists, ranges and thresholds.
var templates = map[string]string{
	"viewed": `SELECT user_id AS xxid FROM events
WHERE action = 'view' AND category = ${category} AND ts::DATE >= ${start}`,
	"bought": `SELECT e.user_id AS xxid FROM events e JOIN items i ON e.item_id = i.item_id
WHERE e.action = 'buy' AND i.brand IN (${brands})`,
	"spent": `SELECT user_id AS xxid FROM events WHERE action = 'buy'
GROUP BY user_id HAVING sum(price) >= ${minimum}`,
	"fan": `SELECT user_id AS xxid FROM events WHERE category = ${category}
GROUP BY user_id HAVING count(*) >= ${times}`,
	"active": `SELECT user_id AS xxid FROM events WHERE ts::DATE BETWEEN ${start} AND ${end}`,
	"priced": `SELECT user_id AS xxid FROM events WHERE price >= ${low} AND price < ${high}`,
	"frequent": `SELECT user_id AS xxid FROM events WHERE ts::DATE <= ${stat_date}
GROUP BY user_id HAVING count(*) >= ${times}`,
	"profile": `SELECT user_id AS xxid FROM users WHERE country = ${country} AND age BETWEEN ${youngest} AND ${oldest}`,
}

type params = map[string]any

// tag is the index-th of its template's tags.
type tag struct {
	template string
	index    int
	params   params
}

func (t tag) name() string { return fmt.Sprint(t.template, t.index) }

// workload is 200 tags and 50 audiences.
type workload struct {
	tags       []tag
	byTemplate map[string][]tag
	audiences  []audience
}

func daysAgo(n int) string {
	day, _ := time.Parse(time.DateOnly, lastDay) // a constant
	return day.AddDate(0, 0, -n).Format(time.DateOnly)
}

func newWorkload() *workload {
	w := &workload{byTemplate: map[string][]tag{}}
	add := func(template string, count int, paramsOf func(i int) params) {
		for i := range count {
			t := tag{template, i, paramsOf(i)}
			w.tags, w.byTemplate[template] = append(w.tags, t), append(w.byTemplate[template], t)
		}
	}
	add("viewed", 50, func(i int) params {
		return params{"category": fmt.Sprint("category", i/2), "start": daysAgo([]int{7, 30}[i%2])}
	})
	add("bought", 30, func(i int) params {
		return params{"brands": []string{fmt.Sprint("brand", i), fmt.Sprint("brand", 100+i)}}
	})
	add("spent", 20, func(i int) params { return params{"minimum": 50 + 10*i*i} })
	add("fan", 30, func(i int) params {
		return params{"category": fmt.Sprint("category", i/3), "times": []int{2, 3, 5}[i%3]}
	})
	add("active", 20, func(i int) params { return params{"start": daysAgo(4*i + 6), "end": daysAgo(4 * i)} })
	add("priced", 20, func(i int) params { return params{"low": 2 * i * i, "high": 2 * (i + 2) * (i + 2)} })
	add("frequent", 10, func(i int) params { return params{"times": 10 + i*i} })
	add("profile", 20, func(i int) params {
		return params{"country": fmt.Sprint("country", i/2), "youngest": 18 + 22*(i%2), "oldest": 39 + 33*(i%2)}
	})
	random := rand.New(rand.NewPCG(1, 2))
	for i := range audienceCount {
		a := audience{name: fmt.Sprint("audience", i), form: audienceForms[i%len(audienceForms)]}
		for place, pick := range random.Perm(len(w.tags))[:len(a.tags)] {
			a.tags[place] = w.tags[pick]
		}
		w.audiences = append(w.audiences, a)
	}
	return w
}

// audienceForms have a, b, c and d for tags. The parentheses leave no operator's precedence to matter.
var audienceForms = []string{"(a | b) - (c & d)", "((a | b) & c) - d", "((a | b) | c) & d", "(a & b) | (c - d)", "((a | b) | c) - d"}

type audience struct {
	name, form string
	tags       [4]tag
}

// spell writes the audience with each tag as operand gives it, and with the given words for &, | and -.
func (a audience) spell(operand func(tag) string, and, or, except string) string {
	return strings.NewReplacer("a", operand(a.tags[0]), "b", operand(a.tags[1]), "c", operand(a.tags[2]), "d", operand(a.tags[3]),
		"&", and, "|", or, "-", except).Replace(a.form)
}

// writeProject writes the workload as a Winnow project over the tables in dataDir.
func (w *workload) writeProject(dir, dataDir string) error {
	sources, tags, audiences := params{}, params{}, params{}
	for _, table := range tables {
		sources[table] = params{"path": filepath.Join(dataDir, table+".parquet")}
	}
	sources["events"].(params)["date"] = "ts"
	for _, t := range w.tags {
		given := params{}
		for name, value := range t.params {
			given[name] = value
			if name == "start" || name == "end" {
				given[name] = &yaml.Node{Kind: yaml.ScalarNode, Value: value.(string)} // unquoted, so a date
			}
		}
		tags[t.name()] = params{"template": t.template, "params": given}
	}
	for _, a := range w.audiences {
		audiences[a.name] = a.spell(tag.name, "&", "|", "-")
	}
	project, err := yaml.Marshal(params{"sources": sources, "tags": tags, "audiences": audiences,
		"entities": params{"user": params{"universe": "SELECT user_id AS xxid FROM users"}}})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, profiling.TemplateDir), 0o755); err != nil {
		return err
	}
	for name, text := range templates {
		if err := os.WriteFile(filepath.Join(dir, profiling.TemplateDir, name+".sql"), []byte(text+"\n"), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, config.FileName), project, 0o644)
}

// repeatTags adds copies of the tags, with their days and numbers moved, until there are total.
func (w *workload) repeatTags(total int) {
	for originals, i := w.tags, len(w.tags); i < total; i++ {
		t, step := originals[i%len(originals)], i/len(originals)
		t.index, t.params = 1000*step+t.index, maps.Clone(t.params)
		for name, value := range t.params {
			if number, isNumber := value.(int); isNumber {
				t.params[name] = number + step
			} else if name == "start" {
				t.params[name] = daysAgo(step)
			} else if name == "brands" {
				t.params[name] = []string{value.([]string)[0], fmt.Sprint("brand", 130+step)}
			}
		}
		w.tags = append(w.tags, t)
	}
}
