package indexer_test

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/blob"
)

func TestRowThatIsDeletedAndAddedAgainHasOneHit(t *testing.T) {
	c := newCatalogue(t, 20)
	for range 5 {
		c.delete(7)
		c.update()
		c.equal("deleted", c.hits("zebra"), "")
		c.put(`{"id": 7, "title": "zebra"}`)
		c.update()
		c.equal("added", c.hits("zebra"), "7")
	}
	c.checkAgainstFreshBuild()
}

func TestRowLeavesWhenItFailsWhereOrLacksARequiredFamily(t *testing.T) {
	c := newCatalogue(t, 3)
	c.put(`{"id": 1, "hidden": true}`, `{"id": 9, "views": 9}`)
	c.equal("removed", c.update().Removed, int64(2))
	c.equal("hidden", c.hits(""), "0 2")
	c.put(`{"id": 1, "hidden": false}`, `{"id": 9, "title": "late"}`)
	c.update()
	c.equal("shown", c.hits(""), "0 1 2 9")
}

func TestDocumentsThatArriveByDeltaMoveScores(t *testing.T) {
	c := newCatalogue(t, 300)
	score := func() float64 { return c.answer(c.packageAt(""), index.Request{Query: "w30 views:<300"}).Hits[0].Score }
	before := score()
	for id := 300; id < 310; id++ {
		c.put(fmt.Sprintf(`{"id": %d, "title": "w30", "views": %[1]d}`, id))
	}
	if c.update(); score() >= before {
		t.Errorf("the term is more frequent, yet its score went from %v to %v", before, score())
	}
	c.checkAgainstFreshBuild()
}

func TestUnusualIDsSurviveDeltasAndMerges(t *testing.T) {
	c := newCatalogue(t, 1)
	ids := []string{"0", "58", "4195730024608447034", "9007199254740993", "9223372036854775807"} // The third is "::::::::".
	for i, id := range ids {
		c.put(fmt.Sprintf(`{"id": %s, "title": "zebra", "views": %d}`, id, i))
		c.update()
	}
	c.equal("ids", c.hits("zebra"), strings.Join(ids, " "))
}

func TestChangeToAnUnusedFamilyWritesNoShard(t *testing.T) {
	c := newCatalogue(t, 3)
	c.put(`{"id": 1, "note": "for the warehouse"}`)
	if updated := c.update(); updated.Changes != 1 || updated.Indexed != 0 || updated.Deltas != 0 {
		t.Errorf("%+v", updated)
	}
	c.equal("kept changes", c.keptChanges(), 0)
}

func TestEveryDocumentCanLeave(t *testing.T) {
	c := newCatalogue(t, 2)
	c.delete(0)
	c.delete(1)
	c.equal("shards", c.update().Shards, 0)
	c.put(`{"id": 5, "title": "w0"}`)
	c.update()
	c.checkAgainstFreshBuild()
}

// One in ten updates stops dead after its first, second, third... change to the folder.
func TestManySmallDeltasLoseNothingAndLeaveFewFiles(t *testing.T) {
	c := newCatalogue(t, 500)
	errKilled, killed := errors.New("killed"), 0
	for n := range 200 {
		if c.churn(1, 600); n%10 == 0 {
			left := n / 10 % 5
			_, err := c.watched(func(_ string, change func() error) error {
				if left--; left < 0 {
					return errKilled
				}
				return change()
			}).Update(t.Context(), c.table)
			if errors.Is(err, errKilled) {
				killed++
			}
			c.must(c.packageAt("").Verify())
		}
		if updated := c.update(); updated.Deltas > 2 || c.files("deltas") != updated.Deltas || c.files("manifests") != 1 {
			t.Fatalf("after %d updates: %+v, in %d shard files and %d manifests", n, updated, c.files("deltas"), c.files("manifests"))
		}
	}
	if killed < 10 {
		t.Errorf("only %d updates were stopped", killed)
	}
	c.equal("kept changes", c.keptChanges(), 0)
	c.checkAgainstFreshBuild()
}

func TestMergesOfSeveralTiersKeepAnswersAndDropDeadDocuments(t *testing.T) {
	eachWayOfMerging(t, testMergesOfSeveralTiers)
}

func testMergesOfSeveralTiers(t *testing.T, edits []string) {
	c := newCatalogue(t, 12_000, edits...)
	for round := 1; round <= 20; round++ {
		c.churn(2000, 13_000)
		if updated := c.update(); updated.Deltas > 2+5+5 {
			t.Fatalf("round %d: %+v", round, updated)
		}
	}
	c.checkAgainstFreshBuild()
	var stored int64
	current := c.packageAt("")
	for _, listed := range current.Manifest.Shards {
		stored += listed.Documents
	}
	if stored > 3*current.Count() {
		t.Errorf("%d documents are stored for %d live ones", stored, current.Count())
	}
}

// A merge of the only delta-made documents must give the very bytes that a full build of them does.
func TestCopiedDocumentsKeepEveryKindOfValue(t *testing.T) {
	c := newCatalogue(t, 1, "views: {type: int}", `views: {type: int, stored: false},
    words: {type: text, from: "[title, '', blurb]"}, tags: {type: keyword, from: "[blurb, title, blurb]", stored: false},
    share: {type: float, from: "double(views) / -7.0"}, even: {type: bool, from: "views % 2 == 0"},
    seen: {type: time, from: views}, place: {type: vector, from: "[double(views), 0.3]", stored: false}`)
	c.delete(0)
	for id := 1; id <= 3; id++ {
		c.put(fmt.Sprintf(`{"id": %d, "title": "猫咪 %s", "blurb": "b", "views": %[1]d}`, id, c.title()), fmt.Sprintf(`{"id": %d, "title": ""}`, 9-id))
		c.update()
	}
	merged, fresh := c.packageAt("").Manifest.Shards, c.freshBuild().Manifest.Shards
	c.equal("shards and documents", []int64{int64(len(merged)), merged[0].Documents}, []int64{1, 6})
	c.equal("checksum", merged[0].Checksum, fresh[0].Checksum)
}

func TestMergeRefusesADamagedShard(t *testing.T) {
	c := newCatalogue(t, 5)
	for id := range 2 {
		c.put(fmt.Sprintf(`{"id": %d, "title": "zebra"}`, id))
		c.update()
	}
	name := c.packageAt("").Manifest.Shards[1].Name
	data, err := c.repository.Folder().ReadFile(t.Context(), name)
	c.must(err)
	c.must(blob.WriteFile(t.Context(), c.repository.Folder(), name, bytes.Replace(data, []byte("zebra"), []byte("cobra"), 1)))
	c.put(`{"id": 2, "title": "zebra"}`)
	if _, err := c.Indexes.Update(t.Context(), "items", ""); err == nil || !strings.Contains(err.Error(), name) {
		t.Fatal(err)
	}
	c.build()
	c.equal("hits", c.hits("zebra"), "0 1 2")
}

// Rows that are large beside their documents fill a shard while its file is still tiny.
func TestLargeRowsAreNotMergedOverAndOver(t *testing.T) {
	c := newCatalogue(t, 1, unstoredTitle...)
	blurb := strings.Repeat("x", 1<<20)
	var large []string
	for id := 1; id <= 3; id++ {
		c.put(fmt.Sprintf(`{"id": %d, "title": "zebra", "blurb": %q}`, id, blurb))
		c.update()
	}
	for _, listed := range c.packageAt("").Manifest.Shards {
		large = append(large, listed.Name)
	}
	for id := 4; id <= 9; id++ {
		c.put(fmt.Sprintf(`{"id": %d, "title": "small"}`, id))
		c.update()
	}
	for i, listed := range c.packageAt("").Manifest.Shards[:4] {
		c.equal("shard", listed.Name, large[i])
	}
}

func TestUpdateEndsThoughARivalAlwaysPublishesFirst(t *testing.T) {
	c := newCatalogue(t, 3)
	c.put(`{"id": 1, "title": "zebra"}`)
	rivals := 0
	_, err := c.watched(func(name string, change func() error) error {
		if path.Dir(name) == "manifests" {
			if rivals++; rivals > 5 {
				return errors.New("still trying")
			}
			c.put(fmt.Sprintf(`{"id": 2, "views": %d}`, 10+2*rivals))
			_, err := c.repository.Update(t.Context(), c.table)
			c.must(err)
			c.put(fmt.Sprintf(`{"id": 2, "views": %d}`, 11+2*rivals))
		}
		return change()
	}).Update(t.Context(), c.table)
	c.must(err)
	c.equal("hits", c.hits("zebra"), "1")
}

func BenchmarkSearchAfterSmallDeltas(b *testing.B) {
	for _, rows := range []int{2000, 100_000} {
		c := newCatalogue(b, rows)
		for range 200 {
			c.churn(1, rows)
			c.update()
		}
		for name, p := range map[string]*index.Package{"deltas": c.packageAt(""), "fresh": c.freshBuild()} {
			b.Run(fmt.Sprint(rows, "/", name), func(b *testing.B) {
				for b.Loop() {
					for _, request := range catalogueRequests {
						if _, err := p.Search(b.Context(), request); err != nil {
							b.Fatal(err)
						}
					}
				}
			})
		}
	}
}
