package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// indexField is one line under an index's fields.
type indexField struct {
	name, kind, from, analyzer, unit string
	boosted, unstored                bool
	values                           []value
}

// languageSample is how many values decide a field's analyzer.
const languageSample = 2000

// opening returns as much of a value as it takes to judge its language, in whole words.
func (v value) opening() string {
	const enough = 4 << 10
	if len(v.text) <= enough {
		return v.text
	}
	if end := strings.LastIndexFunc(v.text[:enough], func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }); end > 0 {
		return v.text[:end]
	}
	return v.text
}

var (
	proseName = regexp.MustCompile(`(^|_)(desc|description|text|body|content|summary|extract|abstract|comment|review|message)$`)
	timeName  = regexp.MustCompile(`time|date|stamp|created|updated|(^|_)(ts|at)$`)
	epochs    = map[string]*regexp.Regexp{"s": regexp.MustCompile(`^1\d{9}$`), "ms": regexp.MustCompile(`^1\d{12}$`)}
	// queryWord is a word that no analyzer drops and that has no meaning in a query.
	queryWord    = regexp.MustCompile(`\p{Han}{2,}|\p{L}{5,}`)
	englishWords = strings.Fields("the of and to is with for that was by")
	indexKinds   = map[string]string{typeInt: "int", typeFloat: "float", typeBool: "bool", typeTime: "time", typeString: "keyword"}
)

// chooseIndexFields indexes every scalar, and list of scalars, that is not within a list.
func (p *project) chooseIndexFields(m *message, prefix string) {
	for _, f := range m.fields {
		if f.message != nil && !f.repeated {
			p.chooseIndexFields(f.message, prefix+f.name+".")
		}
		chosen := indexField{from: prefix + f.name, kind: indexKinds[f.kind], values: f.values}
		isVector := f.repeated && f.kind == typeFloat
		if chosen.kind == "" || isVector || f == p.id && !titleName.MatchString(f.name) {
			continue
		}
		chosen.name = p.indexName(f, prefix)
		switch {
		case f.kind == typeString && (f.items != nil || f.repeated && listName.MatchString(f.name)):
			p.indexList(f, chosen)
			continue
		case f.kind == typeString && isProse(f.name, f.values):
			chosen.kind, chosen.analyzer = "text", analyzerFor(f.values)
			chosen.boosted = prefix == "" && titleName.MatchString(f.name)
		case f.kind == typeInt && timeName.MatchString(f.name):
			for unit, count := range epochs {
				if share(f.values, count.MatchString) > 0.9 {
					chosen.kind, chosen.unit = "time", unit
				}
			}
		}
		p.index = append(p.index, chosen)
	}
}

// indexList makes keywords of a list's items, for filters and facets. If they are phrases, a second field lets plain words find them.
func (p *project) indexList(f *field, keywords indexField) {
	if f.items != nil {
		keywords.values = f.items
	}
	words := indexField{kind: "text", from: keywords.from, values: keywords.values, unstored: true}
	if f.separator != "" {
		keywords.from += fmt.Sprintf(".split('%s').map(item, item.trim())", strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(f.separator))
	}
	p.index = append(p.index, keywords)
	if isProse(f.name, f.values) || isProse(f.name, words.values) {
		const suffix = "_words"
		name := []rune(keywords.name)
		words.name = p.indexNames.claim(string(name[:min(len(name), maxNameLength-len(suffix))]) + suffix)
		words.analyzer = analyzerFor(words.values)
		p.index = append(p.index, words)
	}
}

// indexName keeps a header that is a word in another script, so that queries can use it.
func (p *project) indexName(f *field, prefix string) string {
	name := strings.ReplaceAll(prefix, ".", "_") + f.name
	if prefix == "" && !notInName.MatchString(f.column) && strings.ContainsFunc(f.column, isCJK) {
		name = f.column
	}
	runes := []rune(name)
	name = string(runes[:min(len(runes), maxNameLength)])
	return p.indexNames.claim(name)
}

func isCJK(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// isProse reports whether people would search within a field, rather than filter on its whole value.
func isProse(name string, values []value) bool {
	if titleName.MatchString(name) || proseName.MatchString(name) {
		return true
	}
	const fewValues = 200
	kinds := distinct(values)
	isCategory := kinds <= fewValues && kinds*2 <= len(values)
	hasWords := func(text string) bool { return strings.Contains(text, " ") || strings.ContainsFunc(text, isCJK) }
	return !isCategory && share(values, hasWords) > 0.3
}

func analyzerFor(values []value) string {
	var han, otherCJK, letters, words, english int
	for i := 0; i < len(values); i += len(values)/languageSample + 1 {
		text := values[i].opening()
		for _, r := range text {
			switch {
			case unicode.Is(unicode.Han, r):
				han++
			case isCJK(r):
				otherCJK++
			case unicode.IsLetter(r):
				letters++
			}
		}
		for word := range strings.FieldsSeq(strings.ToLower(text)) {
			if words++; slices.Contains(englishWords, word) {
				english++
			}
		}
	}
	switch {
	case han*5 > letters && otherCJK*4 < han: // Japanese has more kana than that
		return "chinese"
	case english*12 > words:
		return "english"
	}
	return "standard"
}

// query returns the word that the most values of the leading text field share, or a keyword filter.
func (p *project) query() string {
	for _, fits := range []func(indexField) bool{
		func(f indexField) bool { return f.boosted },
		func(f indexField) bool { return f.kind == "text" },
		func(f indexField) bool { return f.kind == "keyword" },
	} {
		for _, f := range p.index {
			if !fits(f) {
				continue
			}
			if word := commonestWord(f); word != "" {
				return word
			}
		}
	}
	for _, f := range p.index {
		if f.kind == "int" || f.kind == "float" {
			return f.name + ":>=0"
		}
	}
	return ""
}

func commonestWord(f indexField) (best string) {
	counts := map[string]int{}
	for _, v := range f.values[:min(len(f.values), languageSample)] {
		words := queryWord.FindAllString(v.opening(), -1)
		if f.kind == "keyword" {
			if words = nil; !notInName.MatchString(v.text) {
				words = []string{f.name + ":" + v.text}
			}
		}
		for _, word := range words {
			if counts[word]++; counts[word] > counts[best] && !slices.Contains(longStopWords, strings.ToLower(word)) {
				best = word
			}
		}
	}
	return best
}

var longStopWords = strings.Fields("their there these those about which where would could other after")
