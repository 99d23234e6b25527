package project

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser/fastscan"
	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/schema/config"
)

func init() {
	checks = append(checks, func(a *App, _ context.Context) error { return a.Project.CheckServe() })
}

// FileStamp changes whenever the project file or one of a table's schema files does.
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
		for _, file := range a.schemaFiles(a.Project.Tables[name].Proto) {
			stamps.WriteString(a.stamp(file))
		}
	}
	return stamps.String()
}

// schemaFiles returns a .proto file, and each place in which the compiler looks for what it imports, directly or not.
func (a *App) schemaFiles(proto string) []string {
	files := []string{a.Project.Resolve(proto)}
	for i := 0; i < len(files); i++ {
		// A file that is missing or wrong is for the compiler to report.
		text, _ := os.ReadFile(files[i])
		scanned, _ := fastscan.Scan(files[i], bytes.NewReader(text))
		for _, imported := range scanned.Imports {
			for _, dir := range []string{a.Project.Dir, filepath.Dir(files[0])} {
				if file := filepath.Join(dir, imported.Path); !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

func (a *App) stamp(file string) string {
	info, err := os.Stat(a.Project.Resolve(file))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
}
