package analysis

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/winnow-project/winnow/internal/testenv"
)

func readData(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(testenv.Data(t, path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func filmTexts(t testing.TB) (texts []string) {
	for _, decade := range []string{"1950", "1980", "2000", "2010"} {
		var films []struct{ Title, Extract string }
		if err := json.Unmarshal([]byte(readData(t, "wikipedia-movies", "movies-"+decade+"s.json")), &films); err != nil {
			t.Fatal(err)
		}
		for _, film := range films {
			texts = append(texts, film.Title+" "+film.Extract)
		}
	}
	return texts
}

func videoTexts(t testing.TB) (texts []string) {
	seen := map[string]bool{}
	for line := range strings.Lines(readData(t, "bilibili-popular-daily", "videos.jsonl")) {
		var video struct{ Title, Desc string }
		if err := json.Unmarshal([]byte(line), &video); err != nil {
			t.Fatal(err)
		}
		if !seen[video.Title] {
			seen[video.Title] = true
			texts = append(texts, video.Title+" "+video.Desc)
		}
	}
	return texts
}

func questionTitles(t testing.TB) []string {
	return strings.Split(readData(t, "zh-zhihu-questions", "titles.txt"), "\n")
}

func notHan(r rune) bool { return !unicode.Is(unicode.Han, r) }

func TestPhrasesFindAnyPartOfRealTitles(t *testing.T) {
	texts := videoTexts(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{Standard, Chinese} {
		a := mustNew(t, name, "原神", "星穹铁道")
		for range 1500 {
			text := texts[random.IntN(len(texts))]
			runs := strings.FieldsFunc(text, notHan)
			if len(runs) == 0 {
				continue
			}
			run := []rune(runs[random.IntN(len(runs))])
			start := random.IntN(len(run))
			part := string(run[start:min(len(run), start+1+random.IntN(6))])
			if got := marked(a, text, part, MatchPhrase); !strings.Contains(got, part) {
				t.Errorf("%s: phrase %s marks %q in %s", name, part, got, text)
			}
		}
	}
}

// The treebank is the reference both for where words end and for what people would search for.
func TestSegmentationAgainstTreebank(t *testing.T) {
	a := mustNew(t, Chinese)
	tokenizer := a.NewTokenizer()
	var reference, segmented, agreed, searched, found float64
	treebank := readData(t, "seg-ud-gsdsimp", "zh_gsdsimp-ud-dev.conllu") + readData(t, "seg-ud-gsdsimp", "zh_gsdsimp-ud-test.conllu")
	for sentence := range strings.SplitSeq(treebank, "\n\n") {
		var text string
		words := map[Span]bool{} // of Han characters only
		for line := range strings.Lines(sentence) {
			if fields := strings.Split(line, "\t"); len(fields) > 1 {
				if !strings.ContainsFunc(fields[1], notHan) {
					words[Span{len(text), len(text) + len(fields[1])}] = true
				}
				text += fields[1]
			}
		}
		terms := a.Analyze(text)
		for word := range words {
			reference++
			if word.End-word.Start > hanSize {
				searched++
				if matchesAll(a.Query(text[word.Start:word.End], MatchAll), terms) {
					found++
				}
			}
		}
		offset := 0
		for _, run := range strings.FieldsFunc(text, notHan) {
			offset += strings.Index(text[offset:], run)
			characters, folded := []rune(run), tokenizer.Split([]byte(run)).Text
			steps := tokenizer.dictionary.Segment(&tokenizer.lattice, []rune(string(folded[:len(folded)-padding])))
			for i := 0; i < len(steps); i += int(steps[i].Best) {
				size := len(string(characters[i : i+int(steps[i].Best)]))
				segmented++
				if words[Span{offset, offset + size}] {
					agreed++
				}
				offset += size
			}
		}
	}
	f1, recall := 2*agreed/(reference+segmented), found/searched
	t.Logf("F1 %.3f over %.0f words; a search finds %.4f of %.0f words of two or more characters", f1, reference, recall, searched)
	if !(f1 >= 0.75 && recall >= 0.97) {
		t.Errorf("F1 %.3f and recall %.3f, want at least 0.75 and 0.97", f1, recall)
	}
}
