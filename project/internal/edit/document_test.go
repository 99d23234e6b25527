package edit

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const project = `# The shop.
timezone:   Europe/London   # aligned by hand

tags:
  # Who spends.
  big: {template: spend, params: {minimum: 2000}} # reviewed

  nordic:
    template: in_countries # shared
    params:
      countries:
        - Denmark # not Greenland
        - Norway
  # More to come.

# Campaigns.
audiences:
  winback: big - nordic # weekly
`

func set(content, path, value string) (string, error) {
	var v Value
	if err := json.Unmarshal([]byte(value), &v); err != nil {
		return "", err
	}
	d, err := Parse([]byte(content))
	if err != nil {
		return "", err
	}
	changed, err := d.Set(strings.Split(path, "."), v)
	if err != nil {
		return "", err
	}
	return string(changed.Content()), nil
}

func TestSetRewritesOnlyTheEntry(t *testing.T) {
	for name, c := range map[string]struct{ path, value, old, new string }{
		"scalar":      {"audiences.winback", `"big | nordic"`, "big - nordic #", "big | nordic #"},
		"leading not": {"audiences.winback", `"!big"`, "big - nordic #", `"!big" #`},
		"parameter":   {"tags.big", `{"params": {"minimum": "007"}, "template": "spend"}`, "2000", "007"},
		"quoted":      {"tags.big", `{"template": "spend", "params": {"minimum": {"$quoted": "5"}}}`, "2000", `"5"`},
		"list": {
			"tags.nordic", `{"template": "in_countries", "params": {"countries": ["Sweden", "Denmark"]}}`,
			"- Denmark # not Greenland\n        - Norway", "- Sweden\n        - Denmark # not Greenland",
		},
		"new entry":   {"tags.all", `{"template": "t", "group": true, "entity": null}`, "to come.\n", "to come.\n  all: {template: t, group: true}\n"},
		"delete":      {"tags.big", `null`, "  big: {template: spend, params: {minimum: 2000}} # reviewed\n", ""},
		"delete last": {"audiences.winback", `null`, "  winback: big - nordic # weekly\n", ""},
		"no change":   {"timezone", `"Europe/London"`, "", ""},
		"new section": {
			"funnels.f", `{"window": "1d", "steps": [{"name": "a"}]}`,
			"weekly\n", "weekly\n\nfunnels:\n  f:\n    window: 1d\n    steps:\n      - {name: a}\n",
		},
	} {
		for spelling, respell := range map[string]func(string) string{
			"plain":   func(s string) string { return s },
			"windows": func(s string) string { return byteOrderMark + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(name+"/"+spelling, func(t *testing.T) {
				got, err := set(respell(project), c.path, c.value)
				if diff := cmp.Diff(respell(strings.Replace(project, c.old, c.new, 1)), got); err != nil || diff != "" {
					t.Errorf("error %v, difference:\n%s", err, diff)
				}
			})
		}
	}
}

func TestSetInOtherLayouts(t *testing.T) {
	for before, want := range map[string]string{
		"":                             "tags:\n  a: x\n",
		"# Empty.":                     "# Empty.\n\ntags:\n  a: x\n",
		"tags:\nother: 1\n":            "tags:\n  a: x\nother: 1\n",
		"tags: {} # none\n":            "tags: # none\n  a: x\n",
		"tags: # none\n":               "tags: # none\n  a: x\n",
		"tags: {b: y} # few\n":         "tags: {b: y, a: x} # few\n",
		"tags:\n    b: y":              "tags:\n    b: y\n    a: x\n",
		"z:\n    b: y\n":               "z:\n    b: y\n\ntags:\n    a: x\n",
		"tags:\n  a: |\n    # y\nz: 1": "tags:\n  a: x\nz: 1",
		`{"tags": {"b": 1}}`:           "{\"tags\": {\"b\": 1, a: x}}\n",
	} {
		if got, err := set(before, "tags.a", `"x"`); err != nil || got != want {
			t.Errorf("%q became %q, %v; want %q", before, got, err, want)
		}
	}
}

func TestSetRefusesToChangeWhatIsShared(t *testing.T) {
	const shared = "tags:\n  a: &base {template: t}\n  b: *base\n"
	for _, value := range []string{`{"template": "u"}`, `null`} {
		if got, err := set(shared, "tags.a", value); err == nil {
			t.Errorf("setting %s gave %q", value, got)
		}
	}
	if got, err := set(shared, "tags.c", `"x"`); err != nil || got != shared+"  c: x\n" {
		t.Errorf("adding beside an anchor gave %q, %v", got, err)
	}
}

func TestAnyTextIsStoredAsThatText(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"", "null", "~", "<<", "a: b", "a #b", "- a", "*a", "a\nb: c", " a", "{a}", "a, b", "---", "?", "\u2028"})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(awkward, rapid.String()).Draw(t, "text")
		value, _ := json.Marshal(map[string]any{"one": text, "list": []string{text}})
		changed, err := set(project, rapid.SampledFrom([]string{"tags.big", "tags.nordic", "tags.new"}).Draw(t, "path")+".params", string(value))
		if err != nil {
			t.Fatal(err)
		}
		d, _ := Parse([]byte(changed))
		var tags map[string]struct {
			Params struct {
				One  *string
				List []string
			}
		}
		if err := d.Get("tags").Decode(&tags); err != nil {
			t.Fatal(err)
		}
		for _, tag := range tags {
			if p := tag.Params; p.One != nil && *p.One == text && cmp.Equal(p.List, []string{text}) {
				return
			}
		}
		t.Fatalf("%q is not in\n%s", text, changed)
	})
}

func TestRevisionIgnoresCommentsAndOtherEntries(t *testing.T) {
	revision := func(old, replacement string) string {
		d, err := Parse([]byte(strings.Replace(project, old, replacement, 1)))
		if err != nil {
			t.Fatal(err)
		}
		return d.Get("tags", "big").Revision()
	}
	original := revision("", "")
	if revision("reviewed", "checked") != original || revision("Norway", "Finland") != original {
		t.Error("an unrelated edit changed the revision")
	}
	if revision("2000", "2001") == original || revision("2000", `"2000"`) == original {
		t.Error("an edit of the entry left the revision as it was")
	}
}

func FuzzSet(f *testing.F) {
	f.Add(project, `{"template": "t", "params": {"a": ["1", {"$quoted": "2"}]}}`)
	f.Add("tags: {big: &a [*a]}\r", `null`)
	f.Add("? tags\n: big: 1\n...\n", `"x"`)
	f.Fuzz(func(t *testing.T, content, value string) {
		changed, err := set(content, "tags.big", value)
		if err != nil {
			return
		}
		before, _ := Parse([]byte(content))
		after, err := Parse([]byte(changed))
		if err != nil || before.Get("audiences").Revision() != after.Get("audiences").Revision() {
			t.Fatalf("%q became %q: %v", content, changed, err)
		}
	})
}
