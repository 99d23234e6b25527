package e2e

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// header is a schema registry's, for its first schema. With "123" it makes the eight bytes of the number 20001331.
const header = "\x00\x00\x00\x00\x01"

const row123, row20001331 = `{"id":"123","version":1,"title":""}`, `{"id":"20001331","version":1,"title":""}`

// twins returns a project that starts after the topic's messages, with both rows that the key could name.
func (k topic) twins(keys string) *project {
	p := k.project(", start: latest" + keys)
	p.run("table", "put", "t", row123)
	p.run("table", "put", "t", row20001331)
	p.catchUp()
	return p
}

func testRegistryKeys(k topic) {
	shown := k.twins("")
	k.send(header + "123=" + header + row123)
	shown.catchUp()
	unshown := k.twins("")
	k.send(header + "123=")
	shown.catchUp()
	shown.has(row20001331)

	_, stderr, _ := unshown.try("table", "follow", "--once")
	contains(k.t, stderr, "123 behind a schema registry's header", "20001331", "`key: json` or `key: int64`")
	unshown.has(row123, row20001331)
	unshown.edit("start:", "key: json, start:")
	unshown.catchUp()
	unshown.has(row20001331)

	// Keys of other lengths, and text ids, can be read only one way.
	text := newProject(k.t, "string id = 1; int64 version = 2;", "sources: {feed: {kafka: {"+k.address()+", start: latest}}}")
	text.catchUp()
	k.send(header+`"a"={"version": 1}`, header+`"gone"={"version": 1}`, header+`"gone"=`)
	text.catchUp()
	text.has(`{"id":"a","version":1}`)
}

func testNumberKeys(k topic) {
	number := func(id uint64) string { return string(binary.BigEndian.AppendUint64(nil, id)) }
	shown := k.twins("")
	k.send(number(7)+`={"version": 1}`, number(7)+"=")
	shown.catchUp()
	declared := k.twins(", key: int64")
	k.send(number(20001331) + "=")
	for _, p := range []*project{shown, declared} {
		p.catchUp()
		p.has(row123)
	}
}

func testUnchangedValues(k topic) {
	const placeholder = `"__debezium_unavailable_value"`
	bytes := strings.ReplaceAll(fmt.Sprintf("%d", []byte(strings.Trim(placeholder, `"`))), " ", ",")
	var fields, before, after string
	for i, c := range []struct{ field, value, unchanged string }{
		{"string", `"long"`, placeholder},
		{"repeated string", `["a","b"]`, "[" + placeholder + "]"},
		{"repeated int32", `[95,95]`, bytes},
		{"repeated double", `[1.5]`, strings.ReplaceAll(bytes, ",", ".0,")},
		{"repeated bytes", `["AQ=="]`, `["X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="]`},
		{"repeated string", `["123e4567-e89b-12d3-a456-426614174000"]`, `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`},
		{"map<string, string>", `{"a":"b"}`, "{" + placeholder + ":" + placeholder + "}"},
		{"string", `"{\"a\":\"b\"}"`, fmt.Sprintf("%q", "{"+placeholder+":"+placeholder+"}")},
	} {
		fields += fmt.Sprintf("%s c%d = %d;", c.field, i, i+3)
		before, after = before+fmt.Sprintf(`,"c%d":%s`, i, c.value), after+fmt.Sprintf(`,"c%d":%s`, i, c.unchanged)
	}
	// A connector sends its envelopes, or with ExtractNewRecordState the bare rows.
	for format, envelope := range map[string]string{"debezium": `{"op":"u","after":%s}`, "json": "%s"} {
		p := newProject(k.t, "int64 id = 1; int64 version = 2;"+fields, "sources: {feed: {kafka: {"+k.address()+", start: latest, format: "+format+"}}}")
		p.catchUp()
		k.send("1="+fmt.Sprintf(envelope, `{"id":1,"version":1`+before+"}"), "1="+fmt.Sprintf(envelope, `{"id":1,"version":2`+after+"}"))
		p.catchUp()
		p.has(`{"id":"1","version":2` + before + "}")
	}
}
