package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestLongSection(t *testing.T) {
	text := "tags:\n"
	for i := range 3 * sectionPiece {
		text += fmt.Sprintf("  t%d: {template: t, params: {n: %[1]d}}\n", i)
	}
	if project, err := Parse(".", []byte(text)); err != nil || len(project.Tags) != 3*sectionPiece || project.Tags["t200"].Params["n"].Text != "200" {
		t.Fatalf("the tags are not all read: %v", err)
	}
	for last, want := range map[string]string{"t0: {}": `"t0" already defined at line 2`, "u: {templat: t}": `unknown key "templat"`} {
		_, err := Parse(".", []byte(text+"  "+last))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), fmt.Sprintf("winnow.yaml:%d:", 3*sectionPiece+2)) {
			t.Errorf("%s gives %v, want its line and %s", last, err, want)
		}
	}
}
