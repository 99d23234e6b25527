package profiling_test

import (
	"testing"

	"github.com/winnow-project/winnow/profiling"
)

func TestASourceThatCannotBeTypedSparesTheOthers(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a.csv": "u\n1,2,3\n", "templates/a.sql": "SELECT u AS xxid FROM a", "winnow.yaml": "sources:\n  a: {path: a.csv}\ntags:\n  a: {template: a}\n"})
	sound := []string{"b", "c", "d", "e", "f", "g", "h", "i"} // Some are still being read, or waiting, when the first fails.
	for _, name := range sound {
		p.write(name+".csv", "u\n1\n")
		p.write("templates/"+name+".sql", "SELECT u AS xxid FROM "+name)
		p.edit("winnow.yaml", "tags:\n", "  "+name+": {path: "+name+".csv}\ntags:\n  "+name+": {template: "+name+"}\n")
	}
	run := p.runWith(profiling.Options{KeepGoing: true})
	p.wantAbsent(run, "a")
	for _, name := range sound {
		p.want(run, name, "1")
	}
}
