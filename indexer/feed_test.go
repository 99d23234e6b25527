package indexer_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index"
)

// mirror is another search engine, which is kept by a feed.
type mirror struct {
	*catalogue
	name string
	held map[string]string
}

func (c *catalogue) newMirror(name string) *mirror { return &mirror{c, name, map[string]string{}} }

// feed returns how many documents and removals it was sent. It ends with outcome.
func (m *mirror) feed(outcome error) (sent int) {
	m.Helper()
	err := m.Indexes.Feed(m.Context(), "items", "", m.name, func(d index.JSONDocument) error {
		if sent++; d.Fields == nil {
			delete(m.held, d.ID)
		} else {
			m.held[d.ID] = string(d.Fields)
		}
		return nil
	}, func() error { return outcome })
	if !errors.Is(err, outcome) {
		m.Fatal(err)
	}
	m.equal("the mirror", m.held, m.documents(m.packageAt("")))
	return sent
}

var errCutOff = errors.New("cut off")

func TestFeedSendsEachConsumerWhatChanged(t *testing.T) {
	c := newCatalogue(t, 50)
	often, seldom := c.newMirror("a"), c.newMirror("a@b")
	c.equal("at first", []int{often.feed(nil), seldom.feed(nil)}, []int{50, 50})
	c.equal("with no change", often.feed(nil), 0)
	c.put(`{"id": 1, "views": 70}`, `{"id": 1, "views": 71}`, `{"id": 2, "hidden": true}`, `{"id": 3, "note": "unused"}`)
	c.delete(4)
	c.equal("before a failure", often.feed(errCutOff), 3)
	c.equal("after it", often.feed(nil), 3)
	c.equal("kept for the other", c.keptChanges(), 4)
	for range 5 {
		c.churn(30, 60)
		often.feed(nil)
	}
	c.build()
	c.equal("after a build", often.feed(nil), 0)
	seldom.feed(nil)
}

func TestFeedRemovesWhatAnUnfinishedFirstFeedSent(t *testing.T) {
	c := newCatalogue(t, 5)
	m := c.newMirror("default")
	m.feed(errCutOff)
	c.delete(3)
	m.feed(nil)
	c.equal("kept changes", c.keptChanges(), 0)
}

func TestFeedSendsEverythingAgainWhenTheConfigChanges(t *testing.T) {
	c := newCatalogue(t, 10)
	m := c.newMirror("default")
	m.feed(nil)
	c.delete(9)
	stricter := strings.NewReplacer("!hidden", "views > 1", "views: {type: int}", "plays: {type: int, from: views}").Replace(catalogueProject)
	c.must(os.WriteFile(filepath.Join(c.Config.Dir, "winnow.yaml"), []byte(stricter), 0o600))
	c.must(c.release())
	c.open(c.Config.Dir)
	c.build()
	m.feed(errCutOff)
	c.equal("documents", len(m.held), 7)
	_, err := c.Indexes.RollBack(t.Context(), "items", "", "", false)
	c.must(err)
	m.feed(nil)
	c.equal("afterwards", m.feed(nil), 0)
}
