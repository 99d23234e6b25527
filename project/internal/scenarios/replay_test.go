package scenarios_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// video is the part of a line that the replay checks by itself.
type video struct {
	Snapshot, Title      string
	Aid, State, Duration int64
	Stat                 struct{ View int64 }

	line []byte
}

func readDays(t *testing.T) (days [][]video) {
	data, err := os.ReadFile(testenv.Data(t, "bilibili-popular-daily", "videos.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	last := ""
	for line := range bytes.Lines(data) {
		v := video{line: line}
		if err := json.Unmarshal(line, &v); err != nil || v.Snapshot < last {
			t.Fatalf("%s is malformed or out of order: %v", line, err)
		}
		if v.Snapshot != last {
			days, last = append(days, nil), v.Snapshot
		}
		days[len(days)-1] = append(days[len(days)-1], v)
	}
	return days
}

func openVideos(t *testing.T) *testProject {
	files := map[string]string{}
	for _, name := range []string{"winnow.yaml", "video.proto"} {
		content, err := os.ReadFile(testenv.Data(t, "..", "example", "videos", name))
		if err != nil {
			t.Skip(err)
		}
		files[name] = string(content)
	}
	return openProject(t, "video", "videos", files)
}

// TestSixtyThreeDaysOfLiveWrites replays a real update stream onto the first day's build. After each day, that base
// with its deltas must answer as a fresh build does, and a daily rebuild must have the fresh build's bytes.
func TestSixtyThreeDaysOfLiveWrites(t *testing.T) {
	days, p := readDays(t), openVideos(t)
	live, release, err := p.Tables.Hold(t.Context(), p.table)
	p.check(err)
	defer func() { p.check(release()) }()

	latest := map[int64]video{}
	daily, scratch := t.TempDir(), t.TempDir()
	var compared int
	var reused int64
	for day, videos := range days {
		for part := range slices.Chunk(videos, 300) {
			var batch table.Batch
			for _, v := range part {
				mutation, _, err := live.UpsertJSON(nil, v.line)
				p.check(err)
				batch.Mutations, latest[v.Aid] = append(batch.Mutations, mutation), v
			}
			_, err := live.Write(t.Context(), batch)
			if p.check(err); day > 0 {
				p.update()
			}
		}
		if day == 0 {
			p.build(project.BuildOptions{})
		}
		fresh := p.build(project.BuildOptions{Out: filepath.Join(scratch, "fresh")})
		p.withPackage(fresh.URL, func(fresh *index.Package) {
			p.withPackage("", func(current *index.Package) {
				compared += p.sameAnswers(current, fresh, videoRequests(videos, days[max(day-1, 0)], days[0]))
				p.checkVideos(current, fresh, videos)
			})
			if day >= len(days)-3 {
				reused += p.build(project.BuildOptions{Out: daily}).ReusedTexts
				p.withPackage(daily, func(rebuilt *index.Package) { p.sameBytes(rebuilt, fresh) })
			}
		})
		p.check(os.RemoveAll(fresh.URL))
	}
	p.withPackage("", func(current *index.Package) {
		var indexed int64
		for _, v := range latest {
			if p.checkVideo(current, v) != nil {
				indexed++
			}
		}
		t.Logf("%d days, %d videos, %d documents in %d shards, %d answers with hits compared, %d texts reused",
			len(days), len(latest), indexed, len(current.Manifest.Shards), compared, reused)
		if len(days) != 63 || len(latest) != 17_268 || current.Count() != indexed || compared < 20*len(days) || reused == 0 {
			t.Errorf("the replay fell short; the package has %d documents", current.Count())
		}
	})
}

// videoRequests asks for some titles of each of the given days, beside a few that are asked every day.
func videoRequests(days ...[]video) []index.Request {
	requests := []index.Request{
		{Query: "原神 views:>1000000", CountAll: true, Highlight: true},
		{Query: "的", Limit: 50, Offset: 20, CountAll: true, Facets: []index.Facet{{Field: "category"}, {Field: "uploader"}}},
		{Query: `"中国"`, Sort: []string{"-like_rate"}, CountAll: true},
		{Sort: []string{"-views"}, Limit: 30, CountAll: true},
		{Query: "category:搞笑", Sort: []string{"published"}, CountAll: true},
	}
	for _, videos := range days {
		for i := 0; i < len(videos); i += len(videos)/4 + 1 {
			requests = append(requests,
				index.Request{Query: videos[i].Title, Plain: true, CountAll: true},
				index.Request{Query: videos[i].Title, Plain: true, Match: index.MatchAny, CountAll: true})
		}
	}
	return requests
}

func (p *testProject) checkVideos(current, fresh *index.Package, videos []video) {
	for i := 0; i < len(videos); i += 10 {
		id := strconv.FormatInt(videos[i].Aid, 10)
		got, err := current.Get(id)
		p.check(err)
		want, err := fresh.Get(id)
		if p.check(err); !reflect.DeepEqual(got, want) {
			p.Fatalf("document %s is %v, and in a fresh build %v", id, got, want)
		}
	}
}

// checkVideo compares a document with the last line of its video.
func (p *testProject) checkVideo(current *index.Package, v video) *index.Document {
	got, err := current.Get(strconv.FormatInt(v.Aid, 10))
	p.check(err)
	if wanted := v.State == 0 && v.Duration > 0; wanted != (got != nil) || wanted && (got.Fields["title"] != v.Title || got.Fields["views"] != v.Stat.View) {
		p.Fatalf("the document of %s is %v", v.line, got)
	}
	return got
}
