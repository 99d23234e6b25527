package profiling_test

import "testing"

func TestAnIDThatASpreadsheetDamagedFailsTheRun(t *testing.T) {
	for _, damaged := range []string{"#NAME?", "1.23457E+17"} {
		t.Run(damaged, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{
				"outs.csv":          "id,n\n#1,1\n,1\n" + damaged + ",1\n",
				"templates/all.sql": "SELECT id AS xxid FROM outs",
				"winnow.yaml":       "sources: {outs: {path: outs.csv, columns: {id: text}}}\ntags: {opted_out: {template: all}}",
			})
			p.runFails(`the xxid "` + damaged + `" is a`)
			p.edit("winnow.yaml", "columns:", `clean: {id: "nullif(id, '`+damaged+`')"}, columns:`)
			p.want(p.run(), "opted_out", "#1")
		})
	}
}
