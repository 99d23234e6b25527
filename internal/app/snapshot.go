package app

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table/patch"
)

// SnapshotInfo describes a snapshot.
type SnapshotInfo struct {
	URL   string     `json:"url"`
	Kind  sstio.Kind `json:"kind"`
	ID    string     `json:"id"`
	Time  time.Time  `json:"time"`
	Files int        `json:"files"`
	Bytes int64      `json:"bytes"`
	// Pairs counts the live pairs, which in an export are its cells.
	Pairs int64 `json:"pairs"`
	// ColumnFamilies is set for a foreign snapshot, and ExportInfo for an export.
	ColumnFamilies []ColumnFamilyInfo `json:"column_families,omitempty"`
	*ExportInfo
}

// ExportInfo is what an export's manifest adds to SnapshotInfo.
type ExportInfo struct {
	Table       string               `json:"table"`
	PositionHex string               `json:"position_hex"`
	Rows        int64                `json:"rows"`
	Families    []SnapshotFamilyInfo `json:"families"`
	Ranges      []SnapshotRangeInfo  `json:"ranges"`
}

// SnapshotFamilyInfo sums up one family's cells.
type SnapshotFamilyInfo struct {
	Name         string `json:"name"`
	Cells        int64  `json:"cells"`
	PayloadBytes int64  `json:"payload_bytes"`
}

// SnapshotRangeInfo describes one range.
type SnapshotRangeInfo struct {
	FirstID      string `json:"first_id"`
	LastID       string `json:"last_id"`
	Rows         int64  `json:"rows"`
	PayloadBytes int64  `json:"payload_bytes"`
}

// ColumnFamilyInfo sums up one of RocksDB's own column families. Keys are shown as in SnapshotPair.
type ColumnFamilyInfo struct {
	Name        string  `json:"name"`
	Pairs       int64   `json:"pairs"`
	KeyBytes    int64   `json:"key_bytes"`
	ValueBytes  int64   `json:"value_bytes"`
	FirstKey    *string `json:"first_key,omitempty"`
	FirstKeyHex string  `json:"first_key_hex,omitempty"`
	LastKey     *string `json:"last_key,omitempty"`
	LastKeyHex  string  `json:"last_key_hex,omitempty"`
}

// InspectSnapshot describes the snapshot at url. It reads all of it, so damage is an error.
func InspectSnapshot(ctx context.Context, url string) (*SnapshotInfo, error) {
	snapshot, err := sstio.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	info := &SnapshotInfo{URL: snapshot.URL, Kind: snapshot.Kind, ID: snapshot.ID, Time: snapshot.Time, Files: snapshot.FileCount(), Bytes: snapshot.Size()}
	if snapshot.Kind == sstio.Export {
		return info, info.addManifest(ctx, snapshot)
	}
	counts, err := snapshot.ColumnFamilies(ctx)
	for _, count := range counts {
		family := ColumnFamilyInfo{Name: count.Name, Pairs: count.Pairs, KeyBytes: count.KeyBytes, ValueBytes: count.ValueBytes}
		if count.Pairs > 0 {
			family.FirstKey, family.FirstKeyHex = textOrHex(count.FirstKey)
			family.LastKey, family.LastKeyHex = textOrHex(count.LastKey)
		}
		info.ColumnFamilies = append(info.ColumnFamilies, family)
		info.Pairs += count.Pairs
	}
	return info, err
}

func (info *SnapshotInfo) addManifest(ctx context.Context, snapshot *sstio.Snapshot) error {
	table, err := snapshot.Schema()
	if err != nil {
		return err
	}
	ranges, err := snapshot.Plan(ctx, table)
	if err != nil {
		return err
	}
	info.ExportInfo = &ExportInfo{
		Table: table.Name, PositionHex: hex.EncodeToString(snapshot.Position), Rows: snapshot.Rows(),
		Families: []SnapshotFamilyInfo{}, Ranges: []SnapshotRangeInfo{},
	}
	totals := map[string]SnapshotFamilyInfo{}
	for _, r := range ranges {
		info.Ranges = append(info.Ranges, SnapshotRangeInfo{table.IDKind.Format(r.First()), table.IDKind.Format(r.Last()), r.Rows(), r.PayloadBytes()})
		for _, family := range r.Families() {
			total := totals[family.Name]
			totals[family.Name] = SnapshotFamilyInfo{family.Name, total.Cells + family.Cells, total.PayloadBytes + family.PayloadBytes}
			info.Pairs += family.Cells
		}
	}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		info.Families = append(info.Families, totals[name])
	}
	return snapshot.Verify(ctx)
}

// SnapshotPair is one live pair. Its key and its value each come as text if they are text, and otherwise in hex.
type SnapshotPair struct {
	ColumnFamily string `json:"column_family"`
	// ID and Family are set if the key is a cell's, and Fields if an export's schema explains the payload.
	ID       string          `json:"id,omitempty"`
	Family   string          `json:"family,omitempty"`
	Fields   json.RawMessage `json:"fields,omitempty"`
	Key      *string         `json:"key,omitempty"`
	KeyHex   string          `json:"key_hex,omitempty"`
	Value    *string         `json:"value,omitempty"`
	ValueHex string          `json:"value_hex,omitempty"`
}

// DumpSnapshot calls emit for the selected pairs of the snapshot at url.
func DumpSnapshot(ctx context.Context, url string, selection sstio.Selection, emit func(*SnapshotPair) error) error {
	snapshot, err := sstio.Open(ctx, url)
	if err != nil {
		return err
	}
	table, err := snapshot.Schema()
	if err != nil {
		return err
	}
	explain := explainForeignKey
	if table != nil {
		if explain, err = newCellExplainer(table); err != nil {
			return err
		}
	}
	return snapshot.Pairs(ctx, selection, func(pair sstio.Pair) error {
		shown := &SnapshotPair{ColumnFamily: pair.ColumnFamily}
		shown.Key, shown.KeyHex = textOrHex(pair.Key)
		shown.Value, shown.ValueHex = textOrHex(pair.Value)
		explain(pair, shown)
		return emit(shown)
	})
}

func explainForeignKey(pair sstio.Pair, shown *SnapshotPair) {
	if shown.Key != nil {
		return // Text may have a colon in ninth place by chance.
	}
	if id, family, err := schema.IntIDs.SplitKey(pair.Key); err == nil && isText(family) {
		shown.ID, shown.Family = schema.IntIDs.Format(id), string(family)
	}
}

// newCellExplainer adds what it can. A cell that does not decode is still shown in hex, which is what its reader is after.
func newCellExplainer(table *schema.Table) (func(sstio.Pair, *SnapshotPair), error) {
	mapping, err := patch.NewMapping(table, patch.Options{})
	return func(pair sstio.Pair, shown *SnapshotPair) {
		id, family, err := table.IDKind.SplitKey(pair.Key)
		if err != nil {
			return
		}
		shown.ID, shown.Family = table.IDKind.Format(id), string(family)
		if i := table.FamilyIndex(shown.Family); i >= 0 {
			if _, payload, err := schema.SplitCell(pair.Value); err == nil {
				shown.Fields, _ = mapping.AppendJSON(nil, id, payload, []int{i})
			}
		}
	}, err
}

func textOrHex(data []byte) (text *string, hexText string) {
	if isText(data) {
		return new(string(data)), ""
	}
	return nil, hex.EncodeToString(data)
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t'
	})
}
