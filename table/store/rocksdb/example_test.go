package rocksdb_test

import (
	"context"
	"fmt"
	"os"

	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/rocksdb"
)

// The second of two writes that start from the same read is refused.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "store")
	defer os.RemoveAll(dir)
	s, _ := rocksdb.Open(dir)
	defer s.Close()

	rows, _ := s.Read(ctx, [][]byte{[]byte("row")})
	update := store.Update{Key: rows[0].Key, Stamp: rows[0].Stamp, Cells: []store.Cell{{Family: "f", Value: []byte("v")}}}
	fmt.Println(s.Write(ctx, store.Batch{Updates: []store.Update{update}}))
	fmt.Println(s.Write(ctx, store.Batch{Updates: []store.Update{update}}))
	// Output:
	// [] <nil>
	// [0] <nil>
}
