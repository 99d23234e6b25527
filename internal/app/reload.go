package app

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/internal/config"
)

func init() {
	checks = append(checks, func(a *App, _ context.Context) error { return a.Project.CheckServe() })
}

// FileStamp changes whenever the project file or a table's schema file does.
func (a *App) FileStamp() string { return a.stamp(config.FileName) + a.schemaStamp() }

// TableSettings changes with anything that work on tables and indexes depends on, and not with tags,
// audiences, funnels, retention or the console's settings.
func (a *App) TableSettings() (string, error) {
	rest := *a.Project
	rest.Profiling, rest.Journeys = config.Profiling{}, config.Journeys{}
	rest.Schedule, rest.Console = config.Schedule{}, config.Console{}
	text, err := yaml.Marshal(rest)
	return string(text) + a.schemaStamp(), err
}

// ShareTables makes a use the tables that an App with the same TableSettings has open.
func (a *App) ShareTables(holder *App) { a.tables = holder.tables }

func (a *App) schemaStamp() string {
	var stamps strings.Builder
	for _, name := range slices.Sorted(maps.Keys(a.Project.Tables)) {
		stamps.WriteString(a.stamp(a.Project.Tables[name].Proto))
	}
	return stamps.String()
}

func (a *App) stamp(file string) string {
	info, err := os.Stat(a.Project.Resolve(file))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
}
