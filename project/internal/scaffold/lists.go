package scaffold

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/schema/spelling"
)

const (
	hiveListSeparator = "\x02"
	hiveKeySeparator  = "\x03"

	// listSample is how many values decide whether a field holds lists.
	listSample = 20_000
	// Nearly all the items of a list are within these bounds, as few clauses of a sentence are.
	maxItemWords, maxItemLength = 5, 40
)

var (
	listName = regexp.MustCompile(`(^|_)(tags?|genres?|keywords|labels|categories|topics|skills|languages|countries)(_|$)`)
	// Commas come last, since the items between the others may hold them.
	listSeparators = []string{"|", ";", " / ", "、", "；", ",", "，"}
)

// findList looks for lists within a text field's values. If a load can divide them, the field becomes repeated.
// If not, it keeps the text, and its index field is to divide that at f.separator.
func (p *project) findList(f *field, inCells bool) {
	holds := func(part string) bool {
		return slices.ContainsFunc(f.values, func(v value) bool { return strings.Contains(v.text, part) })
	}
	style := spelling.Style{ListSeparator: p.sample.listSeparator}
	switch {
	case inCells && share(f.values, isBracketed) == 1:
		f.repeated, f.items = true, itemsOf(f.values, func(text string) []string {
			items, _ := bracketedItems(text)
			return items
		})
		return
	case inCells && style.ListSeparator == hiveListSeparator && holds(hiveKeySeparator):
		f.kind = typeTextMap
		return
	case inCells && style.ListSeparator == hiveListSeparator && holds(hiveListSeparator):
		f.repeated, f.items = true, itemsOf(f.values, style.Items)
		return
	case titleName.MatchString(f.name) || proseName.MatchString(f.name) || idName.MatchString(f.name):
		return
	}
	for _, separator := range slices.Concat([]string{style.ListSeparator}, listSeparators) {
		if separator == "" || !holds(separator) || !isListOf(f, separator) {
			continue
		}
		f.items = itemsOf(f.values, (&spelling.Style{ListSeparator: separator}).Items)
		if inCells && separator == style.Separator() {
			f.repeated, f.note = true, "split at "+scalar(separator)
		} else {
			f.separator = separator
		}
		return
	}
}

func bracketedItems(text string) (items []string, ok bool) {
	if items, ok = spelling.PythonList(text); ok {
		return items, true
	}
	ok = strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &items) == nil
	return items, ok
}

func isBracketed(text string) bool {
	_, ok := bracketedItems(text)
	return ok
}

func itemsOf(cells []value, split func(string) []string) (items []value) {
	for _, cell := range cells {
		for _, item := range split(cell.text) {
			items = append(items, value{cell.row, item})
		}
	}
	return items
}

// isListOf tells "Dramas, Comedies" from a sentence, and from "Austin, TX", whose parts each have their place.
func isListOf(f *field, separator string) bool {
	cells := f.values[:min(len(f.values), listSample)]
	split := (&spelling.Style{ListSeparator: separator}).Items
	divided := share(cells, func(text string) bool { return len(split(text)) > 1 })
	items := itemsOf(cells, split)
	switch {
	case divided < 0.02 || share(items, isShortItem) < 0.9 || share(cells, isEnclosed) > 0.1:
		return false
	case listName.MatchString(f.name):
		return true
	case share(items, isAmount) > 0.5:
		return false
	case separator == "|" && share(cells, func(text string) bool { return strings.Contains(text, " | ") }) == 0 && divided > 0.3:
		return true
	}
	// The words of names such as "James, Henry" move too, but there are always as many.
	fixed := share(cells, func(text string) bool { return len(split(text)) == len(split(cells[0].text)) }) == 1
	moving := shareThatMoves(cells, split)
	return moving > 0.6 || moving >= 0.25 && !fixed
}

func isShortItem(item string) bool {
	return utf8.RuneCountInString(item) <= maxItemLength && strings.Count(item, " ") < maxItemWords && !strings.ContainsAny(item, "。！？")
}

func isEnclosed(text string) bool {
	return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") || strings.HasPrefix(text, "{")
}

// isAmount is true of the parts of $1,234.50 and of coordinates.
func isAmount(item string) bool { return strings.Trim(item, "0123456789.-$€£¥₹% ") == "" }

// shareThatMoves returns the fraction of the items in lists of several that are first in one cell and later in another.
func shareThatMoves(cells []value, split func(string) []string) float64 {
	first, later := map[string]bool{}, map[string]bool{}
	var listed []value
	for _, cell := range cells {
		items := split(cell.text)
		for i, item := range items {
			if i == 0 {
				first[item] = true
			} else if item != items[0] { // as in "New York, New York"
				later[item] = true
			}
			if len(items) > 1 {
				listed = append(listed, value{cell.row, item})
			}
		}
	}
	return share(listed, func(item string) bool { return first[item] && later[item] })
}
