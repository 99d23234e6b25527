package socket_test

import (
	"context"
	"fmt"
	"os"

	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/rocksdb"
	"github.com/winnow-project/winnow/table/store/socket"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "store")
	defer os.RemoveAll(dir)
	owned, _ := rocksdb.Open(dir)
	defer owned.Close()
	server, _ := socket.Offer(dir, owned)
	defer server.Close()

	client, _ := socket.Dial(ctx, dir) // as another process would
	defer client.Close()
	_, _ = client.Write(ctx, store.Batch{Marks: map[string][]byte{"greeting": []byte("hello")}})
	marks, _ := owned.Marks(ctx, "")
	fmt.Printf("%s\n", marks)
	// Output: map[greeting:hello]
}
