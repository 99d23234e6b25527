package analysis

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

// ParseUserDictionary returns the words of a user dictionary, whose file name is used in errors.
//
// Words are separated by line ends, spaces, commas, semicolons or bars, and may be quoted. Lines that
// start with # are comments. Fields with no two CJK characters in a row cannot affect segmentation and
// are left out, which takes care of headers and of the frequency and tag in jieba's format.
func ParseUserDictionary(name string, data []byte) ([]string, error) {
	data, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var words []string
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if strings.ContainsAny(line, "\x00\ufffd") {
			return nil, fmt.Errorf("%s:%d: the text is not UTF-8: save the file as UTF-8", name, number)
		}
		for field := range strings.FieldsFuncSeq(line, separatesUserWords) {
			runs, err := cjkRuns(foldWithLibraries(field))
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, number, err)
			}
			if len(runs) > 0 {
				words = append(words, field)
			}
			if len(words) > dictionary.MaxUserWords {
				return nil, fmt.Errorf("%s:%d: there are more words than the limit of %d", name, number, dictionary.MaxUserWords)
			}
		}
	}
	return words, nil
}

func separatesUserWords(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(`,;|"，；、`, r)
}

// foldUserWords returns the sorted, distinct dictionary entries for the user's words.
func foldUserWords(words []string) ([]string, error) {
	var entries []string
	for _, word := range words {
		runs, err := cjkRuns(strings.Map(dictionary.LoadSimplifier().Simplify, foldWithLibraries(word)))
		if err != nil {
			return nil, err
		}
		entries = append(entries, runs...)
	}
	if len(entries) > dictionary.MaxUserWords {
		return nil, fmt.Errorf("the user dictionary has %d words, and the limit is %d", len(entries), dictionary.MaxUserWords)
	}
	slices.Sort(entries)
	return slices.Compact(entries), nil
}

// cjkRuns returns the parts of a folded word that segmentation can keep together.
func cjkRuns(word string) ([]string, error) {
	var runs []string
	for _, run := range strings.FieldsFunc(word, func(r rune) bool { return infoOf(r)&cjk == 0 }) {
		length := utf8.RuneCountInString(run)
		if length > dictionary.MaxWordLength {
			return nil, fmt.Errorf("the user word %.10q… has %d characters, and the limit is %d: put one word on each line",
				run, length, dictionary.MaxWordLength)
		}
		if length > 1 {
			runs = append(runs, run)
		}
	}
	return runs, nil
}
