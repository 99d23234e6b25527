package scenarios_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer/embedding/embeddingtest"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// settings are the parts of the posts project that tests vary.
type settings struct {
	url      string
	model    string // small or large
	word     string // of the user dictionary
	minViews int
	uncached bool
	// allStored lets merges copy documents instead of reading their rows again.
	allStored bool
}

func (s settings) files() map[string]string {
	return map[string]string{
		"post.proto": `syntax = "proto3";
			message Post { int64 id = 1; string title = 2; repeated string notes = 3; string topic = 4; bool hidden = 5; int64 views = 6; int64 likes = 7; }`,
		"words.txt": s.word + "\n",
		"winnow.yaml": fmt.Sprintf(`
tables:
  post:
    proto: post.proto
    message: Post
    id: id
    families: {text: [title, notes], base: [topic, hidden], stat: [views, likes]}
    required: [text]
    range_rows: 40
embeddings:
  small: {url: %[1]q, model: small, batch: 8, attempts: 1}
  large: {url: %[1]q, model: large, batch: 8, attempts: 1}
indexes:
  posts:
    table: post
    where: "!hidden && views >= %[3]d"
    dictionary: words.txt
    cache_tokens: %[4]t
    fields:
      title: {type: text, analyzer: chinese, boost: 2}
      notes: {type: text, analyzer: chinese}
      english: {type: text, analyzer: english, from: title, stored: %[5]t}
      topic: {type: keyword}
      views: {type: int}
      likes: {type: int}
      meaning: {type: vector, embed: %[2]s, from: title}
`, s.url, cmp.Or(s.model, "small"), s.minViews, !s.uncached, s.allStored),
	}
}

func openPosts(t testing.TB, s settings) *testProject {
	return openProject(t, "post", "posts", s.files())
}

var words = strings.Fields("城市 图书馆 周末 猫咪 日常 国际 論壇 显卡 蓝星 漫游 者 的 新馆 running runs the cats RTX4090 🐱 ，")

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(7) {
		text.WriteString(words[random.IntN(len(words))] + " "[:random.IntN(2)])
	}
	return text.String()
}

var postRequests = func() (requests []index.Request) {
	for _, query := range append(words[:len(words):len(words)], "", `"城市图书馆"`, "蓝星漫游者", "猫咪 -日常", "图书 views:>20", "topic:b") {
		requests = append(requests, index.Request{Query: query, Limit: 500, Highlight: true})
	}
	return append(requests,
		index.Request{Query: "周末 猫咪 cats", Match: index.MatchAny, Limit: 7, Facets: []index.Facet{{Field: "topic"}}},
		index.Request{Sort: []string{"-views"}, Limit: 20},
		index.Request{Query: "城市", Near: &index.Near{Vector: embeddingtest.Vector("small", "城市", embeddingtest.Dimensions)}})
}()

// document is what an index with these settings holds for a row: nil if nothing.
func (s settings) document(row object) index.Fields {
	title, hasText := row["title"].(string)
	views, _ := row["views"].(int)
	likes, _ := row["likes"].(int)
	if !hasText || row["hidden"] == true || views < s.minViews {
		return nil
	}
	fields := index.Fields{"title": title, "views": int64(views), "likes": int64(likes)}
	if s.allStored {
		fields["english"] = title
	}
	if notes, _ := row["notes"].([]any); len(notes) > 0 {
		fields["notes"] = notes
	}
	if topic, _ := row["topic"].(string); topic != "" {
		fields["topic"] = topic
	}
	if text := strings.TrimSpace(title); text != "" {
		fields["meaning"] = embeddingtest.Vector(cmp.Or(s.model, "small"), text, embeddingtest.Dimensions)
	}
	return fields
}

func (s settings) documents(rows []object) map[string]index.Fields {
	all := map[string]index.Fields{}
	for _, row := range rows {
		if fields := s.document(row); fields != nil {
			all[fmt.Sprint(row["id"])] = fields
		}
	}
	return all
}

// difference describes one way in which an index is not as wanted. While vectors are delayed, one may be missing but never wrong.
func difference(got, want map[string]index.Fields, vectorsDelayed bool) string {
	for id, fields := range want {
		found := got[id]
		if vector := fields["meaning"]; vectorsDelayed && vector != nil && found != nil && found["meaning"] == nil {
			found["meaning"] = vector
		}
		if !reflect.DeepEqual(found, fields) {
			return fmt.Sprintf("document %s is\n  %v\nand should be\n  %v", id, found, fields)
		}
	}
	for id, fields := range got {
		if want[id] == nil {
			return fmt.Sprintf("document %s should not be there: %v", id, fields)
		}
	}
	return ""
}

func (p *testProject) expect(want map[string]index.Fields, vectorsDelayed bool) {
	p.Helper()
	if found := difference(p.documents(), want, vectorsDelayed); found != "" {
		p.Fatal(found)
	}
}

// withColdBuild builds rows in a project of their own, which caches no tokens and has nothing to reuse.
func (p *testProject) withColdBuild(s settings, rows []object, compare func(current, cold *index.Package)) {
	p.Helper()
	s.url, s.uncached = embeddingtest.Start(p).URL, true
	cold := openPosts(p.TB, s)
	cold.load(table.LoadOptions{}, rows...)
	cold.build(project.BuildOptions{})
	cold.withPackage("", func(fresh *index.Package) {
		p.withPackage("", func(current *index.Package) { compare(current, fresh) })
	})
}

func numberedPosts(count int) (rows []object) {
	for id := range count {
		rows = append(rows, object{"id": id, "title": "城市图书馆 " + strconv.Itoa(id), "views": id})
	}
	return rows
}

// storedPost is a row as the table prints it.
type storedPost struct {
	ID, Views, Likes json.Number
	Title            string
}

func (p *testProject) parsePost(fields []byte) (post storedPost) {
	p.check(json.Unmarshal(fields, &post))
	return post
}
