package project

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/winnow-project/winnow/sstio"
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

// ColumnFamilyInfo sums up one of RocksDB's own column families. A key comes as text if it is text, and otherwise in hex.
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

func textOrHex(data []byte) (text *string, hexText string) {
	if isText(data) {
		return new(string(data)), ""
	}
	return nil, hex.EncodeToString(data)
}
