package runs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestManifestsReadAsTheStandardLibraryReadsThem(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*/manifests/*")
	if len(paths) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, path := range paths {
		var want Manifest
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &want) != nil {
			t.Fatal(path, err)
		}
		want.Sets["country"].Members["<\"\\\u2028\x01 原🐱"] = Tally{Count: 1<<64 - 1}
		if data, err = json.Marshal(&want); err != nil {
			t.Fatal(err)
		}
		if got, err := parseManifest(path, data); err != nil || !reflect.DeepEqual(got, &want) {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
}
