package analysis

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// This is Snowball's English stemmer for words of the letters a to z, in place. The library gives the same stems ten
// times more slowly, which was a tenth of a build. Y stands for a y that is a consonant.

var irregularStems = map[string]string{
	"skis": "ski", "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie", "idly": "idl", "gently": "gentl", "ugly": "ugli", "early": "earli",
	"only": "onli", "singly": "singl", "sky": "sky", "news": "news", "howe": "howe", "atlas": "atlas", "cosmos": "cosmos", "bias": "bias", "andes": "andes",
}

// A suffixRule replaces a suffix, if that follows one of the letters in after, or any if there are none.
type suffixRule struct{ after, suffix, replacement string }

// suffixRules has rules by their last letter, the longest first. Only the longest that a word has is tried.
type suffixRules [26][]suffixRule

// parseRules reads rules of the form [AFTER:]SUFFIX[>REPLACEMENT].
func parseRules(list string) (rules suffixRules) {
	for text := range strings.FieldsSeq(list) {
		var rule suffixRule
		if after, rest, found := strings.Cut(text, ":"); found {
			rule.after, text = after, rest
		}
		rule.suffix, rule.replacement, _ = strings.Cut(text, ">")
		same := &rules[rule.suffix[len(rule.suffix)-1]-'a']
		*same = append(*same, rule)
		slices.SortFunc(*same, func(a, b suffixRule) int { return cmp.Compare(len(b.suffix), len(a.suffix)) })
	}
	return rules
}

var (
	doubleSuffixes = parseRules(`tional>tion enci>ence anci>ance abli>able entli>ent izer>ize ization>ize ational>ate ation>ate ator>ate alism>al
		aliti>al alli>al fulness>ful ousli>ous ousness>ous iveness>ive iviti>ive biliti>ble bli>ble l:ogi>og fulli>ful lessli>less cdeghkmnrt:li`)
	innerSuffixes = parseRules(`tional>tion ational>ate alize>al icate>ic iciti>ic ical>ic ful ness ative`)
	lastSuffixes  = parseRules(`al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize st:ion`)
)

// apply changes a suffix that starts no earlier than region.
func (rules *suffixRules) apply(word []byte, region int) []byte {
	last := word[len(word)-1] - 'a'
	if int(last) >= len(rules) {
		return word
	}
	for _, rule := range rules[last] {
		if !endsIn(word, rule.suffix) {
			continue
		}
		if start := len(word) - len(rule.suffix); start >= region && (rule.after == "" || strings.IndexByte(rule.after, word[start-1]) >= 0) {
			return append(word[:start], rule.replacement...)
		}
		break
	}
	return word
}

func endsIn(word []byte, suffix string) bool {
	return len(word) >= len(suffix) && string(word[len(word)-len(suffix):]) == suffix
}

func isVowel(b byte) bool {
	const vowels uint64 = 1<<('a'&63) | 1<<('e'&63) | 1<<('i'&63) | 1<<('o'&63) | 1<<('u'&63) | 1<<('y'&63)
	return vowels>>(b&63)&1 != 0
}

// regionAfter returns the end of the first consonant that follows a vowel, from start on.
func regionAfter(word []byte, start int) int {
	for i := start + 1; i < len(word); i++ {
		if isVowel(word[i-1]) && !isVowel(word[i]) {
			return i + 1
		}
	}
	return len(word)
}

func endsInShortSyllable(word []byte) bool {
	n := len(word)
	if n < 2 || isVowel(word[n-1]) || !isVowel(word[n-2]) {
		return false
	}
	return n == 2 || !isVowel(word[n-3]) && strings.IndexByte("wxY", word[n-1]) < 0
}

// stemLetters overwrites word. No stem is longer than its word.
func stemLetters(word []byte) []byte {
	if stem, irregular := irregularStems[string(word)]; irregular {
		return append(word[:0], stem...)
	}
	if len(word) < 3 {
		return word
	}
	for i, b := range word {
		if b == 'y' && (i == 0 || isVowel(word[i-1])) {
			word[i] = 'Y'
		}
	}
	first := regionAfter(word, 0)
	for _, prefix := range [...]string{"gener", "commun", "arsen"} {
		if bytes.HasPrefix(word, []byte(prefix)) {
			first = len(prefix)
		}
	}
	second := regionAfter(word, first)
	switch word = dropPlural(word); string(word) {
	case "inning", "outing", "canning", "herring", "earring", "proceed", "exceed", "succeed":
	default:
		word = dropSuffixes(dropTense(word, first), first, second)
	}
	for i, b := range word {
		word[i] = b | ('a' - 'A')
	}
	return word
}

func dropPlural(word []byte) []byte {
	switch n := len(word); {
	case endsIn(word, "sses"), n > 4 && (endsIn(word, "ies") || endsIn(word, "ied")):
		return word[:n-2]
	case endsIn(word, "ies"), endsIn(word, "ied"):
		return word[:n-1]
	case word[n-1] == 's' && word[n-2] != 's' && word[n-2] != 'u' && slices.ContainsFunc(word[:n-2], isVowel):
		return word[:n-1]
	}
	return word
}

func dropTense(word []byte, first int) []byte {
	stem := bytes.TrimSuffix(word, []byte("ly"))
	switch n := len(stem); {
	case endsIn(stem, "eed") && n-3 >= first:
		return stem[:n-1]
	case endsIn(stem, "ed") && !endsIn(stem, "eed") && slices.ContainsFunc(stem[:n-2], isVowel):
		stem = stem[:n-2]
	case endsIn(stem, "ing") && slices.ContainsFunc(stem[:n-3], isVowel):
		stem = stem[:n-3]
	default:
		return word
	}
	switch n := len(stem); {
	case n > 1 && stem[n-1] == stem[n-2] && strings.IndexByte("bdfgmnprt", stem[n-1]) >= 0:
		return stem[:n-1]
	case endsIn(stem, "at"), endsIn(stem, "bl"), endsIn(stem, "iz"), n == first && endsInShortSyllable(stem):
		return append(stem, 'e')
	}
	return stem
}

// dropSuffixes takes where the word's two regions start.
func dropSuffixes(word []byte, first, second int) []byte {
	if n := len(word); n > 2 && word[n-1]|('a'-'A') == 'y' && !isVowel(word[n-2]) {
		word[n-1] = 'i'
	}
	if word = doubleSuffixes.apply(word, first); endsIn(word, "ative") {
		word = innerSuffixes.apply(word, second)
	} else {
		word = innerSuffixes.apply(word, first)
	}
	word = lastSuffixes.apply(word, second)
	switch last := len(word) - 1; {
	case word[last] == 'e' && (last >= second || last >= first && !endsInShortSyllable(word[:last])), last >= second && endsIn(word, "ll"):
		return word[:last]
	}
	return word
}
