package visitors

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/index/analysis"
)

// PinyinKind is reported beside the mean and not in it, since the peers need plug-ins for it.
const PinyinKind = "Pinyin"

// chineseKinds returns the counterparts of the English kinds. A typo is another character with the same reading, as an input
// method offers them: it is drawn from the catalogue's titles, so that common ones come more often.
func (c *Catalogue) chineseKinds() ([]Kind, error) {
	table, err := os.ReadFile("index/analysis/internal/dictionary/simplified.txt")
	traditional := map[rune]rune{}
	for line := range strings.Lines(string(table)) {
		pair := []rune(line)
		traditional[pair[1]] = pair[0]
	}
	bySound := map[uint16][]rune{}
	for _, item := range c.Items {
		for _, r := range item.Title {
			if readings := analysis.Readings(r); len(readings) == 1 {
				bySound[readings[0]] = append(bySound[readings[0]], r)
			}
		}
	}
	return []Kind{
		{Name: "Exact", Type: func(text string, _ *rand.Rand) string { return text }},
		{Name: "Typo", Type: func(text string, random *rand.Rand) string {
			characters := []rune(text)
			at := random.IntN(len(characters))
			if readings := analysis.Readings(characters[at]); len(readings) == 1 {
				characters[at] = bySound[readings[0]][random.IntN(len(bySound[readings[0]]))]
			}
			return ifChanged(text, string(characters))
		}},
		{Name: "Unfinished", Type: func(text string, _ *rand.Rand) string {
			characters := []rune(text)
			return string(characters[:len(characters)-1])
		}},
		{Name: "Traditional", Type: func(text string, _ *rand.Rand) string {
			return ifChanged(text, strings.Map(func(r rune) rune {
				if old, has := traditional[r]; has {
					return old
				}
				return r
			}, text))
		}},
		{Name: "Split", Type: func(text string, random *rand.Rand) string {
			characters := []rune(text)
			return string(slices.Insert(characters, 1+random.IntN(len(characters)-1), ' '))
		}},
		{Name: "Extra word", Type: AddWord(strings.Fields("视频 我要看 完整版 在线观看 高清 免费 下载 最新"), "")},
		{Name: PinyinKind, Type: func(text string, _ *rand.Rand) (pinyin string) {
			for _, r := range text {
				readings := analysis.Readings(r)
				if len(readings) != 1 {
					return ""
				}
				pinyin += analysis.Syllables()[readings[0]]
			}
			return pinyin
		}},
	}, err
}

func ifChanged(text, typed string) string {
	if typed == text {
		return ""
	}
	return typed
}
