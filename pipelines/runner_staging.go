package pipelines

import (
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/schema/config"
)

// exportsDir is Winnow's own within a staging folder.
const exportsDir = "winnow-exports"

// ExportsFolder returns where the runner's workers can read a copy of a table that the readers of the packages at out
// cannot. It is empty if the workers are in this process.
func (r Runner) ExportsFolder(out string) (string, error) {
	chosen, err := r.engine()
	if err != nil {
		return "", err
	}
	var staging string
	switch e := chosen.(type) {
	case jobServer:
		if e.waysToStartWorkers() == 0 {
			return "", nil
		}
		staging = e.settings.Staging
	case dataflowService:
		staging = e.settings.Staging
	default:
		return "", nil
	}
	const why = "the workers read an export of the whole table, with the rows and fields that the index leaves out"
	const instead = "or export the table yourself and pass --snapshot"
	section, folder := config.Key("runners", r.Name), blob.Join(staging, exportsDir)
	if staging == "" {
		return "", section.Errorf("staging is missing: %s. Set it to a private bucket or shared folder, %s", why, instead)
	}
	if _, apart := firstUnshared([]string{folder}, []string{out}); !apart && !blob.IsRemote(folder) || sameBucket(staging, out) {
		return "", section.Key("staging").Errorf("%s is where the packages are published, and %s. Choose another bucket or folder, %s",
			staging, why, instead)
	}
	return folder, r.Check(folder)
}

func sameBucket(a, b string) bool {
	bucket := func(url string) string {
		scheme, rest, _ := strings.Cut(url, "://")
		name, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + name
	}
	return blob.IsRemote(a) && bucket(a) == bucket(b)
}
