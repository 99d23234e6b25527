package api_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server/internal/servertest"
	"github.com/winnow-project/winnow/table"
)

// otherProcess shares nothing in memory with the server, and so reaches its tables as a command does.
func otherProcess(t *testing.T, dir string) *project.Project {
	t.Helper()
	p, err := project.Open(dir, progress.Discard{})
	must(t, err)
	return p
}

func TestAReloadCutsOffNoCommand(t *testing.T) {
	for name, edit := range map[string][2]string{
		"boost":  {"winnow.yaml", strings.Replace(videoProject, "type: text", "type: text, boost: 3", 1)},
		"table":  {"winnow.yaml", strings.Replace(videoProject, "tables:", "tables:\n  clip: {proto: video.proto, message: Video, id: id}", 1)},
		"schema": {"video.proto", videoProto + "message Other {}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newProject(t, "")
			s := servertest.Start(t, dir)
			command := otherProcess(t, dir)
			must(t, command.Tables.With(t.Context(), "video", func(*table.Table) error {
				writeFile(t, filepath.Join(dir, edit[0]), edit[1])
				must(t, s.Reload(t.Context()))
				_, err := command.Tables.PutRow(t.Context(), "video", []byte(`{"id": 1, "views": 7}`), nil)
				return err
			}))
			expect(t, s.Call(t, "GET", rows+"/1", ""), 200, `"views":7`)
		})
	}
}

func TestShutdownLetsACommandFinish(t *testing.T) {
	dir := newProject(t, "")
	s := servertest.Start(t, dir)
	command := otherProcess(t, dir)
	must(t, command.Tables.With(t.Context(), "video", func(*table.Table) error {
		go s.Stop()
		eventually(t, "the server takes no further command", func() bool {
			_, err := os.Stat(command.Config.StatePath("tables", "video", "owner", "socket"))
			return err != nil
		})
		_, err := command.Tables.PutRow(t.Context(), "video", []byte(`{"id": 1, "views": 7}`), nil)
		return err
	}))
}

func TestAReloadThatMetAPassingFaultIsTriedAgain(t *testing.T) {
	dir := newProject(t, "")
	s := servertest.Start(t, dir)
	obstacle := s.Project().Config.StatePath("tables", "clip")
	writeFile(t, obstacle, "a file where the table's folder goes")
	writeFile(t, filepath.Join(dir, "winnow.yaml"), strings.Replace(videoProject, "tables:", "tables:\n  clip: {proto: video.proto, message: Video, id: id}", 1))
	eventually(t, "the reload fails", func() bool { return len(s.Problems()) > 0 })
	must(t, os.Remove(obstacle))
	eventually(t, "it succeeds", func() bool { return len(s.Problems()) == 0 })
	expect(t, s.Call(t, "PATCH", "/v1/tables/clip/rows/1", `{"views": 1}`), 200)
}

func TestAChangeToAnImportedSchemaFileIsSeen(t *testing.T) {
	dir := newProject(t, "")
	writeFile(t, filepath.Join(dir, "video.proto"), `syntax = "proto3"; import "parts/owner.proto";
message Video { int64 id = 1; string title = 2; int64 views = 3; string kind = 4; Owner owner = 5; }`)
	writeFile(t, filepath.Join(dir, "winnow.yaml"), strings.Replace(videoProject, "[views]", "[views, owner]", 1))
	imported := filepath.Join(dir, "parts", "owner.proto")
	writeFile(t, imported, `syntax = "proto3"; message Owner { string name = 1; }`)
	s := servertest.Start(t, dir)
	must(t, s.Reload(t.Context()))
	writeFile(t, imported, `syntax = "proto3"; message Owner { string name = 1; string city = 2; }`)
	eventually(t, "the new field is stored", func() bool {
		s.Call(t, "PATCH", rows+"/1", `{"owner": {"name": "Ann", "city": "Oslo"}}`)
		return strings.Contains(s.Call(t, "GET", rows+"/1", "").Body, "Oslo")
	})
}
