package scaffold_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/project/internal/scaffold"
)

func fileOf(t *testing.T, name, text string) string {
	t.Helper()
	return filepath.Join(testenv.WriteFiles(t, map[string]string{name: text}), name)
}

func TestListsAreToldFromOtherText(t *testing.T) {
	for cells, want := range map[string]string{
		"Dramas, Comedies~Dramas~Comedies, Thrillers~Kids' TV":              "repeated string v",
		"cats|funny~dogs~news|world|today":                                  `v: {type: keyword, from: "v.split('|')`,
		"a; b~b; c~c; a":                                                    `v.split(';')`,
		"剧情 / 喜剧~喜剧~剧情":                                                     `v.split(' / ')`,
		"Austin, TX~Dallas, TX~New York, New York~Boston, MA":               "v: {type: text, analyzer: standard}",
		"James, Henry~Baldwin, James~Woolf, Virginia~Eliot, George":         "v: {type: text, analyzer: standard}",
		"$1,200~$200,100~$1":                                                "v: {type: keyword}",
		"Home | Shop~About | Shop~Cart | Shop":                              "v: {type: text, analyzer: standard}",
		"When it rains all day long, we stay in and read a book~Yes, we do": "v: {type: text, analyzer: standard}",
	} {
		text := "id,v\n"
		for i, cell := range strings.Split(cells, "~") {
			text += fmt.Sprintf("%d,\"%s\"\n", i, cell)
		}
		checkScaffold(t, fileOf(t, "f.csv", text), strings.Count(cells, "~")+1, want)
	}
	checkScaffold(t, fileOf(t, "f.jsonl", `{"id":1,"Genre":"Drama, Crime"}`), 1, "  string genre", `genre.split(',')`)
}

func TestAnIDDoesNotMergeMostRows(t *testing.T) {
	checkScaffold(t, fileOf(t, "f.csv", "id,title\n0,Heat\n0,Ran\n0,Up\n1,Big\n"), 4, "id_from: [title]", `The column "id" is not the id`)
	checkScaffold(t, fileOf(t, "f.csv", "id,title,views\n1,Heat,1\n2,Ran,1\n1,Heat,2\n2,Ran,2\n1,Heat,3\n"), 2, "id: id ")
	checkScaffold(t, fileOf(t, "f.csv", "id,n\n1,2\n1,2\n1,2\n"), 1, "id: id ")
	dumps := testenv.WriteFiles(t, map[string]string{"dt=2024-01-01/a.csv": "id,n\n1,1\n2,1\n", "dt=2024-01-02/a.csv": "id,n\n1,2\n2,2\n"})
	checkScaffold(t, dumps, 2, "id: id ")

	files, err := filereader.Expand(fileOf(t, "f.jsonl", `{"kind":"a","v":[1]}`+"\n"+`{"kind":"a","v":[2]}`+"\n"+`{"kind":"a","v":[3]}`))
	must(t, err)
	if _, err := scaffold.New(t.Context(), "f", files, scaffold.Options{}); err == nil || !strings.Contains(err.Error(), "tells its rows apart") {
		t.Errorf("got %v", err)
	}
}

func TestRepeatsAfterTheFirstRowsAreSeen(t *testing.T) {
	const perShop = 210_000
	var text strings.Builder
	text.WriteString("id,shop\n")
	for row := range 2 * perShop {
		fmt.Fprintf(&text, "%d,%d\n", row%perShop, row/perShop)
	}
	checkScaffold(t, fileOf(t, "f.csv", text.String()), 2*perShop, "id_from: [id, shop]")
}

func TestIDsAsSpreadsheetsWriteThem(t *testing.T) {
	checkScaffold(t, fileOf(t, "f.csv", "id,n\n17850.0,1\n17851.0,1\n"), 2, "  int64 id = 1;")
	files, err := filereader.Expand(fileOf(t, "f.csv", "id,n\n1,1\n,2\n3,3\n"))
	must(t, err)
	made, err := scaffold.New(t.Context(), "f", files, scaffold.Options{})
	if must(t, err); !strings.Contains(made.Config, "id: id ") || len(made.Notes) != 1 || !strings.Contains(made.Notes[0], "1 of the rows examined have no id") {
		t.Errorf("%s\n%v", made.Config, made.Notes)
	}
}

func TestPlaceholders(t *testing.T) {
	checkScaffold(t, fileOf(t, "f.jsonl", `{"id":1,"votes":"N/A"}`+"\n"+`{"id":2,"votes":"7"}`), 2, "optional int64 votes", "--null-text=N/A")
	checkScaffold(t, fileOf(t, "f.csv", "id,made\n1,0000-00-00 00:00:00\n2,2024-01-31 10:00:00\n"), 2, "Timestamp made")
	// As null, NA would take Namibia with it.
	checkScaffold(t, fileOf(t, "f.csv", "id,country,n\n1,NA,NA\n2,US,4\n"), 2, "string n = 3; // text because of")
}

func TestHiveListsAndMaps(t *testing.T) {
	files, err := filereader.Expand(fileOf(t, "f", "1\x01a\x02b\x01k\x03v\n"))
	must(t, err)
	var options scaffold.Options
	options.Names = []string{"id", "l", "m"}
	made, err := scaffold.New(t.Context(), "f", files, options)
	if must(t, err); !strings.Contains(made.Proto, "repeated string l = 2;\n  map<string, string> m = 3;") {
		t.Error(made.Proto)
	}
}
