package kafka

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/source/testtable"
)

const (
	fields = `message Owner { string name = 1; int32 level = 2; }
		int64 id = 1; string title = 2; int64 views = 3; google.protobuf.Timestamp seen = 4; Owner owner = 5;`
	storedRow = `{"id": 1, "title": "old", "views": 1, "owner": {"name": "old", "level": 1}}`
)

// typed wraps a row in an envelope whose schema gives one column a logical type.
func typed(column, name, parameters, value string) string {
	return fmt.Sprintf(`{"schema": {"type": "struct", "fields": [{"field": "after", "fields": [{"field": %q, "name": %q, "parameters": {%s}}]}]},
		"payload": {"op": "u", "after": {"id": 1, %[1]q: %[4]s}}}`, column, name, parameters, value)
}

// Each message meets storedRow. The table's rows then contain want, or else the error does.
var messages = []struct{ format, key, value, want string }{
	{"json", "1", `{"views": 2, "owner": {"level": 2}}`, `"title":"old","views":2,"owner":{"name":"old","level":2}`},
	{"json", "some user", "\ufeff" + `{"ID": "1", "title": null}`, `"title":"","views":1`},
	{"json", "2", `{"id": 1, "views": 2}`, `"id":"1","title":"old","views":2`},
	{"json", "1", "\x00\x00\x00\x00\x07" + `{"views": 2}`, `"views":2`},
	{"whole", "1", `{"views": 2}`, `"title":"","views":2}`},
	{"json", "1", "", "no rows"},
	{"json", `"1"`, "", "no rows"},
	{"json", "\x00\x00\x00\x00\x00\x00\x00\x01", "", "no rows"},
	{"json", `{"schema": {"type": "struct"}, "payload": {"id": 1}}`, "", "no rows"},
	{"json", `{"schema": {"type": "int64"}, "payload": 1}`, "", "no rows"},
	{"json", "\x00\x00\x00\x00\x07" + `1`, "", "no rows"},
	{"json", "\x00\x00\x00\x00\x07" + `"1"`, "", "or else the 8-byte number"},
	{"protobuf", "\x00\x00\x00\x00\x07" + `"1"`, "\x18\x02", "or else the 8-byte number"},
	{"whole", "1", `{"views": 2, "owner": null, "title": "__debezium_unavailable_value"}`, `"title":"old","views":2}`},
	{"json", "user-123", "", `"user-123" is not an id`},
	{"json", "", `{"views": 2}`, "the id is missing"},
	{"json", "1", `{"op": "c", "after": {"id": 1}}`, "check `format`"},
	{"json", "1", `[1]`, "not a JSON object"},
	{"protobuf", "1", "\x18\x02", `"id":"1","title":"old","views":2`},
	{"protobuf", "", "\x00\x00\x00\x00\x07\x00\x08\x01\x18\x02", `"views":2`},
	{"protobuf", "", "\x00\x00\x00\x00\x07\x04\x02\x00\x08\x01\x18\x02", `"views":2`},
	{"protobuf", "1", `{"views": 2}`, "not the table's protobuf message"},
	{"debezium", "", `{"op": "u", "after": {"id": 1, "title": "__debezium_unavailable_value", "views": null, "owner": "{\"level\": 2}"}}`,
		`"title":"old","views":0,"owner":{"name":"","level":2}`},
	{"debezium", "", `{"op": "u", "before": {"id": 1}, "after": {"id": 2, "title": "moved"}}`, `[{"id":"2","title":"moved","views":0}]`},
	{"debezium", "", `{"op": "d", "before": {"id": 1, "views": "unreadable"}, "after": null}`, "no rows"},
	{"debezium", `{"id": 1}`, `{"op": "d", "before": null}`, "no rows"},
	{"debezium", `{"id": 1}`, `{"schema": null, "payload": null}`, "no rows"},
	{"debezium", "", `{"op": "m"}`, `"title":"old"`},
	{"debezium", "", `{"op": "t"}`, "truncated"},
	{"debezium", "", `{"op": "c"}`, "no row under after"},
	{"debezium", "", `{"id": 1}`, "not a Debezium envelope"},
	{"debezium", "", `{"op": "c", "after": {"id": 1`, "not valid JSON"},
	// 0xCFC7 is -12345 in two's complement, and 19,782 days after 1970 began it was 29 February 2024.
	{"debezium", "", typed("title", "org.apache.kafka.connect.data.Decimal", `"scale": "3"`, `"z8c="`), `"title":"-12.345"`},
	{"debezium", "", typed("title", "org.apache.kafka.connect.data.Decimal", `"scale": "2"`, `1.25`), `"title":"1.25"`},
	{"debezium", "", typed("views", "io.debezium.data.VariableScaleDecimal", "", `{"scale": -2, "value": "Bw=="}`), `"views":700`},
	{"debezium", "", typed("views", "io.debezium.data.Bits", "", `"AQI="`), `"views":513`},
	{"debezium", "", typed("title", "io.debezium.time.Date", "", "19782"), `"title":"2024-02-29"`},
	{"debezium", "", typed("seen", "io.debezium.time.Timestamp", "", "-1000"), `"seen":"1969-12-31T15:59:59Z"`},
	{"debezium", "", typed("seen", "io.debezium.time.MicroTimestamp", "", "1709164800000001"), `"seen":"2024-02-28T16:00:00.000001Z"`},
	{"debezium", "", typed("seen", "io.debezium.time.ZonedTimestamp", "", `"2024-02-29T00:00:00Z"`), `"seen":"2024-02-29T00:00:00Z"`},
}

func newStream(t testing.TB, families map[string][]string) *source.Stream {
	stream, remove := testtable.Stream(fields, families, nil)
	t.Cleanup(remove)
	stream.View.Location = time.FixedZone("", 8*60*60)
	return stream
}

func orNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func TestDecode(t *testing.T) {
	stream := newStream(t, nil)
	for _, m := range messages {
		stored, _, _ := stream.Table.UpsertJSON(nil, []byte(storedRow))
		reset := []table.Mutation{{ID: schema.IntID(1), Delete: true}, {ID: schema.IntID(2), Delete: true}, stored}
		mutations, err := testtable.Must(Source{Format: m.format, WholeRows: m.format == "whole"}.newDecoder(stream)).decode(orNil(m.key), orNil(m.value))
		got := fmt.Sprint(err)
		if err == nil {
			testtable.Must(stream.Table.Write(t.Context(), table.Batch{Mutations: append(reset, mutations...)}))
			got = strings.Replace("["+testtable.Rows(stream.Table)+"]", "[]", "no rows", 1)
		}
		if !strings.Contains(got, m.want) {
			t.Errorf("%s %q %q gives %s, without %s", m.format, m.key, m.value, got, m.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	stream := newStream(f, nil)
	for _, m := range messages {
		f.Add([]byte(m.key), []byte(m.value))
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		for _, format := range []string{"json", "protobuf", "debezium"} {
			mutations, err := testtable.Must(Source{Format: format}.newDecoder(stream)).decode(key, orNil(string(value)))
			for _, m := range mutations {
				// An id that the table refused would fail the whole batch, and so block the stream.
				if bad := schema.IntIDs.Check(m.ID); err == nil && bad != nil {
					t.Errorf("%s: %v", format, bad)
				}
			}
		}
	})
}

// TestReplaysAreHarmless delivers random stretches of a partition again, and expects the table never to notice.
func TestReplaysAreHarmless(t *testing.T) {
	for _, owned := range [][]string{nil, {"a", "b"}} {
		stream := newStream(t, map[string][]string{"a": {"title", "views"}, "b": {"owner", "seen"}})
		stream.Families = owned
		c := &consumer{session: &source.Session{Stream: stream}, decoder: testtable.Must(Source{Format: "json"}.newDecoder(stream)), lanes: []string{"feed/0"}}
		deliver := func(log []*kgo.Record) {
			c.chunk = source.Chunk{}
			for _, message := range log {
				testtable.Must(0, c.add(message))
			}
			testtable.Must(stream.Table.Write(t.Context(), table.Batch{Source: stream.Source, Mutations: c.chunk.Mutations}))
		}
		random := rand.New(rand.NewPCG(1, 2))
		var log []*kgo.Record
		for offset := range 150 {
			value := []string{"", `{"views": N}`, `{"title": "N"}`, `{"owner": {"level": N}}`, `{"views": null}`}[random.IntN(5)]
			log = append(log, &kgo.Record{Offset: int64(offset), Key: fmt.Append(nil, random.IntN(3)), Value: orNil(strings.ReplaceAll(value, "N", fmt.Sprint(offset)))})
			deliver(log[offset:])
			want, from := testtable.Rows(stream.Table), max(0, offset-random.IntN(12))
			deliver(log[from : from+1+random.IntN(len(log)-from)])
			if got := testtable.Rows(stream.Table); got != want {
				t.Fatalf("a replay from offset %d, after %d, turned\n%s into\n%s", from, offset, want, got)
			}
		}
	}
}
