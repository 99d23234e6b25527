package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// DefaultPreviewTimeout is how long the console waits for a preview unless the project says otherwise.
const DefaultPreviewTimeout = 30 * time.Second

// Console holds the settings of the web console.
type Console struct {
	// PreviewTimeout limits a template's preview, and a count that no run can answer yet.
	PreviewTimeout time.Duration `yaml:"preview_timeout"`
}

// Schedule says when `winnow serve` starts the daily work, as HH:MM in the project's time zone.
type Schedule struct {
	Audiences string            `yaml:"audiences"`
	Indexes   map[string]string `yaml:"indexes"`
}

// ParseClock reads a time of day.
func ParseClock(text string) (hour, minute int, err error) {
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return 0, 0, fmt.Errorf("%q is not a time of day: write it as HH:MM, such as 06:30", text)
	}
	return clock.Hour(), clock.Minute(), nil
}

// CheckConsole validates the console and schedule sections.
func (p *Project) CheckConsole() error {
	var m mistakes
	m.unless(p.Console.PreviewTimeout >= 0, Key("console", "preview_timeout"), "give a positive duration, such as 30s")
	_, _, err := ParseClock(p.Schedule.Audiences)
	m.unless(err == nil || p.Schedule.Audiences == "", Key("schedule", "audiences"), "%w", err)
	for _, name := range slices.Sorted(maps.Keys(p.Schedule.Indexes)) {
		_, err := Lookup("index", p.Indexes, name)
		if err == nil {
			_, _, err = ParseClock(p.Schedule.Indexes[name])
		}
		m.unless(err == nil, Key("schedule", "indexes", name), "%w", err)
	}
	return errors.Join(m...)
}
