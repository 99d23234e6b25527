package indexer_test

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/project"
)

// buildOnCluster returns the folders of shared storage that held a copy of the table when the job server was called,
// which hangs up.
func buildOnCluster(t *testing.T, staging string) (copies string, err error) {
	shared := t.TempDir()
	find := func() (folders string) {
		files, _ := fs.Glob(os.DirFS(shared), "*/*/*/*.sst")
		deeper, _ := fs.Glob(os.DirFS(shared), "*/*/*/*/*.sst")
		for _, file := range append(files, deeper...) {
			folders += strings.Split(file, "/")[0]
		}
		return folders
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	seen := make(chan string, 1)
	go func() {
		defer close(seen)
		for first := true; ; first = false {
			connection, err := server.Accept()
			if err != nil {
				return
			}
			if first {
				seen <- find()
			}
			_ = connection.Close()
		}
	}()
	settings := fmt.Sprintf("endpoint: %q, command: winnow, shared: [%q]", server.Addr(), shared)
	if staging != "" {
		settings += fmt.Sprintf(", staging: %q", filepath.Join(shared, staging))
	}
	c := newCatalogue(t, 2, "indexes:", "runners: {flink: {"+settings+"}}\nindexes:")
	_, err = c.Indexes.Build(t.Context(), "items", project.BuildOptions{Out: filepath.Join(shared, "out"), Runner: pipelines.Runner{Name: "flink"}})
	c.must(server.Close())
	c.equal("copies that are left", find(), "")
	return <-seen, err
}

func TestABuildOnAClusterExportsOnlyToItsStagingPlace(t *testing.T) {
	if copies, err := buildOnCluster(t, ""); copies != "" || err == nil || !strings.Contains(err.Error(), "staging is missing") {
		t.Fatalf("with no staging place, the table went to %q: %v", copies, err)
	}
	if copies, err := buildOnCluster(t, "private"); copies != "private" {
		t.Errorf("the table went to %q: %v", copies, err)
	}
}
