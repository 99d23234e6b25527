package patch

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

// The twin has no plain fields, so the protobuf library reads all of its rows.
func TestPrintingFromTheWireAgreesWithProtobuf(t *testing.T) {
	table, err := schema.Compile(t.Context(), "testdata", "t", config.Table{Proto: "kinds.proto", Message: "Row", ID: "id"})
	if err != nil {
		t.Fatal(err)
	}
	families := map[string][]string{}
	for i, name := range slices.DeleteFunc(schema.FieldNames(table.Message), func(name string) bool { return name == "id" }) {
		family := []string{"a", "b", "c"}[min(i/8, 2)]
		families[family] = append(families[family], name)
	}
	if table, err = schema.Compile(t.Context(), "testdata", "t", config.Table{Proto: "kinds.proto", Message: "Row", ID: "id", Families: families}); err != nil {
		t.Fatal(err)
	}
	var fast, twin *Mapping
	for _, m := range []**Mapping{&fast, &twin} {
		if *m, err = NewMapping(table, Options{}); err != nil {
			t.Fatal(err)
		}
	}
	for _, f := range twin.root.fields {
		f.plain = false
	}
	random := rand.New(rand.NewPCG(3, 3))
	id, printed := make(schema.ID, 8), 0
	for range 20_000 {
		var row []byte
		for range random.IntN(6) {
			f := fast.root.fields[random.IntN(len(fast.root.fields))]
			wireType, bits := f.wireType, random.Uint64()>>random.IntN(65)<<(random.IntN(3)*31)
			if random.IntN(20) == 0 {
				wireType = protowire.VarintType
			}
			switch row = protowire.AppendTag(row, f.number, wireType); wireType {
			case protowire.BytesType:
				row = protowire.AppendString(row, []string{"", "", "\b\x01", "\"原<\n", "\xff"}[random.IntN(5)])
			case protowire.Fixed32Type:
				row = protowire.AppendFixed32(row, uint32(bits))
			case protowire.Fixed64Type:
				row = protowire.AppendFixed64(row, bits)
			default:
				row = protowire.AppendVarint(row, bits)
			}
		}
		if random.IntN(20) == 0 {
			row = row[:random.IntN(len(row)+1)]
		}
		families := [][]int{nil, {}, {random.IntN(len(table.Families))}}[random.IntN(3)]
		got, gotErr := fast.AppendJSON(nil, id, row, families)
		want, wantErr := twin.NewPrinter().AppendJSON(nil, id, row, append(families, families...)) // One family has a path of its own.
		if !bytes.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
			t.Fatalf("row %x:\n got %s, %v\nwant %s, %v", row, got, gotErr, want, wantErr)
		}
		if gotErr == nil {
			printed++
		}
	}
	if printed < 5000 {
		t.Errorf("only %d rows were well formed", printed)
	}
}
