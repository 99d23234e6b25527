package mysql

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

func TestAPlaceOfFormat1IsReadWhole(t *testing.T) {
	data, err := os.ReadFile("../testdata/mysql-v1.json")
	var stored struct{ Place place }
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	want := place{
		Server: "server_id 1", Table: "shop.items", coordinate: coordinate{"binlog.000001", 1863}, Created: 1798883915,
		Fields: map[string]string{"id": "id", "title": "title"}, Zone: "UTC",
	}
	if err != nil || !reflect.DeepEqual(stored.Place, want) {
		t.Errorf("got %+v: %v", stored.Place, err)
	}
}
