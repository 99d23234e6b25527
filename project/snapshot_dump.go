package project

import (
	"context"
	"encoding/hex"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/jsontext"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/sstio"
)

// DumpSnapshot writes a line of JSON for each selected pair of the snapshot at url. The line has
//
//   - column_family;
//   - id and family, if the key is a cell's;
//   - fields, if an export's schema explains the payload;
//   - key and value, or key_hex and value_hex for what is not text.
func DumpSnapshot(ctx context.Context, url string, selection sstio.Selection, out io.Writer) error {
	snapshot, err := sstio.Open(ctx, url)
	if err != nil {
		return err
	}
	d := &dumper{}
	if d.table, err = snapshot.Schema(); err != nil {
		return err
	}
	if d.table != nil {
		mapping, err := patch.NewMapping(d.table, patch.Options{})
		if err != nil {
			return err
		}
		d.printer, d.idKind = mapping.NewPrinter(), d.table.IDKind
	}
	var line []byte
	return snapshot.Pairs(ctx, selection, func(pair sstio.Pair) error {
		line = jsontext.AppendString(append(line[:0], `{"column_family":`...), []byte(pair.ColumnFamily))
		line = d.appendCell(line, pair)
		line = appendTextOrHex(append(line, `,"key`...), pair.Key)
		line = appendTextOrHex(append(line, `,"value`...), pair.Value)
		line = append(line, "}\n"...)
		_, err := out.Write(line)
		return err
	})
}

type dumper struct {
	table   *schema.Table // Nil for a foreign snapshot.
	printer *patch.Printer
	idKind  schema.IDKind
	id      []byte
	family  int // The place of the last cell's.
}

// appendCell adds what it can. A cell that does not decode is still shown in hex, which is what its reader is after.
func (d *dumper) appendCell(line []byte, pair sstio.Pair) []byte {
	if d.table == nil && isText(pair.Key) {
		return line // Text may have a colon in ninth place by chance.
	}
	id, family, err := d.idKind.SplitKey(pair.Key)
	if err != nil || d.table == nil && !isText(family) {
		return line
	}
	d.id = d.idKind.AppendFormat(d.id[:0], id)
	if line = jsontext.AppendString(append(line, `,"id":`...), d.id); len(family) > 0 {
		line = jsontext.AppendString(append(line, `,"family":`...), family)
	}
	if d.table == nil {
		return line
	}
	d.family = d.table.FamilyAfter(d.family, string(family))
	if _, payload, err := schema.SplitCell(pair.Value); err == nil && d.family >= 0 {
		if explained, err := d.printer.AppendJSON(append(line, `,"fields":`...), id, payload, []int{d.family}); err == nil {
			return explained
		}
	}
	return line
}

// appendTextOrHex ends the key that line has begun, and adds its value.
func appendTextOrHex(line, data []byte) []byte {
	if isText(data) {
		return jsontext.AppendString(append(line, `":`...), data)
	}
	return append(hex.AppendEncode(append(line, `_hex":"`...), data), '"')
}

func isText(data []byte) bool {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' {
			return false
		}
		data = data[size:]
	}
	return true
}
