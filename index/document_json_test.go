package index

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestJSONDocumentsAreTheDocumentsMarshalled(t *testing.T) {
	for seed := range 2 {
		x, _ := randomIndex(t, seed, 500)
		var got, want strings.Builder
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		for document, err := range x.Documents() {
			if err != nil || encoder.Encode(document) != nil {
				t.Fatal(document, err)
			}
		}
		for document, err := range x.JSONDocuments() {
			if err != nil {
				t.Fatal(err)
			}
			got.WriteString(`{"id":"` + document.ID + `","fields":` + string(document.Fields) + "}\n")
		}
		if got.Len() == 0 || got.String() != want.String() {
			t.Errorf("got\n%.2000s\nwant\n%.2000s", &got, &want)
		}
	}
}
