package forgive

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
)

const (
	pinyinQuality    = 0.8
	initialsQuality  = 0.6
	homophoneQuality = 0.7

	maxInitials     = 8
	maxParses       = 3
	longestSyllable = len("zhuang")
)

// A sound is the syllables, as places in analysis.Syllables, that one character may have.
type sound []uint16

func (s sound) fits(character rune) bool {
	return slices.ContainsFunc(analysis.Readings(character), func(syllable uint16) bool { return slices.Contains(s, syllable) })
}

// soundOf returns the syllable that is spelled so or, if open, those that start so.
func soundOf(spelling string, open bool) (s sound) {
	if spelling == "lue" || spelling == "nue" {
		spelling = spelling[:1] + "ve"
	}
	syllables := analysis.Syllables()
	i, _ := slices.BinarySearch(syllables, spelling)
	for ; i < len(syllables) && (syllables[i] == spelling || open && strings.HasPrefix(syllables[i], spelling)); i++ {
		s = append(s, uint16(i))
	}
	return s
}

// parsePinyin returns the few ways to read a text that have the fewest syllables. If open, the last may be unfinished.
func parsePinyin(text string, open bool) [][]sound {
	ways := make([][][]sound, len(text)+1) // For the text from each byte on.
	ways[len(text)] = [][]sound{nil}
	for start := len(text) - 1; start >= 0; start-- {
		for end := min(start+longestSyllable, len(text)); end > start; end-- {
			if first := soundOf(text[start:end], open && end == len(text)); first != nil {
				for _, rest := range ways[end] {
					ways[start] = append(ways[start], append([]sound{first}, rest...))
				}
			}
		}
		slices.SortStableFunc(ways[start], func(x, y []sound) int { return len(x) - len(y) })
		ways[start] = ways[start][:min(len(ways[start]), maxParses)]
	}
	return ways[0]
}

// parseInitials returns the ways to read a text as the first letters of syllables: zhsh is four, or zh and sh.
func parseInitials(text string) (ways [][]sound) {
	var single, paired []sound
	for i := range len(text) {
		single = append(single, soundOf(text[i:i+1], true))
		if i > 0 && text[i] == 'h' && strings.Contains("zcs", text[i-1:i]) {
			paired[len(paired)-1] = soundOf(text[i-1:i+1], true)
		} else {
			paired = append(paired, single[i])
		}
	}
	if len(paired) < len(single) {
		return [][]sound{single, paired}
	}
	return [][]sound{single}
}

// addPinyin reads a word as pinyin. One syllable is read together with those that follow it.
func (p *planner) addPinyin(f field, at int, rare bool) {
	text := analysis.Bare(p.Words[at].Text)
	if f.bulky || strings.ContainsFunc(text, func(r rune) bool { return r < 'a' || r > 'z' }) || p.lexicon(f, true).Empty() {
		return
	}
	add := func(form Form, sounds []sound) int64 {
		if form.Kind = Pinyin; !rare && len(sounds) < 3 { // Such as like, which is seldom meant as 立刻.
			form.doubt, form.quality = doubtful, form.quality*p.secondGuess()
		}
		return p.addSounds(f, form, sounds)
	}
	if sounds := p.syllablesFrom(at); len(sounds) > 1 {
		add(Form{From: at, To: at + len(sounds), quality: pinyinQuality}, sounds)
	}
	var documents int64
	for _, sounds := range parsePinyin(text, false) {
		if len(sounds) > 1 {
			documents += add(Form{From: at, To: at + 1, quality: pinyinQuality}, sounds)
		} else if rare && len(p.syllablesFrom(at)) == 1 {
			add(Form{From: at, To: at + 1, quality: initialsQuality, doubt: doubtful}, sounds)
		}
	}
	if documents == 0 && rare && p.unfinished && at == len(p.Words)-1 {
		for _, sounds := range parsePinyin(text, true) {
			if len(sounds) > 1 {
				documents += add(Form{From: at, To: at + 1, quality: pinyinQuality * unfinishedQuality}, sounds)
			}
		}
	}
	if rare && len(text) > 1 && len(text) <= maxInitials {
		for _, sounds := range parseInitials(text) {
			form := Form{From: at, To: at + 1, quality: initialsQuality}
			if documents > 0 || len(sounds) < 3 {
				form.doubt = doubtful
			}
			add(form, sounds)
		}
	}
}

// syllablesFrom returns the sounds of the words that are one syllable each, if those start at a word.
func (p *planner) syllablesFrom(from int) (sounds []sound) {
	soundAt := func(at int) sound { return soundOf(analysis.Bare(p.Words[at].Text), false) }
	if from > 0 && soundAt(from-1) != nil {
		return nil
	}
	for at := from; at < len(p.Words) && soundAt(at) != nil; at++ {
		sounds = append(sounds, soundAt(at))
	}
	return sounds
}

// addHomophones takes how many documents have the run as it was typed.
func (p *planner) addHomophones(f field, run string, form Form, documents int64) {
	var sounds []sound
	for _, character := range analysis.Bare(run) {
		sounds = append(sounds, analysis.Readings(character))
	}
	if form.Kind, form.doubt, form.quality = Homophone, doubtful, homophoneQuality; documents > 0 {
		form.quality *= p.secondGuess()
	}
	if own := (unheard{f.Number, form.From}); !f.bulky && !slices.Contains(p.index.unheard, own) && p.addSounds(f, form, sounds) == 0 {
		p.index.unheard = append(p.index.unheard, own)
	}
}

// addSounds adds the phrase of any characters that have some sounds. Words are found by their starts, so if the phrase starts
// within a word of the dictionary, the rest of it has to do.
func (p *planner) addSounds(f field, form Form, sounds []sound) int64 {
	const mostSkipped, fewestLeft = 2, 3
	if len(sounds) > 2*maxRun || slices.ContainsFunc(sounds, func(s sound) bool { return len(s) == 0 }) {
		return 0
	}
	// The last character of a bigram index is in the bigram before it. Otherwise a word may go on after the phrase.
	hasWords, last, known := f.Analyzer.Name() == analysis.Chinese, len(sounds)-1, p.lexicon(f, true)
	starting := make([][]lexicon.Term, len(sounds))
	for start := 0; start < len(sounds) && p.ctx.Err() == nil; start++ {
		starting[start] = termsWith(known, sounds[start:], hasWords && start < last || last == 0)
	}
	documents, skips := p.add(f, form, phraseOf(starting, 0)...), min(mostSkipped, max(len(sounds)-fewestLeft, 0))
	if documents > 0 || !hasWords || last == 0 {
		return documents
	}
	// Every other way needs the middle. Thousands of words may start with the last sound, so those are the last resort.
	if last-skips > 1 && p.find(f, form.Kind, phraseOf(starting[:last], skips)...).Documents == 0 {
		return 0
	}
	starting[last] = termsWith(known, sounds[last:], true)
	for skipped := 0; documents == 0 && skipped <= skips; skipped++ {
		documents = p.add(f, form, phraseOf(starting, skipped)...)
		form.quality, form.doubt = form.quality*unfinishedQuality, doubtful
	}
	return documents
}

// phraseOf takes the terms that may start at each character, and leaves out the first few characters. Single characters, and
// whatever starts at the last one, are the same in any phrase with that sound, and are marked as Outside.
func phraseOf(starting [][]lexicon.Term, skipped int) []analysis.QueryTerm {
	phrase := make([]analysis.QueryTerm, len(starting))
	for start, terms := range starting {
		for _, term := range terms {
			length := utf8.RuneCountInString(term.Key)
			for at := start; at < min(start+length, len(phrase)); at++ {
				variant := analysis.Variant{Text: term.Text, Offset: uint32(at - start), Outside: length == 1 || start == len(phrase)-1}
				phrase[at].Variants = append(phrase[at].Variants, variant)
			}
		}
	}
	phrase = phrase[skipped:]
	for at := range phrase {
		if len(phrase[at].Variants) == 0 {
			return nil
		}
		first, _ := utf8.DecodeRuneInString(phrase[at].Variants[0].Text)
		phrase[at].Text, phrase[at].Position = string(first), uint32(at)
	}
	return phrase
}

// termsWith returns the terms whose characters have the first few of some sounds, with single characters last.
// If mayGoOn, a term may be longer than the sounds.
func termsWith(known lexicon.Lexicon, sounds []sound, mayGoOn bool) []lexicon.Term {
	var words, singles []lexicon.Term
	for _, syllable := range sounds[0] {
		for _, first := range analysis.CharactersRead(syllable) {
			terms := known.StartingWith
			if len(sounds) == 1 && !mayGoOn {
				terms = known.Under
			}
			for term := range terms(string(first)) {
				if rest := term.Key[utf8.RuneLen(first):]; rest == "" {
					singles = append(singles, term)
				} else if hasSounds(rest, sounds[1:], mayGoOn) {
					words = append(words, term)
				}
			}
		}
	}
	return append(words, singles...)
}

func hasSounds(characters string, sounds []sound, mayGoOn bool) bool {
	for _, character := range characters {
		if len(sounds) == 0 {
			return mayGoOn
		}
		if !sounds[0].fits(character) {
			return false
		}
		sounds = sounds[1:]
	}
	return true
}
