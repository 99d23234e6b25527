package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/source/sourcetest"
)

// willStop waits for a running follower to stop.
func (p *project) willStop(words ...string) {
	p.t.Helper()
	p.awaitStatus(func(s streamStatus) bool { return s.State == "stopped" })
	contains(p.t, p.status()[0].Error, words...)
}

func (d database) value(query string, column int) string {
	d.t.Helper()
	conn := must(d.Connect())
	defer conn.Close()
	must(conn.Execute("SET group_concat_max_len = 1000000"))
	return strings.Clone(must(must(conn.Execute(query)).GetString(0, column)))
}

func testReplica(primary database) {
	t := primary.t
	program, setting, status := os.Getenv(sourcetest.MySQLVariable), "log_replica_updates", "SHOW BINARY LOG STATUS"
	link := "CHANGE REPLICATION SOURCE TO GET_SOURCE_PUBLIC_KEY = 1, @HOST = '%s', @PORT = %s, @USER = '%s', @PASSWORD = '%s', @LOG_FILE = '%s', @LOG_POS = %s"
	if link = strings.ReplaceAll(link, "@", "SOURCE_"); primary.MariaDB {
		program, setting, status = os.Getenv(sourcetest.MariaDBVariable), "log_slave_updates", "SHOW MASTER STATUS"
		link = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "GET_SOURCE_PUBLIC_KEY = 1,", "", "SOURCE_", "MASTER_").Replace(link)
	}
	server, err := sourcetest.StartDatabase(program, must(os.MkdirTemp(scratch, "")), "--server-id=7", "--"+setting+"=OFF")
	check(t, err)
	t.Cleanup(server.Kill)
	replica := database{server, t}

	// The setting does not matter until the server becomes a replica.
	primary.titles("replicated")
	p := replica.titles("replicated")
	p.start("table", "follow")
	p.awaitStatus(func(s streamStatus) bool { return s.State == "following" })
	host, port, _ := net.SplitHostPort(primary.Address)
	replica.exec(fmt.Sprintf(link, host, port, sourcetest.User, primary.Password, primary.value(status, 0), primary.value(status, 1)), "START REPLICA")
	primary.exec("DELETE FROM replicated WHERE id = 3")
	eventually(t, func() string { return strings.TrimPrefix(replica.value("SELECT COUNT(*) FROM replicated", 0), "2") })

	_, stderr, _ := replica.project("int64 id = 1; string title = 2;", "replicated").try("table", "follow", "--once")
	contains(t, stderr, "set "+setting+" = ON")
	p.willStop("set " + setting + " = ON")
	if behind := p.status()[0].Behind; behind != nil {
		t.Errorf("it is said to be %d bytes behind", *behind)
	}

	// Once the server is promoted, what it applied is made up for.
	replica.exec("STOP REPLICA", "RESET REPLICA ALL")
	p.catchUp()
	p.has(threeTitles[:2]...)
}

func testAddedCascade(d database) {
	p := d.titles("cascading")
	d.exec("CREATE TABLE owners (id INT PRIMARY KEY)", "INSERT INTO owners VALUES (1), (2), (3)",
		"ALTER TABLE cascading ADD CONSTRAINT plain FOREIGN KEY (id) REFERENCES owners (id)", "ALTER TABLE cascading DROP FOREIGN KEY plain")
	p.start("table", "follow")
	d.exec("UPDATE cascading SET title = 'z' WHERE id = 3")
	p.willHave(threeTitles[0], threeTitles[1], `{"id":"3","title":"z"}`)
	d.exec("ALTER TABLE cascading ADD CONSTRAINT owned FOREIGN KEY (id) REFERENCES owners (id) ON DELETE CASCADE", "DELETE FROM owners WHERE id = 3")
	p.willStop("ON DELETE CASCADE")
	d.exec("ALTER TABLE cascading DROP FOREIGN KEY owned")
	p.catchUp()
	p.has(threeTitles[:2]...)
}

func testHiddenWrites(d database) {
	const asStatements = "SET binlog_format = STATEMENT"
	for i, c := range []struct {
		setup, write string
		want         []string
	}{
		{"CREATE TRIGGER @_fires AFTER INSERT ON @_log FOR EACH ROW UPDATE @ SET title = 'z' WHERE id = NEW.id", "INSERT INTO @_log VALUES (3)",
			[]string{threeTitles[0], threeTitles[1], `{"id":"3","title":"z"}`}},
		{"CREATE VIEW @_view AS SELECT * FROM @", "DELETE FROM @_view WHERE id = 3", threeTitles[:2]},
		{"CREATE FUNCTION @_tidy() RETURNS INT DETERMINISTIC BEGIN DELETE FROM @ WHERE id = 3; RETURN 1; END", "DO @_tidy()", threeTitles[:2]},
	} {
		table := fmt.Sprint("hidden", i)
		named := strings.NewReplacer("@", table).Replace
		p := d.titles(table)

		// A statement that leaves the table alone stops nothing.
		d.exec(named("CREATE TABLE @_log (id INT)"), asStatements, named("INSERT INTO @_log VALUES (1)"))
		p.catchUp()
		p.has(threeTitles...)

		d.exec(named(c.setup), asStatements, named(c.write))
		_, stderr, _ := p.try("table", "follow", "--once")
		contains(d.t, stderr, "logged as a statement")
		p.stops("logged as a statement", "trigger", "winnow table resync t db")
		p.run("table", "resync", "t", "db")
		p.catchUp()
		p.has(c.want...)
	}
}

// testBusyComparisons compares a table of several chunks while it changes, and expects no difference.
func testBusyComparisons(d database) {
	const count = 600
	var values []string
	for id := range count {
		values = append(values, fmt.Sprintf("(%d, 0)", id))
	}
	d.exec("CREATE TABLE busy (id INT PRIMARY KEY, n INT)", "INSERT INTO busy VALUES "+strings.Join(values, ","), "CREATE TABLE beats (id INT)")
	p := d.project("int64 id = 1; int32 n = 2;", "busy")
	p.catchUp()
	var writing errgroup.Group
	running, stop := context.WithCancel(d.t.Context())
	defer stop()
	writing.Go(func() error {
		conn, err := d.Connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		for random := rand.New(rand.NewPCG(4, 4)); err == nil && running.Err() == nil; time.Sleep(2 * time.Millisecond) {
			statement := []string{"DELETE FROM busy WHERE id = %d", "INSERT INTO busy VALUES (%d, 0) ON DUPLICATE KEY UPDATE n = n + 1"}[random.IntN(2)]
			_, err = conn.Execute(fmt.Sprintf(statement, random.IntN(count)))
		}
		return err
	})
	for range 3 {
		d.exec("SET binlog_format = STATEMENT", "INSERT INTO beats VALUES (1)")
		p.catchUp()
	}
	stop()
	check(d.t, writing.Wait())
	p.catchUp()
	p.has(d.value(`SELECT GROUP_CONCAT(CONCAT('{"id":"', id, '","n":', n, '}') SEPARATOR ' ') FROM busy`, 0))
}

func testRenamedSource(d database) {
	p := d.titles("renamed")
	p.run("table", "put", "t", `{"id": 9, "title": "mine"}`)
	d.exec("DELETE FROM renamed WHERE id = 3")
	p.edit("db:", "catalogue:")
	p.catchUp()
	p.has(threeTitles[0], threeTitles[1], `{"id":"9","title":"mine"}`)
}
