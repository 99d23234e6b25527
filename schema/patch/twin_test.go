package patch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// randomObject returns some of a message's fields, with nulls and zeros among them, in random order.
func randomObject(r *rand.Rand, message protoreflect.MessageDescriptor, depth int) string {
	var members []string
	oneofTaken := false
	for _, i := range r.Perm(message.Fields().Len()) {
		f := message.Fields().Get(i)
		inOneof := f.ContainingOneof() != nil && !f.ContainingOneof().IsSynthetic()
		if f.Name() == "id" || r.IntN(3) > 0 || depth > 3 || inOneof && oneofTaken {
			continue
		}
		oneofTaken = oneofTaken || inOneof
		var items []string
		for _, key := range r.Perm(r.IntN(4)) {
			if f.IsMap() {
				items = append(items, fmt.Sprintf(`"%d":%s`, key*100-100, randomValue(r, f.MapValue(), depth)))
			} else if f.IsList() {
				items = append(items, randomValue(r, f, depth))
			}
		}
		value := "null"
		switch {
		case r.IntN(6) == 0:
		case f.IsMap():
			value = "{" + strings.Join(items, ",") + "}"
		case f.IsList():
			value = "[" + strings.Join(items, ", ") + "]"
		default:
			value = randomValue(r, f, depth)
		}
		members = append(members, fmt.Sprintf("%q: %s", f.Name(), value))
	}
	if depth == 0 {
		members = append(members, `"id":7`)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func randomValue(r *rand.Rand, f protoreflect.FieldDescriptor, depth int) string {
	kind := f.Kind().String()
	if f.Message() != nil {
		kind = string(f.Message().Name())
	}
	choices := map[string][]string{
		"string": {`""`, `"a\n\u732b\ud83d\udc31"`, `"` + strings.Repeat("猫", 60) + `"`}, "bytes": {`""`, `"/+8="`, `"_-8"`},
		"bool": {"true", "false"}, "enum": {`"COLOR_NONE"`, `"COLOR_DARK_BLUE"`, "1", "9"},
		"float": {"0", "-0.0", "0.1", "3e38", `"-Infinity"`}, "double": {"0", "1e-300", `"2.5"`, "123456789.123456789"},
		"Timestamp": {`"1970-01-01T00:00:00Z"`, `"1969-12-31T23:59:59.5+08:00"`, `"2024-01-31T10:00:00Z"`},
		"Duration":  {`"0s"`, `"-1.5s"`, `"3s"`}, "Struct": {`{}`, `{"b":[1,null],"a":{"c":""}}`, `{"z":0}`},
	}[kind]
	switch unsigned := kind[0] == 'u' || kind[0] == 'f'; {
	case kind == "Owner":
		return randomObject(r, f.Message(), depth+1)
	case choices != nil:
	case unsigned && strings.HasSuffix(kind, "32"):
		choices = []string{"0", "4294967295", "1e2"}
	case unsigned:
		choices = []string{"0", "18446744073709551615", `"300"`}
	case strings.HasSuffix(kind, "32"):
		choices = []string{"0", "-2147483648", "2147483647", "12.0"}
	default:
		choices = []string{"0", "-9223372036854775808", `"9223372036854775807"`, "9007199254740993"}
	}
	return choices[r.IntN(len(choices))]
}

// upsert is the plain statement of the rules, on protobuf's own JSON reader.
func upsert(t *testing.T, row protoreflect.Message, text []byte) {
	t.Helper()
	given := dynamicpb.NewMessage(row.Descriptor())
	must(t, protojson.Unmarshal(text, given))
	var members map[string]json.RawMessage
	must(t, json.Unmarshal(text, &members))
	for name, value := range members {
		switch f := row.Descriptor().Fields().ByName(protoreflect.Name(name)); {
		case !given.Has(f) || name == "id":
			row.Clear(f)
		case f.Message() != nil && f.Message().Name() == "Owner" && !f.IsList():
			upsert(t, row.Mutable(f).Message(), value)
		default:
			row.Set(f, given.Get(f))
		}
	}
}

func TestUpsertsAgreeWithProtobuf(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	row := newRow(t, nil)
	for range 300 {
		clear(row.payloads)
		twin := dynamicpb.NewMessage(row.table.Message)
		for range 6 {
			text := []byte(randomObject(r, row.table.Message, 0))
			upsert(t, twin, text)
			must(t, row.apply(row.converter.JSON(text)))
			stored, got := slices.Concat(row.payloads...), dynamicpb.NewMessage(row.table.Message)
			if must(t, proto.Unmarshal(stored, got)); !proto.Equal(got, twin) {
				t.Fatalf("after %s\ngot  %v\nwant %v", text, got, twin)
			}

			// Equal rows have equal bytes, however they came about.
			wire, err := proto.Marshal(twin)
			must(t, err)
			for name, again := range map[string]func() error{
				"the same patch": func() error { return row.apply(row.converter.JSON(text)) },
				"its own JSON": func() error {
					printed := row.String()
					clear(row.payloads)
					return row.apply(row.converter.JSON([]byte(printed)))
				},
				"a whole message over another row": func() error {
					must(t, row.apply(row.converter.JSON([]byte(randomObject(r, row.table.Message, 0)))))
					return row.apply(row.converter.ProtoWithID(row.id, wire, true))
				},
			} {
				if must(t, again()); !bytes.Equal(slices.Concat(row.payloads...), stored) {
					t.Fatalf("%s changes the bytes of %v to those of %s", name, twin, row)
				}
			}
		}
	}
}

func FuzzConvert(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 6))
	row := newRow(f, nil)
	for range 10 {
		text := []byte(randomObject(r, row.table.Message, 0))
		must(f, row.apply(row.converter.JSON(text)))
		f.Add(text)
		f.Add(slices.Concat(row.payloads...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		clear(row.payloads)
		if change, err := row.converter.JSON(data); err == nil {
			if must(t, row.apply(change, nil)); !json.Valid(data) {
				t.Fatal("malformed JSON is accepted")
			}
		}
		if change, err := row.converter.Proto(data, false); err == nil {
			must(t, row.apply(change, nil))
		}
		must(t, proto.Unmarshal(slices.Concat(row.payloads...), dynamicpb.NewMessage(row.table.Message)))
		change, err := row.converter.JSON([]byte(`{"id":1,"owner":{"mid":0,"boss":{"name":"x"}}}`))
		must(t, err)
		_, _ = row.mapping.Apply(nil, 1, data, change.Families[1]) // a damaged payload may fail, but not panic
	})
}
