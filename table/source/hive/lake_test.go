package hive_test

import (
	"testing"

	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/schema/config"
)

func TestLakeTablesAreRefused(t *testing.T) {
	for _, url := range []string{t.TempDir(), blobtest.GCS(t) + "/warehouse"} {
		put(url, "a/dt=2024-05-01/part-0", "id,score\n1,2\n", "a/_delta_log/00000000000000000000.json", "{}")
		newWarehouse(t, config.Hive{Path: url + "/a"}).gives(url + "/a is a table in Delta format")
		put(url, "b/data/dt=2024-05-01/part-0", "id,score\n1,2\n", "b/data/dt=2024-05-01/_SUCCESS", "", "b/metadata/v1.metadata.json", "{}")
		newWarehouse(t, config.Hive{Path: url + "/b/data"}).gives(url + "/b is a table in Iceberg format")
	}
}
