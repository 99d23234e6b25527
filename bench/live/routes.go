package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const (
	consolePath = "/console/api/"
	expression  = "niche & (category[Drama] | category[Comedy])"
)

// route makes requests of one kind, each about other rows or words.
type route struct {
	name, method string
	// floor names the baseline's job. See floor/jobs.go.
	floor string
	// request is given the answer to first.
	request func(first []byte) (path string, body []byte)
	// first, if set, is a console call to make before each request.
	first *consoleCall
	// startsJob says that the answer is the id of a job, to be cancelled.
	startsJob bool
}

type consoleCall struct{ name, body string }

// noFloor is for a route that waits on purpose, or whose job the floor cannot do.
const noFloor = "none"

func (w *workload) id() string { return fmt.Sprint(w.ids[w.updates.IntN(len(w.ids))]) }

// with makes requests in which ID stands for some row's id, WORDS for two words of a document, and TYPED for those in a URL.
func (w *workload) with(method, name, floor, path, body string) route {
	return route{name: name, method: method, floor: floor, request: func([]byte) (string, []byte) {
		fill := strings.NewReplacer("ID", w.id(), "WORDS", w.words(), "TYPED", url.QueryEscape(w.words()), "NUMBER", fmt.Sprint(w.updates.IntN(10_000_000)))
		return fill.Replace(path), []byte(fill.Replace(body))
	}}
}

func (w *workload) readRoutes(token string) []route {
	get := func(name, floor, path string) route { return w.with(http.MethodGet, name, floor, path, "") }
	search := func(name, parameters string) route {
		return route{name: name, method: http.MethodGet, floor: "search", request: func([]byte) (string, []byte) { return searchPath + w.query() + parameters, nil }}
	}
	about := "?expression=" + url.QueryEscape(expression)
	return []route{
		get("Get a row", "read", rowsPath+"/ID"),
		{name: "Get 1,000 rows by id", method: http.MethodGet, floor: "read", request: func([]byte) (string, []byte) {
			ids := make([]string, 1000)
			for i := range ids {
				ids[i] = w.id()
			}
			return rowsPath + "?id=" + strings.Join(ids, "&id="), nil
		}},
		get("Scan 1,000 rows", "read", rowsPath+"?limit=1000&from=ID"),
		search("Search, 10 hits", ""),
		search("Search with a facet and highlights", "&facet=category&highlight"),
		{name: "Search by POST", method: http.MethodPost, floor: "search", request: func([]byte) (string, []byte) {
			values, _ := url.ParseQuery(w.query()) // It has just been encoded.
			return strings.TrimSuffix(searchPath, "?"), fmt.Appendf(nil, `{"query": %q}`, values.Get("q"))
		}},
		get("Suggest", noFloor, "/v1/indexes/docs/suggest?q=TYPED"),
		w.with(http.MethodPost, "Two searches at once", noFloor, "/v1/searches", `{"searches": [{"index": "docs", "query": "WORDS"}, {"index": "docs", "query": "WORDS", "limit": 3}]}`),
		w.with(http.MethodPost, "Meilisearch's search", noFloor, "/indexes/docs/search", `{"q": "WORDS", "filter": "views > 100", "facets": ["category"], "attributesToHighlight": ["*"]}`),
		w.with(http.MethodPost, "Meilisearch's facet search", noFloor, "/indexes/docs/facet-search", `{"q": "WORDS", "facetName": "category", "facetQuery": "co"}`),
		get("Compare an attribute", noFloor, "/v1/audiences/count?expression=reach>NUMBER"),
		get("Top 1,000 by an attribute", noFloor, "/v1/audiences/count?expression=top(1000,reach,reach<NUMBER)"),
		get("Distribution of an attribute", noFloor, "/v1/audiences/distribution?attribute=reach&expression=reach<NUMBER"),
		get("List tokens", "", "/v1/tokens"),
		get("Audit record", "", "/v1/audit"),
		get("Readiness", "", "/readyz"),
		get("List audiences", "", "/v1/audiences"),
		get("Count an expression", "count", "/v1/audiences/count"+about),
		get("Test membership", "explain", "/v1/audiences/contains"+about+"&id=ID"),
		get("Explain", "explain", "/v1/audiences/explain"+about+"&id=ID"),
		get("Tags of an id", "tags", "/v1/audiences/tags?id=ID"),
		get("Status", "", "/v1/status"),
		get("Health", "", "/healthz"),
		get("Metrics", "metrics", "/metrics"),
		get("Profile of goroutines", "profile", "/debug/pprof/goroutine"),
		get("OpenAPI file", "", "/openapi.yaml"),
		get("Console's page", "", "/"),
		get("Console's asset", "", "/assets/main.js"),
		get("Sign-in page", "", "/sign-in"),
		w.with(http.MethodPost, "Sign in", "", "/sign-in", "token="+token),
		w.with(http.MethodPost, "Sign out", "", "/sign-out", ""),
	}
}

func (w *workload) writeRoutes() []route {
	batch := func(name string, size int) route {
		return route{name: name, method: http.MethodPost, floor: "write", request: func([]byte) (string, []byte) {
			body, _ := w.batch(size, false)
			return rowsPath, body
		}}
	}
	return []route{
		w.with(http.MethodPatch, "Put a row, durably", "write", rowsPath+"/ID", `{"views": NUMBER}`),
		w.with(http.MethodDelete, "Delete a row", "write", rowsPath+"/ID", ""),
		w.with(http.MethodPatch, "Put a row and wait until it is searchable", noFloor, rowsPath+"/ID?wait", `{"views": NUMBER}`),
		batch("Write a batch of 100", 100),
		batch("Write a batch of 10,000", 10_000),
	}
}

func (w *workload) consoleRoutes() (routes []route) {
	sets := fmt.Sprintf(`"expression": %q`, expression)
	template := `{"name": "t", "text": "SELECT CAST(id AS TEXT) AS xxid FROM docs WHERE views > 10000"}`
	index, edited := `{"name": "docs"}`, `{"kind": "audiences", "name": "edited"}`
	funnel := `"kind": "funnels", "name": "again"`
	for _, call := range []struct{ name, floor, body string }{
		{"overview", "", "{}"},
		{"templates", "", "{}"},
		{"sources", "sql", "{}"},
		{"data-day", "", "{}"},
		{"definition", "yaml", edited},
		{"placeholders", "", template},
		{"preview", "sql", template},
		{"sets", "", `{"limit": 50}`},
		{"parse", "", "{" + sets + "}"},
		{"sizes", "sizes", "{" + sets + "}"},
		{"make-up", "make-up", `{"others": ["category"], "limit": 20, ` + sets + "}"},
		{"sample", "count", "{" + sets + "}"},
		{"explain", "explain", `{"id": "ID", ` + sets + "}"},
		{"overlap", "overlap", `{"expression": "popular", "others": ["niche"]}`},
		{"changes", "count", "{" + sets + "}"},
		{"tags-of", "tags", `{"id": "ID"}`},
		{"download-size", "export", `{"format": "csv", ` + sets + "}"},
		{"journeys", "", "{}"},
		{"indexes", "", "{}"},
		{"index-versions", "", index},
		{"index-fields", "", index},
		{"jobs", "", "{}"},
		{"runs", "", "{}"},
		{"schedule", "", "{}"},
		{"deliveries", "", "{}"},
		{"run", "sync", "{}"},
		{"build", "sync", index},
		{"roll-back", "sync", index},
	} {
		r := w.with(http.MethodPost, "`"+call.name+"`", call.floor, consolePath+call.name, call.body)
		r.startsJob = call.floor == "sync"
		routes = append(routes, r)
	}
	return append(routes,
		route{name: "`download`", method: http.MethodPost, floor: "export", first: &consoleCall{"download-size", "{" + sets + "}"}, request: func(size []byte) (string, []byte) {
			var counted struct{ Answer struct{ Ticket string } }
			_ = json.Unmarshal(size, &counted) // The download would be refused.
			return consolePath + "download", fmt.Appendf(nil, `{"format": "csv", "ticket": %q, %s}`, counted.Answer.Ticket, sets)
		}},
		route{name: "`journey`", method: http.MethodPost, floor: "funnel", first: &consoleCall{"definition", "{" + funnel + "}"}, request: func(definition []byte) (string, []byte) {
			var opened struct{ Revision string }
			_ = json.Unmarshal(definition, &opened) // The question would be refused.
			return consolePath + "journey", fmt.Appendf(nil, `{%s, "revision": %q}`, funnel, opened.Revision)
		}},
		route{name: "`deliver`", method: http.MethodPost, floor: "sync", startsJob: true, first: &consoleCall{"delivery-plan", `{"name": "warehouse"}`}, request: func(plan []byte) (string, []byte) {
			var planned struct{ Run string }
			_ = json.Unmarshal(plan, &planned) // The delivery would be refused.
			return consolePath + "deliver", fmt.Appendf(nil, `{"name": "warehouse", "run": %q}`, planned.Run)
		}},
		route{name: "`cancel`", method: http.MethodPost, first: &consoleCall{"run", "{}"}, request: func(job []byte) (string, []byte) {
			return consolePath + "cancel", job
		}},
		route{name: "`save`", method: http.MethodPost, floor: "save", first: &consoleCall{"definition", edited}, request: func(definition []byte) (string, []byte) {
			var old struct{ Revision, Value string }
			_ = json.Unmarshal(definition, &old) // The save would be refused.
			value := map[bool]string{true: "niche", false: "popular"}[old.Value == "popular"]
			return consolePath + "save", fmt.Appendf(nil, `{"kind": "audiences", "name": "edited", "revision": %q, "value": %q}`, old.Revision, value)
		}})
}
