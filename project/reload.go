package project

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser/fastscan"
	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/schema/config"
)

// FileStamp changes whenever the project file or one of a table's schema files does.
func (p *Project) FileStamp() string {
	return stamp(p.Config.Resolve(config.FileName)) + p.schemaStamp()
}

// TableSettings changes with anything that work on tables and indexes depends on, and not with tags,
// audiences, funnels, retention or the console's settings.
func (p *Project) TableSettings() (string, error) {
	rest := *p.Config
	rest.Profiling, rest.Journeys = config.Profiling{}, config.Journeys{}
	rest.Schedule, rest.Console = config.Schedule{}, config.Console{}
	text, err := yaml.Marshal(rest)
	return string(text) + p.schemaStamp(), err
}

// ShareTables makes p use the tables that a Project with the same TableSettings has open.
func (p *Project) ShareTables(holder *Project) { p.Tables.shared = holder.Tables.shared }

func (p *Project) schemaStamp() string {
	var stamps strings.Builder
	for _, name := range p.Tables.Names() {
		for _, file := range p.schemaFiles(p.Config.Tables[name].Proto) {
			stamps.WriteString(stamp(file))
		}
	}
	return stamps.String()
}

// schemaFiles returns a .proto file, and each place in which the compiler looks for what it imports, directly or not.
func (p *Project) schemaFiles(proto string) []string {
	files := []string{p.Config.Resolve(proto)}
	for i := 0; i < len(files); i++ {
		// A file that is missing or wrong is for the compiler to report.
		text, _ := os.ReadFile(files[i])
		scanned, _ := fastscan.Scan(files[i], bytes.NewReader(text))
		for _, imported := range scanned.Imports {
			for _, dir := range []string{p.Config.Dir, filepath.Dir(files[0])} {
				if file := filepath.Join(dir, imported.Path); !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
}
