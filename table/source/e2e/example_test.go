package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestExample runs examples/sources: one table that all three kinds of source feed at once.
func TestExample(t *testing.T) {
	t.Run("Start", func(t *testing.T) { // the servers side by side
		for name, start := range map[string]func(*testing.T){
			"MariaDB": func(t *testing.T) { mariaDB(t) }, "Kafka": func(t *testing.T) { broker(t) },
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); start(t) })
		}
	})
	db := database{mariaDB(t), t}
	stock, changes := newTopic(t, broker(t), "stock"), newTopic(t, broker(t), "product-changes")
	p := &project{t: t, dir: t.TempDir(), env: []string{"MYSQL_PASSWORD=" + db.Password}}
	check(t, os.CopyFS(p.dir, os.DirFS("../../../examples/sources")))
	p.edit("127.0.0.1:3306", db.Address)
	p.edit("127.0.0.1:9092", stock.Address)
	db.exec(strings.Split(strings.TrimSuffix(string(must(os.ReadFile(p.dir+"/products.sql"))), ";\n"), ";\n")...)
	for line := range strings.Lines(string(must(os.ReadFile(p.dir + "/stock.jsonl")))) {
		stock.send("=" + line)
	}
	finds := func(query string, ids ...string) {
		t.Helper()
		eventually(t, func() string {
			var result struct{ Hits []struct{ ID string } }
			check(t, json.Unmarshal([]byte(p.run("index", "search", "products", query, "--json")), &result))
			var found []string
			for _, hit := range result.Hits {
				found = append(found, hit.ID)
			}
			if slices.Sort(found); !slices.Equal(found, ids) {
				return fmt.Sprintf("%s finds %v, not %v", query, found, ids)
			}
			return ""
		})
	}
	p.run("check")
	p.catchUp()
	p.run("index", "build", "products")
	finds("kettle in_stock:>0 rating:>4", "1")

	server := p.start("serve", "--listen", "127.0.0.1:0")
	db.exec("INSERT INTO products VALUES (4, 'Travel kettle', NULL, 19, NULL, NOW())", "DELETE FROM products WHERE product_id = 1")
	stock.send(`={"id": 4, "in_stock": 2}`, `={"id": 2, "in_stock": 7, "name": "not this source's"}`, `={"id": 1, "in_stock": 99}`, `3=`)
	p.write("warehouse/quality/dt=2024-05-03/000000_0", "1\x015\x011\n2\x014.2\x011\n4\x014.8\x011\n")
	p.write("warehouse/quality/dt=2024-05-03/_SUCCESS", "")
	finds("kettle in_stock:>0 rating:>4", "2", "4")
	// Row 3 has lost its stock and its rating, and keeps what the database gave it.
	finds("teapot in_stock:>0")
	finds("teapot price:35", "3")
	contains(t, p.run("table", "status"), "catalogue", "following", "dt=2024-05-03", "0 bytes")
	contains(t, strings.Join(changes.read(), "\n"), `3={"id":"3","cf_changed":["quality"]}`)

	url := regexp.MustCompile(`http://\S+`).FindString(server.output())
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(url, "/")+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(p.run("serve", "token")))
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	contains(t, string(must(io.ReadAll(response.Body))), `winnow_stream_up{kind="mysql",stream="catalogue",table="product"} 1`,
		`winnow_stream_lag_seconds{kind="kafka",stream="inventory",table="product"} 0`)
	server.interrupt(t)
}
