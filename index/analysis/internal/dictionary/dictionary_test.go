package dictionary

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestChecksumMatchesData(t *testing.T) {
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(wordList+simplifiedList))); got != Checksum {
		t.Error("the data files were edited or their line ends converted: run go generate")
	}
}

func TestSegmentAgreesWithPlainMap(t *testing.T) {
	costs := map[string]int64{}
	var words []string
	for line := range strings.FieldsSeq(wordList) {
		word := line[:len(line)-costDigits]
		cost, err := strconv.ParseInt(line[len(word):], 16, 8)
		if err != nil || cost <= 0 {
			t.Fatalf("bad line %q", line)
		}
		costs[word], words = cost, append(words, word)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	run := []rune(strings.Join(words, ""))
	steps := Load(nil).Segment(new(Lattice), run)
	cheapest := make([]int64, len(run)+1)
	for i := len(run) - 1; i >= 0; i-- {
		want := Step{cost: cheapest[i+1] + unknownCost, Best: 1, Content: steps[i].Content}
		for length := 1; length <= min(5, len(run)-i); length++ {
			cost, listed := costs[string(run[i:i+length])]
			if listed && length > 1 {
				want.words |= 1 << length
			}
			if listed && cost+cheapest[i+length] <= want.cost {
				want.cost, want.Best = cost+cheapest[i+length], uint8(length)
			}
		}
		if cheapest[i] = want.cost; steps[i] != want {
			t.Fatalf("at %s: %+v, want %+v", string(run[i:min(i+5, len(run))]), steps[i], want)
		}
	}
}
