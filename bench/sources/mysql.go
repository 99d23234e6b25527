package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/winnow-project/winnow/table/source/sourcetest"
)

const rowsPerInsert = 1000

func (b *benchmark) mysql(dir string) error {
	server, err := sourcetest.StartDatabase(os.Getenv(sourcetest.MariaDBVariable), dir)
	if err != nil {
		return err
	}
	defer server.Kill()
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	source := fmt.Sprintf("mysql: {address: %s, table: shop.videos, user: %s, password_env: SECRET}", server.Address, sourcetest.User)
	streamed, err := b.newProject(source, server.Password)
	if err != nil {
		return err
	}
	_, err = conn.Execute("CREATE TABLE videos (id BIGINT UNSIGNED PRIMARY KEY, title VARCHAR(200), description TEXT, " +
		"category VARCHAR(40), price DECIMAL(8,2), published DATETIME, views INT)")
	if err == nil {
		_, err = streamed.winnow("", "table", "follow", "--once")
	}
	if err != nil {
		return err
	}

	read, err := logged(server, conn, b.rows, b.insertRows)
	if err == nil {
		err = streamed.compare("Binlog, inserts of 1,000 rows", b.rows, newVideo(b.rows), read)
	}
	if err != nil {
		return err
	}
	copied, err := b.newProject(source, server.Password)
	if err == nil {
		err = copied.compare("MySQL, first copy", b.rows, newVideo(b.rows), func() error { return selectAll(server) })
	}
	if err == nil {
		err = os.RemoveAll(copied.dir)
	}
	if err == nil {
		read, err = logged(server, conn, b.updates, b.updateRows)
	}
	if err != nil {
		return err
	}
	return streamed.compare("Binlog, updates of one row", b.updates, b.update(b.updates), read)
}

func (b *benchmark) insertRows(conn *client.Conn) error {
	var values []string
	for id := 1; id <= b.rows; id++ {
		if values = append(values, newVideo(id).sql()); len(values) == rowsPerInsert || id == b.rows {
			if _, err := conn.Execute("INSERT INTO videos VALUES " + strings.Join(values, ",")); err != nil {
				return err
			}
			values = values[:0]
		}
	}
	return nil
}

// updateRows commits each update by itself.
func (b *benchmark) updateRows(conn *client.Conn) error {
	_, err := conn.Execute(fmt.Sprintf("FOR n IN 1..%d DO UPDATE videos SET views = %d + n WHERE id = 1 + n * %d %% %d; END FOR",
		b.updates, updatedViews, updateStride, b.rows))
	return err
}

// logged runs write, and returns a bare client that decodes the count rows which that logged.
func logged(server *sourcetest.Database, conn *client.Conn, count int, write func(*client.Conn) error) (read func() error, err error) {
	status, err := conn.Execute("SHOW MASTER STATUS")
	if err != nil {
		return nil, err
	}
	start := mysql.Position{Name: string(status.Values[0][0].AsString()), Pos: uint32(status.Values[0][1].AsUint64())}
	return func() error {
		ctx, finish := context.WithCancel(context.Background())
		defer finish()
		syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
			ServerID: 2, Flavor: mysql.MariaDBFlavor, Host: server.Address, User: sourcetest.User, Password: server.Password,
			Logger: slog.New(slog.DiscardHandler), SynchronousEventHandler: &rowCounter{count, finish}, DisableRetrySync: true,
		})
		events, err := syncer.StartSync(start)
		if err == nil {
			_, err = events.GetEvent(ctx)
		}
		go syncer.Close() // which waits a moment, and is no part of reading
		if ctx.Err() != nil {
			return nil
		}
		return err
	}, write(conn)
}

type rowCounter struct {
	left   int
	finish func()
}

func (c *rowCounter) HandleEvent(event *replication.BinlogEvent) error {
	if rows, ok := event.Event.(*replication.RowsEvent); ok {
		if c.left -= len(rows.Rows); rows.Type() == replication.EnumRowsEventTypeUpdate {
			c.left += len(rows.Rows) / 2 // Each comes with its old image.
		}
		if c.left <= 0 {
			c.finish()
		}
	}
	return nil
}

func selectAll(server *sourcetest.Database) error {
	conn, err := client.Connect(server.Address, sourcetest.User, server.Password, "shop")
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		return err
	}
	return conn.ExecuteSelectStreaming("SELECT * FROM videos", &mysql.Result{}, func([]mysql.FieldValue) error { return nil }, nil)
}
