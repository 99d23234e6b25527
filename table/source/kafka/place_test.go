package kafka

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/table/source/testtable"
)

func TestAPlaceOfFormat1IsReadWhole(t *testing.T) {
	var stored struct{ Place place }
	testtable.Must(0, json.Unmarshal(testtable.Must(os.ReadFile("../testdata/kafka-v1.json")), &stored))
	if diff := cmp.Diff(place{Topic: "stock", TopicID: "TfluWlg+QEydrgd83SnPBw==", Next: []int64{2, 0, 1}}, stored.Place); diff != "" {
		t.Error(diff)
	}
}
