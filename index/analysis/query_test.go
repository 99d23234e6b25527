package analysis

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func matchesAll(query []QueryTerm, terms []Term) bool {
	for _, q := range query {
		if len(q.positionsIn(positionsOf(terms))) == 0 {
			return false
		}
	}
	return len(query) > 0
}

// marked returns the highlighted parts of a text, or nothing if the query does not match it.
func marked(a *Analyzer, text, query string, mode Mode) string {
	terms := a.Query(query, mode)
	if mode == MatchAll && !matchesAll(terms, a.Analyze(text)) {
		return ""
	}
	var parts []string
	for _, span := range a.Highlight(text, terms, mode) {
		parts = append(parts, text[span.Start:span.End])
	}
	return strings.Join(parts, "|")
}

func TestWhatQueriesFind(t *testing.T) {
	const all = "standard english chinese"
	for _, c := range []struct {
		analyzers, text, query string
		mode                   Mode
		want                   string
	}{
		{all, "周末去了城市图书馆新馆", "城市图书馆", MatchPhrase, "城市图书馆"},
		{all, "周末去了城市图书馆新馆", "图书馆", MatchPhrase, "图书馆"},
		{all, "周末去了城市图书馆新馆", "图书", MatchAll, "图书"},
		{all, "周末去了城市图书馆新馆", "馆", MatchAll, "馆|馆"},
		{all, "图书馆在城市", "城市图书馆", MatchPhrase, ""},
		{all, "猫咪🐱日常", "🐱", MatchAll, "🐱"},
		{all, "猫咪🐱日常", "猫", MatchAll, "猫"},
		{all, "大熊猫", "猫", MatchAny, "猫"},
		{all, "好👍🏽❤️", "👍 ❤", MatchAll, "👍🏽❤️"},
		{all, "ＲＴＸ４０９０显卡", "rtx4090", MatchAll, "ＲＴＸ４０９０"},
		{all, "ＲＴＸ４０９０显卡", "显卡", MatchAll, "显卡"},
		{all, "早上 好！", "天气 ！", MatchAny, ""},
		{all, "Learn C++ today", "C++", MatchAll, "C"},
		{all, "Re:Zero 第二季", "Re:Zero", MatchPhrase, "Re:Zero"},
		{all, "Re:Zero 第二季", "zero", MatchAll, "Zero"},
		{all, "at 12:30", `12:30"`, MatchPhrase, "12:30"},
		{all, "动画第 3 集合", "第3集", MatchPhrase, "第 3 集"},
		{all, "红色汽车", "红色 汽车", MatchPhrase, "红色汽车"},
		{all, "【原神】新角色", "原神", MatchAll, "原神"},
		{all, "神奇的草原", "原神", MatchAny, ""},
		{all, "Große Straße", "STRASSE", MatchAll, "Straße"},
		{all, "Cafe\u0301 noir", "café", MatchAll, "Cafe\u0301"},
		{all, "東京ｽｶｲﾂﾘｰ", "ツリー", MatchPhrase, "ﾂﾘｰ"},
		{all, "这是什么", "什么", MatchAny, "什么"},
		{all, "你说什么", "量子是什么", MatchAny, ""},
		{"chinese", "国际论坛", "國際論壇", MatchAll, "国际论坛"},
		{"chinese", "國際論壇", "论坛", MatchAll, "論壇"},
		{"standard", "产品和服务", "和服", MatchAll, "和服"},
		{"chinese", "产品和服务", "和服", MatchAll, ""},
		{"chinese", "日本和服", "和服", MatchAll, "和服"},
		{"chinese", "原神圣遗物", "原神", MatchPhrase, "原神"},
		{"chinese", "产品和服务", "和服", MatchPhrase, "和服"},
		{"chinese", "猫咪的视频", "猫视频", MatchAll, "猫|视频"},
		{"english", "The director’s films", "directors filming", MatchAll, "director’s|films"},
		{"english", "Lord of the Rings", "lord of the ring", MatchPhrase, "Lord of the Rings"},
		{"english", "Lord Rings", "lord of the ring", MatchPhrase, ""},
		{"english", "the end", "the", MatchAny, ""},
	} {
		for name := range strings.FieldsSeq(c.analyzers) {
			if got := marked(mustNew(t, name), c.text, c.query, c.mode); got != c.want {
				t.Errorf("%s: %q in mode %d marks %q in %q, want %q", name, c.query, c.mode, got, c.text, c.want)
			}
		}
	}
}

// Few characters, which form many overlapping words, give many segmentations.
func TestPhrasesAreSubstrings(t *testing.T) {
	characters := []rune("中国人民大学生活的")
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(length int) string {
		text := make([]rune, length)
		for i := range text {
			text[i] = characters[random.IntN(len(characters))]
			if i > 0 && random.IntN(2) == 0 {
				text[i] = characters[(strings.IndexRune(string(characters), text[i-1])/hanSize+1)%len(characters)]
			}
		}
		return string(text)
	}
	for _, a := range []*Analyzer{mustNew(t, Standard), mustNew(t, Chinese), mustNew(t, Chinese, "民大学生活的", "的的", "中国")} {
		for range 150 {
			phrase := draw(1 + random.IntN(5))
			query := a.Query(phrase, MatchPhrase)
			for range 30 {
				text := draw(1 + random.IntN(20))
				if got, want := len(a.Highlight(text, query, MatchPhrase)) > 0, strings.Contains(text, phrase); got != want {
					t.Fatalf("%s: phrase %s in %s: found is %t", a.Fingerprint(), phrase, text, got)
				}
			}
		}
	}
}
