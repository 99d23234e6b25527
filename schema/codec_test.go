package schema_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/winnow-project/winnow/schema"
)

func Example() {
	key := schema.IntIDs.AppendKey(nil, schema.IntID(58), "text")
	id, family, _ := schema.IntIDs.SplitKey(key)
	fmt.Printf("%q holds row %s, family %s\n", key, schema.IntIDs.Format(id), family)
	// Output: "\x00\x00\x00\x00\x00\x00\x00::text" holds row 58, family text
}

func TestKeysSortByIDThenFamily(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", ":", "\x01", "é", "~"}
	families := []string{schema.TombstoneFamily, "a", "a:", "text", "~tokens"}
	for kind, newID := range map[schema.IDKind]func() schema.ID{
		schema.IntIDs: func() schema.ID { return schema.IntID(random.Uint64() >> (1 + random.IntN(63))) },
		schema.TextIDs: func() (id schema.ID) {
			for range 1 + random.IntN(3) {
				id = append(id, pieces[random.IntN(len(pieces))]...)
			}
			return id
		},
	} {
		for range 5000 {
			a, b := newID(), newID()
			familyA, familyB := families[random.IntN(len(families))], families[random.IntN(len(families))]
			want := bytes.Compare(a, b)
			if want == 0 {
				want = strings.Compare(familyA, familyB)
			}
			key := kind.AppendKey(nil, a, familyA)
			if got := bytes.Compare(key, kind.AppendKey(nil, b, familyB)); got != want {
				t.Fatalf("%q %q against %q %q: got %d", a, familyA, b, familyB, got)
			}
			if id, family, err := kind.SplitKey(key); err != nil || !bytes.Equal(id, a) || string(family) != familyA {
				t.Fatalf("%q splits into %q, %q, %v", key, id, family, err)
			}
		}
	}
}

func TestIDsThatNoRowCanHave(t *testing.T) {
	for kind, refused := range map[schema.IDKind][]string{
		schema.IntIDs:  {"", "-1", "1.0", "9223372036854775808", "x"},
		schema.TextIDs: {"", "a\x00b", "\xff", strings.Repeat("x", schema.MaxTextIDBytes+1)},
	} {
		for _, text := range refused {
			if _, err := kind.Parse(text); err == nil {
				t.Errorf("accepted %.20q", text)
			}
		}
	}
	largest := fmt.Sprint(math.MaxInt64)
	if id, err := schema.IntIDs.Parse(largest); err != nil || schema.IntIDs.Format(id) != largest {
		t.Errorf("got %x, %v", id, err)
	}
}

func TestNewerCellMetadataIsRefused(t *testing.T) {
	meta := (&schema.Meta{}).Append(nil)
	meta[0]++
	if _, err := schema.ParseMeta(meta); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func FuzzKey(f *testing.F) {
	f.Add(schema.IntIDs.AppendKey(nil, schema.IntID(':'), "text"))
	f.Add(schema.TextIDs.AppendKey(nil, schema.ID("a:b"), ""))
	f.Add([]byte("a\x00"))
	f.Fuzz(func(t *testing.T, key []byte) {
		for _, kind := range []schema.IDKind{schema.IntIDs, schema.TextIDs} {
			if id, family, err := kind.SplitKey(key); err == nil && !bytes.Equal(kind.AppendKey(nil, id, string(family)), key) {
				t.Errorf("%q splits into %q and %q", key, id, family)
			}
		}
	})
}

func FuzzCell(f *testing.F) {
	meta := schema.Meta{Version: 1 << 40, Time: -5, Source: "binlog", Position: []byte("7"), Streamed: true, Deleted: true}
	if parsed, err := schema.ParseMeta(meta.Append(nil)); err != nil || !cmp.Equal(parsed, meta) {
		f.Fatalf("got %+v, %v", parsed, err)
	}
	f.Add(schema.AppendCell(nil, meta.Append(nil), []byte("payload")))
	f.Add([]byte{0xff, 0x01})
	f.Fuzz(func(t *testing.T, value []byte) {
		encoded, payload, err := schema.SplitCell(value)
		if err != nil {
			return
		}
		if !bytes.HasSuffix(value, append(bytes.Clone(encoded), payload...)) {
			t.Fatalf("%q splits into %q and %q", value, encoded, payload)
		}
		if meta, err := schema.ParseMeta(encoded); err == nil {
			if again, err := schema.ParseMeta(meta.Append(nil)); err != nil || !cmp.Equal(meta, again, cmpopts.EquateEmpty()) {
				t.Errorf("%+v comes back as %+v, %v", meta, again, err)
			}
		}
	})
}
