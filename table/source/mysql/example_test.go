package mysql_test

import (
	"context"
	"fmt"

	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source/mysql"
	"github.com/winnow-project/winnow/table/source/testtable"
)

// A source's position is stored in its table, so it can be read without the server.
func Example() {
	stream, remove := testtable.Stream("int64 id = 1; string title = 2;", nil, mysql.Source{MySQL: config.MySQL{
		Address: "127.0.0.1:9", Table: "shop.videos", Login: config.Login{User: "winnow", PasswordEnv: "EXAMPLE_PASSWORD"},
	}})
	defer remove()
	ctx := context.Background()
	testtable.Must(stream.Table.Write(ctx, table.Batch{Source: stream.Source, Checkpoint: []byte(`{"format": 1, "kind": "mysql", "place":
		{"server": "server_id 1", "table": "shop.videos", "file": "binlog.000007", "offset": 1234, "fields": {"id": "id", "title": "title"}}}`)}))

	fmt.Println(testtable.Must(stream.Status(ctx)).Position)
	fmt.Println(stream.Run(ctx, false))
	// Output:
	// binlog.000007:1234
	// the environment variable EXAMPLE_PASSWORD is not set; put the password of user winnow in it
}
