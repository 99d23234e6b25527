package sstio_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/sstio"
)

func Example() {
	if err := exportAndRead(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ids 1 to 3
	// 1: 7 bytes
	// 2: 7 bytes
	// 3: 7 bytes
}

func exportAndRead(ctx context.Context) error {
	table, err := schema.Compile(ctx, "testdata", "item", config.Table{Proto: "item.proto", Message: "Item", ID: "id"})
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "snapshot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	writer, err := sstio.NewWriter(ctx, dir, table, sstio.Origin{})
	if err != nil {
		return err
	}
	defer writer.Close()
	cell := schema.AppendCell(nil, (&schema.Meta{Version: 1}).Append(nil), []byte("\x1a\x05hello"))
	for id := uint64(1); id <= 3; id++ {
		if err := writer.Add(table.IDKind.AppendKey(nil, schema.IntID(id), schema.DefaultFamily), cell); err != nil {
			return err
		}
	}
	snapshot, err := writer.Commit()
	if err != nil {
		return err
	}

	ranges, err := snapshot.Plan(ctx, table)
	if err != nil {
		return err
	}
	for _, r := range ranges {
		fmt.Println("ids", table.IDKind.Format(r.First()), "to", table.IDKind.Format(r.Last()))
		err := r.Read(ctx, table, []string{schema.DefaultFamily}, func(row *sstio.Row) error {
			fmt.Printf("%s: %d bytes\n", table.IDKind.Format(row.ID), len(row.Message()))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
