package browsertest

import (
	"path/filepath"
	"testing"

	"github.com/winnow-project/winnow/internal/embedding/embeddingtest"
	"github.com/winnow-project/winnow/internal/testenv"
)

func TestIndexIsBuiltSearchedAndRolledBack(t *testing.T) {
	b := generated(t).signIn("write")
	build := func() {
		t.Helper()
		b.click("header button", "Build")
		b.click("dialog button", "Start the build")
	}
	b.open("index?name=products")
	b.see(".empty", "Not built yet")
	b.look("index-unbuilt")
	b.winnow("table", "load", "product", b.path("products.jsonl"))
	build()
	b.see(".stat", "Documents 60")
	b.enter("[type=search]", "blue")
	b.see("[role=status]", "30 matches")
	b.see(".hits mark", "Blue")
	b.click(".facet button", "Brown Betty 10")
	b.see("[role=status]", "10 matches")

	b.winnow("table", "put", "product", `{"id": 100, "title": "Green kettle", "stock": 9007199254740993}`)
	b.open("index?name=products&q=kettle")
	b.see(".stat", "Every change is searchable")
	b.open("index?name=products&q=kettle")
	b.see(".facts", "stock 9,007,199,254,740,993")
	build()
	b.see("#toasts", "Build of products is done")
	b.click("[role=tab]", "Versions")
	b.see("tr", "Indexed 61")
	b.click("button", "Roll back to this")
	b.click("dialog button", "Roll back")
	b.see("tbody tr:nth-child(2)", "current")
	b.see("tr", "Indexed 60")
	b.see(".stat", "Documents 61") // The later edit is kept.
}

// The stand-in for a model gives texts with the same letters the same vector.
func TestSearchByMeaning(t *testing.T) {
	p := generated(t)
	p.edit("      brand:", "      meaning: {type: vector, embed: letters, from: title}\n      brand:")
	p.edit("tables:", "embeddings:\n  letters: {url: "+embeddingtest.Start(t).URL+", model: letters}\n\ntables:")
	p.winnow("table", "load", "product", p.path("products.jsonl"))
	p.winnow("table", "derive", "product")
	p.winnow("index", "build", "products")
	b := p.signIn("read")
	b.open("index?name=products&q=deR+topaet")
	b.see(".empty", "Nothing matches")
	b.choose("[aria-label='Match by']", "near")
	b.see(".hits li:first-child", "Red teapot")
	b.enter("[type=search]", "Blue")
	b.choose("[aria-label='Match by']", "hybrid")
	b.see(".hits li:first-child mark", "Blue")
}

func TestSearchOfExampleVideos(t *testing.T) {
	p := example(t, "videos")
	p.winnow("table", "load", "video", filepath.Join(testenv.Data(t), "bilibili-popular-daily", "videos.jsonl"))
	p.winnow("index", "build", "videos")
	b := p.signIn("write")
	b.look("home")
	b.click("nav a", "Indexes")
	b.look("indexes")
	b.click("td a", "videos")
	b.enter("[type=search]", "原神 views:>1000000")
	b.see(".hits h3 mark", "原神")
	b.see(".facet", "category")
	b.look("search")
	b.click("[role=tab]", "Versions")
	b.see("th", "Stage")
	b.look("versions")
}
