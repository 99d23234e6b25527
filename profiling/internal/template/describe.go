package template

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/sqltext"
	"github.com/winnow-project/winnow/schema/config"
)

// description matches `-- @description TEXT`, and `-- @describe PARAMETER TEXT`.
var description = regexp.MustCompile(`^--\s*@(?:description|describe\s+(\S+))\s+(.*\S)`)

// Description returns what the template says of one of its parameters, or for "" of itself.
func (t *Template) Description(param string) string {
	var lines []string
	for _, token := range t.Tokens {
		if token.Kind != sqltext.Comment {
			continue
		}
		if m := description.FindStringSubmatch(token.Text); m != nil && m[1] == param {
			lines = append(lines, m[2])
		}
	}
	return strings.Join(lines, " ")
}

// Sentence says whom the template selects with some parameters. The values stand where the description
// mentions them, or else at its end. A template with no description goes by the name given.
func (t *Template) Sentence(name string, params map[string]config.Param) string {
	values := map[string]string{dayName: spellDay(dayName), dayTextName: spellDay(dayName)}
	for _, p := range t.Params {
		given := params[p.Name]
		if given.IsZero() && p.Default != nil {
			given = *p.Default
		}
		values[p.Name] = spell(given)
	}
	mentioned := map[string]bool{}
	sentence := placeholder.ReplaceAllStringFunc(t.Description(""), func(mention string) string {
		name := placeholder.FindStringSubmatch(mention)[1]
		value, known := values[name]
		if !known {
			return mention
		}
		mentioned[name] = true
		return value
	})
	if sentence == "" {
		sentence = "Those whom " + name + " selects"
	}
	var rest []string
	for _, p := range t.Params {
		if !mentioned[p.Name] {
			rest = append(rest, p.Name+" is "+values[p.Name])
		}
	}
	if sentence = strings.TrimSuffix(sentence, "."); len(rest) > 0 {
		sentence += ", where " + strings.Join(rest, " and ")
	}
	return sentence + "."
}

func spell(given config.Param) string {
	if given.IsZero() {
		return "…"
	}
	if given.List == nil {
		return spellDay(given.Text)
	}
	var items []string
	for _, item := range given.List {
		items = append(items, spellDay(item.Text))
	}
	switch last := len(items) - 1; last {
	case -1:
		return "nothing"
	case 0:
		return items[0]
	default:
		return strings.Join(items[:last], ", ") + " or " + items[last]
	}
}

// spellDay puts a relative date in words, and leaves any other text as it is.
func spellDay(text string) string {
	m := relativeDate.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	if m[1] == "" {
		return "the run's day"
	}
	unit := map[string]string{"d": "day", "w": "week", "m": "month", "y": "year"}[m[3]]
	if m[2] != "1" {
		unit += "s"
	}
	side := map[string]string{"-": "before", "+": "after"}[m[1]]
	return m[2] + " " + unit + " " + side + " the run's day"
}

// mentions returns the places among tokens of those that are nothing but a placeholder, bare or in quotes.
func mentions(tokens sqltext.Span, name string) (places []int) {
	for i, token := range tokens {
		m := placeholder.FindStringSubmatch(token.Text)
		if m != nil && m[1] == name && m[0] == strings.Trim(token.Text, "'") {
			places = append(places, i)
		}
	}
	return places
}

// MatchedColumn returns the column that a parameter's values must equal, as in `country IN (${countries})`, or "".
func (t *Template) MatchedColumn(param string) string {
	tokens := t.Tokens.Compact()
	for _, i := range mentions(tokens, param) {
		column := i - 2
		switch {
		case tokens.At(i-1).Is("(") && tokens.At(i-2).Is("IN"):
			column--
		case !tokens.At(i-1).Is("=", "==", "!=", "<>", "LIKE", "ILIKE"):
			continue
		}
		if tokens.At(column).Is("NOT") {
			column--
		}
		if name := tokens.At(column); name.Kind == sqltext.Word || name.Kind == sqltext.QuotedName {
			return strings.Trim(name.Text, "\"`")
		}
	}
	return ""
}

// DependsOnName reports whether ${tag} can decide who is selected: it does more than fill the column `tag`.
func (t *Template) DependsOnName() bool {
	tokens := t.Tokens.Compact()
	for i, token := range tokens {
		found := placeholder.FindAllStringSubmatch(token.Text, -1)
		if !slices.ContainsFunc(found, func(m []string) bool { return m[1] == tagName }) {
			continue
		}
		alias := tokens.At(i + 1)
		if alias.Is("AS") {
			alias = tokens.At(i + 2)
		}
		if !alias.Is(tagName) {
			return true
		}
	}
	return false
}
