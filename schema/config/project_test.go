package config_test

import (
	"strings"
	"testing"

	"github.com/winnow-project/winnow/schema/config"
)

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"tabels: {}":                                 `winnow.yaml:1: unknown key "tabels"; did you mean "tables"`,
		"tables:\n  a:\n    required: text":          "winnow.yaml:3: tables.a.required: expected a list",
		"tables:\n  a: {}\n  a: {}":                  "winnow.yaml:3:",
		"tables:\n  ../a: {}":                        "winnow.yaml:2: tables.../a: a name has",
		"tables:\n\ta: {}":                           "winnow.yaml:2: this line is indented with a tab",
		"timezone:\u00a0UTC\ntables: {}":             "winnow.yaml:1: this line has a no-break",
		"indexes:\n  a:\n    where: !hidden":         "winnow.yaml:3: indexes.a.where: YAML reads a leading ! as a tag",
		"tables: {}\n---\nindexes: {}":               "a second YAML document",
		"\ntimezone: Mars/Olympus":                   "winnow.yaml:2: timezone: unknown time zone",
		"tables:\n  a: {range_rows: many}":           "winnow.yaml:2:",
		"tables:\n  a: &a {families: {x: *a}}":       "winnow.yaml:2:",
		"tables:\n  a: &a {idd: x}\n  b: {<<: [*a]}": `unknown key "idd"`,
	} {
		if _, err := config.Parse(".", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "tables:\n  影片: {id: aid}\n"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "---\n" + clean + "---\n", string(utf16)} {
		if project, err := config.Parse(".", []byte(text)); err != nil || project.Tables["影片"].ID != "aid" {
			t.Errorf("%q: %v", text, err)
		}
	}
}
