package browsertest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random edits in two tabs")
	rounds = flag.Int("rounds", 12, "how many downloads to make among the random edits")
)

// meanings has, for each expression that the test writes, who is in it given who is in the tag recent.
var meanings = map[string]func(c *customer, isRecent bool) bool{
	"country - recent":         func(_ *customer, isRecent bool) bool { return !isRecent },
	"country[Spain] & recent":  func(c *customer, isRecent bool) bool { return livesIn("Spain")(c) && isRecent },
	"recent | country[Norway]": func(c *customer, isRecent bool) bool { return livesIn("Norway")(c) || isRecent },
	"country[France]":          func(c *customer, _ bool) bool { return livesIn("France")(c) },
}

var relativeStart = regexp.MustCompile(`stat_date - (\d+)d`)

func daysIn(text string) int {
	days, _ := strconv.Atoi(relativeStart.FindStringSubmatch(text)[1]) // It is digits.
	return days
}

// player edits either the tag recent or the audience lapsed, which uses it.
type player struct {
	*tab
	random *rand.Rand
	onTag  bool
}

func TestEveryDownloadIsWhatItsPageShowed(t *testing.T) {
	p := generated(t)
	p.winnow("audience", "run", "--date", lastDay, "--no-deliver")
	all, random := p.customers(), rand.New(rand.NewPCG(*seed, 0))
	players := []*player{{tab: p.signIn("write"), random: random}, {tab: p.signIn("write"), random: random}}
	for _, each := range players {
		each.reopen()
	}
	for range *rounds {
		for range 1 + random.IntN(3) {
			switch one := players[random.IntN(2)]; random.IntN(7) {
			case 0:
				one.reopen()
			case 1:
				p.winnow("audience", "run", "--date", lastDay, "--no-deliver")
			case 2, 3:
				one.change()
			default:
				one.change()
				one.save()
			}
		}
		players[random.IntN(2)].download(all)
	}
}

func (b *player) reopen() {
	b.onTag = b.random.IntN(2) == 0
	b.await("leaveWithoutAsking")
	b.open(map[bool]string{true: "tag?name=recent", false: "audience?name=lapsed"}[b.onTag])
	b.await("press", "[role=tab]", "Download")
}

func (b *player) change() {
	if b.onTag {
		b.enter("[name=param-start]", fmt.Sprintf("stat_date - %dd", 10+20*b.random.IntN(4)))
	} else {
		b.enter("[name=expression]", slices.Sorted(maps.Keys(meanings))[b.random.IntN(len(meanings))])
	}
}

// save says yes to every question.
func (b *player) save() {
	b.await("press", "header button", "Save")
	b.until("the save", func() (bool, error) { return probe[bool](b.tab, "settleQuestions") })
}

// attempt is what a page showed when its download was pressed, and the file that came of it.
type attempt struct{ Definition, Size, Rows, File string }

// download takes every remedy that the page offers until it gets a list, and compares that with what the page showed.
func (b *player) download(all customers) {
	var shown attempt
	b.until("a download", func() (_ bool, err error) {
		shown, err = probe[attempt](b.tab, "attemptDownload")
		return shown.File != "", err
	})
	meaning, days := meanings[shown.Definition], daysIn(b.read("winnow.yaml"))
	if b.onTag {
		meaning, days = func(_ *customer, isRecent bool) bool { return isRecent }, daysIn(shown.Definition)
	}
	got := idsIn(b.t, b.downloaded(shown.File))
	expectIDs(b.t, shown.Definition, got, all.where(func(c *customer) bool { return meaning(c, recent(days)(c)) }))
	if shown.Size != size(got) || shown.Rows != size(got)+" rows" {
		b.t.Errorf("the page showed %+v, and the list has %d ids", shown, len(got))
	}
}
