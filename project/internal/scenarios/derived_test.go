package scenarios_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer/derive"
	"github.com/winnow-project/winnow/indexer/embedding/embeddingtest"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// builtPosts is a project with 100 posts and their index.
type builtPosts struct {
	*testProject
	settings
	endpoint *embeddingtest.Server
	rows     []object
}

func buildPosts(t *testing.T) *builtPosts {
	b := &builtPosts{endpoint: embeddingtest.Start(t), rows: numberedPosts(100)}
	b.url = b.endpoint.URL
	b.testProject = openPosts(t, b.settings)
	b.load(table.LoadOptions{}, b.rows...)
	b.expectComputed(b.build(project.BuildOptions{}).Derived, 100, 100)
	return b
}

func (b *builtPosts) set(id int, field string, value any) {
	b.rows[id][field] = value
	b.put(object{"id": id, field: value})
}

func (b *builtPosts) expectRows(vectorsDelayed bool) {
	b.Helper()
	b.expect(b.settings.documents(b.rows), vectorsDelayed)
}

// expectComputed checks the counters, and that the endpoint saw as many texts as they say.
func (b *builtPosts) expectComputed(done []project.Derived, tokenized, embedded int64) {
	b.Helper()
	counts := map[string]int64{}
	for _, d := range done {
		counts[d.Kind] += d.Computed
	}
	if sent := b.endpoint.Embedded(); counts[derive.Tokens] != tokenized || counts[derive.Vectors] != embedded || int64(len(sent)) != embedded {
		b.Fatalf("computed %v and sent %q; want %d tokenized and %d embedded", counts, sent, tokenized, embedded)
	}
}

func (b *builtPosts) derive(options project.DeriveOptions) project.TableDerived {
	b.Helper()
	result, err := b.Indexes.DeriveTable(b.Context(), b.table, options)
	b.check(err)
	return result
}

func (b *builtPosts) expectNotice(part string) {
	b.Helper()
	if told := b.notices.take(); !strings.Contains(told, part) {
		b.Fatalf("the notices do not say %q:\n%s", part, told)
	}
}

func TestOnlyChangedTextsAreComputedAgain(t *testing.T) {
	b := buildPosts(t)
	b.expectRows(false)
	b.set(3, "title", "猫咪日常")
	b.set(4, "notes", []any{"周末", "新馆"}) // In the title's family, but no input of the vector.
	for id := 50; id < 80; id++ {
		b.set(id, "views", 1000+id)
	}
	b.expectComputed(b.build(project.BuildOptions{}).Derived, 2, 1)
	b.expectRows(false)
	b.withColdBuild(b.settings, b.rows, b.sameBytes)
	b.expectComputed(b.derive(project.DeriveOptions{All: true}).Derived, 0, 0)

	elsewhere := b.build(project.BuildOptions{Out: t.TempDir()})
	if elsewhere.CachedTexts != 102 {
		t.Errorf("%d texts took cached tokens; want all 100 titles and 2 notes", elsewhere.CachedTexts)
	}
	b.withPackage(elsewhere.URL, func(cached *index.Package) {
		b.withColdBuild(b.settings, b.rows, func(_, cold *index.Package) { b.sameBytes(cached, cold) })
	})
}

func TestRowsThatTheIndexLeavesOutAreSentNowhere(t *testing.T) {
	b := buildPosts(t)
	b.set(1, "hidden", true)
	b.set(1, "title", "a private matter")
	b.set(2, "title", " ")
	b.expectComputed(b.update().Derived, 0, 0)
	b.set(1, "hidden", false)
	b.expectComputed(b.update().Derived, 1, 1)
	b.expectRows(false)
}

func TestANewModelComputesAllVectorsOnceAndMixesNone(t *testing.T) {
	b := buildPosts(t)
	old := b.settings
	b.model = "large"
	b.rewrite(b.files())
	b.expectComputed(b.derive(project.DeriveOptions{}).Derived, 0, 100)
	// Until the next build the package keeps its own model, in deltas and in merges.
	for id := range 5 {
		b.set(id, "title", fmt.Sprint("周末 ", id))
		b.expectComputed(b.update().Derived, 1, 1)
	}
	b.expect(old.documents(b.rows), false)
	if got := b.search(index.Request{Near: &index.Near{Text: "周末 3"}, Limit: 1}); !slices.Equal(got, []string{"3"}) {
		t.Errorf("the text of post 3 is nearest to %v", got)
	}
	b.endpoint.Embedded()

	b.expectComputed(b.build(project.BuildOptions{}).Derived, 0, 5)
	b.expectRows(false)
	if pruned := b.derive(project.DeriveOptions{Prune: true}).Pruned; pruned != 0 {
		t.Errorf("pruned %d cells that the earlier version needs", pruned)
	}
	_, err := b.Indexes.Prune(t.Context(), b.index, "", 1)
	b.check(err)
	if pruned := b.derive(project.DeriveOptions{Prune: true}).Pruned; pruned != 100 {
		t.Errorf("pruned %d cells; want the old model's 100", pruned)
	}
	b.rewrite(old.files())
	b.expectComputed(b.build(project.BuildOptions{}).Derived, 0, 100)
}

func TestPruningSparesTheCellsOfPackagesBuiltElsewhere(t *testing.T) {
	b := buildPosts(t)
	out := filepath.Join(t.TempDir(), "shop@2")
	b.build(project.BuildOptions{Out: out})
	b.model = "large"
	b.rewrite(b.files())
	b.build(project.BuildOptions{})
	_, err := b.Indexes.Prune(t.Context(), b.index, "", 1)
	b.check(err)
	if pruned := b.derive(project.DeriveOptions{Prune: true}).Pruned; pruned != 0 {
		t.Errorf("pruned %d cells that the package in %s needs", pruned, out)
	}

	b.check(os.RemoveAll(out)) // It might be a disk that is not mounted.
	_, err = b.Indexes.DeriveTable(t.Context(), b.table, project.DeriveOptions{Prune: true})
	_, hold, refused := strings.Cut(fmt.Sprint(err), "--release '")
	if !refused {
		t.Fatalf("with the package out of reach, got %v", err)
	}
	_, err = b.Tables.Holds(t.Context(), b.table, []string{strings.TrimSuffix(hold, "'`")})
	b.check(err)
	if pruned := b.derive(project.DeriveOptions{Prune: true}).Pruned; pruned != 100 {
		t.Errorf("pruned %d cells; want the old model's 100", pruned)
	}
}

func TestAQueryIsNotEmbeddedByAnotherModelThanThePackages(t *testing.T) {
	b := buildPosts(t)
	b.rewrite(map[string]string{"winnow.yaml": strings.Replace(b.files()["winnow.yaml"], "model: small", "model: small, revision: two", 1)})
	b.withPackage("", func(current *index.Package) {
		_, err := b.Indexes.Search(t.Context(), current, index.Request{Near: &index.Near{Text: "周末"}})
		if _, refused := errors.AsType[*index.RequestError](err); !refused || !strings.Contains(err.Error(), "winnow index build posts") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAWordAddedToTheDictionaryLeavesTheOldPackageWhole(t *testing.T) {
	b := buildPosts(t)
	old := b.settings
	b.set(7, "title", "蓝星漫游者的周末")
	b.update()
	b.endpoint.Embedded()
	b.word = "星漫"
	b.rewrite(b.files())
	b.set(8, "title", "又见蓝星漫游者")
	// The table now caches the new dictionary's tokens, which the old package's deltas must not take.
	b.expectComputed(b.derive(project.DeriveOptions{}).Derived, 100, 1)
	b.update()
	if got := b.search(index.Request{Query: "蓝星漫游者", Sort: []string{"views"}}); !slices.Equal(got, []string{"7", "8"}) {
		t.Errorf("the old package finds %v", got)
	}
	b.withColdBuild(old, b.rows, func(current, cold *index.Package) { b.sameAnswers(current, cold, postRequests) })

	b.word = "星漫游"
	b.rewrite(b.files())
	b.expectComputed(b.build(project.BuildOptions{}).Derived, 100, 0)
	b.withColdBuild(b.settings, b.rows, b.sameBytes)
}

func TestAnEndpointThatIsDownDelaysVectorsAndLosesNothing(t *testing.T) {
	b := buildPosts(t)
	b.endpoint.Intercept(embeddingtest.Down)
	b.set(5, "title", "国际论坛")
	if update := b.update(); !strings.Contains(update.Derived[0].Delayed, "503") {
		t.Errorf("the update says %+v", update.Derived)
	}
	b.expectNotice("vectors of meaning in index posts are delayed")
	if got := b.testProject.documents()["5"]; got["title"] != "国际论坛" || got["meaning"] != nil {
		t.Errorf("post 5 is %v; want its new title and no stale vector", got)
	}
	if built := b.build(project.BuildOptions{}); built.MissingVectors != 1 {
		t.Errorf("the build counts %d missing vectors", built.MissingVectors)
	}
	b.endpoint.Intercept(nil)
	// The rows are as they were, so only the vector's cell can keep the last build's shard from being reused.
	b.expectComputed(b.build(project.BuildOptions{}).Derived, 0, 1)
	b.expectRows(false)

	b.endpoint.Intercept(embeddingtest.Down)
	b.model = "large"
	b.rewrite(b.files())
	if _, err := b.Indexes.Build(t.Context(), b.index, project.BuildOptions{}); err == nil || !strings.Contains(err.Error(), "0 vectors where the published package has 100") {
		t.Errorf("a build with no vectors gave %v", err)
	}
	b.build(project.BuildOptions{AllowShrink: true})
	b.endpoint.Intercept(nil)
	b.expectComputed(b.update().Derived, 0, 100)
	b.expectRows(false)
}

func TestAnInterruptedPassPaysForNoTextTwice(t *testing.T) {
	b := buildPosts(t)
	b.model = "large"
	b.rewrite(b.files())
	b.endpoint.Intercept(func(w http.ResponseWriter, r *embeddingtest.Request) bool {
		return slices.Contains(r.Input, "城市图书馆 60") && embeddingtest.Down(w, r)
	})
	b.derive(project.DeriveOptions{})
	before := int64(len(b.endpoint.Embedded()))
	if before == 0 || before == 100 {
		t.Fatalf("%d texts were embedded before the failure", before)
	}
	b.endpoint.Intercept(nil)
	b.expectComputed(b.derive(project.DeriveOptions{}).Derived, 0, 100-before)
}

func TestASlowEmbeddingCannotOverwriteANewerEdit(t *testing.T) {
	b := buildPosts(t)
	b.set(1, "title", "first")
	b.set(2, "title", "second")
	edit := sync.OnceFunc(func() {
		b.set(1, "title", "edited meanwhile")
		b.set(2, "notes", []any{"only the cell's other field"})
	})
	b.endpoint.Intercept(func(http.ResponseWriter, *embeddingtest.Request) bool { edit(); return false })
	if vectors := b.update().Derived[0]; vectors.Computed != 2 || vectors.Outdated != 1 {
		t.Errorf("got %+v; want the first of two results dropped", vectors)
	}
	b.expectRows(true)
	b.update()
	b.expectRows(false)
	if sent := b.endpoint.Embedded(); !slices.Equal(sent, []string{"edited meanwhile", "first", "second"}) {
		t.Errorf("sent %q", sent)
	}
}

func TestARefusedTextHoldsUpNoOther(t *testing.T) {
	b := buildPosts(t)
	b.endpoint.Intercept(func(w http.ResponseWriter, r *embeddingtest.Request) bool {
		if slices.Contains(r.Input, "forbidden") {
			http.Error(w, "against the policy", http.StatusBadRequest)
		}
		return slices.Contains(r.Input, "forbidden")
	})
	for id, title := range []string{"one", "forbidden", "three"} {
		b.set(id, "title", title)
	}
	if vectors := b.update().Derived[0]; vectors.Computed != 2 || vectors.Refused != 1 {
		t.Errorf("got %+v", vectors)
	}
	b.expectNotice("row 1: it answered 400 Bad Request")
	b.endpoint.Intercept(nil)
	b.endpoint.Embedded()
	b.expectComputed(b.derive(project.DeriveOptions{All: true}).Derived, 0, 1)
	b.update()
	b.expectRows(false)
}

func TestVectorsOfAnotherLengthAreNotStored(t *testing.T) {
	b := buildPosts(t)
	b.endpoint.Intercept(func(_ http.ResponseWriter, r *embeddingtest.Request) bool { r.Dimensions = 5; return false })
	b.set(1, "title", "after the server changed its model")
	b.update()
	b.expectNotice("5 dimensions where earlier vectors have 16")
	b.expectRows(true)
}

func TestTheKeyIsSentAndNeverStoredOrShown(t *testing.T) {
	const key = "sk-not-a-real-key"
	t.Setenv("POSTS_KEY", key)
	b := buildPosts(t)
	b.rewrite(map[string]string{"winnow.yaml": strings.Replace(b.files()["winnow.yaml"], "model: small", "model: small, key_env: POSTS_KEY", 1)})
	b.endpoint.Intercept(func(w http.ResponseWriter, r *embeddingtest.Request) bool {
		if slices.Contains(r.Input, "echo") {
			http.Error(w, "cannot serve "+r.Authorization, http.StatusBadGateway)
		}
		return slices.Contains(r.Input, "echo")
	})
	b.set(1, "title", "fine")
	b.expectComputed(b.build(project.BuildOptions{}).Derived, 1, 1)
	b.set(2, "title", "echo")
	b.update()
	b.expectNotice("cannot serve Bearer [key]")
	b.check(filepath.WalkDir(b.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), key) {
			t.Errorf("%s holds the key", path)
		}
		return err
	}))
}

func TestAServerEmbedsEditsAndShowsItsBacklog(t *testing.T) {
	b := buildPosts(t)
	b.endpoint.Intercept(embeddingtest.Down)
	b.serve()
	b.set(1, "title", "猫咪")
	b.eventually(func() string { return difference(b.testProject.documents(), b.settings.documents(b.rows), true) })
	var told string
	b.eventually(func() string {
		if told += b.notices.take(); strings.Contains(told, "vectors of index posts: embedding small") {
			return ""
		}
		return "no failure was reported"
	})
	if backlog := b.gauge("winnow_derive_backlog_changes", derive.Vectors); backlog != 1 {
		t.Errorf("the backlog is %v; want the one edit", backlog)
	}
	b.endpoint.Intercept(nil)
	b.eventually(func() string { return difference(b.testProject.documents(), b.settings.documents(b.rows), false) })

	// The server goes on with the model of a package that another process builds.
	b.model = "large"
	command := b.another()
	command.rewrite(b.files())
	command.build(project.BuildOptions{})
	b.set(2, "title", "显卡")
	b.eventually(func() string { return difference(b.testProject.documents(), b.settings.documents(b.rows), false) })
}

func TestARebuildTakesUnchangedTextsFromTheLastBuildIfThatIsSound(t *testing.T) {
	b := buildPosts(t)
	b.uncached = true
	b.rewrite(b.files())
	change := func(round int) {
		b.set(round, "title", fmt.Sprint("猫咪 ", round))
		for id := range b.rows {
			b.rows[id]["likes"] = round
		}
		b.load(table.LoadOptions{AsOf: time.Now()}, b.rows...)
	}
	// The delta replaces every document, so that the manifest no longer lists the base's shards.
	change(1)
	b.update()
	// Each post has a title under two analyzers.
	if built := b.build(project.BuildOptions{}); built.ReusedShards != 0 || built.ReusedTexts != 2*99 || built.TokenizedTexts != 2 {
		t.Errorf("got %+v", built.IndexVersion)
	}
	b.withColdBuild(b.settings, b.rows, b.sameBytes)

	for round, pattern := range []string{"shards/*.shard", "shards/*.result", "last-build.pb"} {
		paths, err := filepath.Glob(filepath.Join(b.Config.StatePath("indexes", b.index), pattern))
		b.check(err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			b.check(err)
			data[3] ^= 0x40
			b.check(os.WriteFile(path, data, 0o600))
		}
		change(2 + round)
		if built := b.build(project.BuildOptions{}); len(paths) == 0 || built.ReusedTexts != 0 {
			t.Errorf("%d texts were reused with %d damaged %s", built.ReusedTexts, len(paths), pattern)
		}
		b.withColdBuild(b.settings, b.rows, b.sameBytes)
	}
}
