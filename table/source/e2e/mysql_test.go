package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/table/source/sourcetest"
)

// database is a server, for one test.
type database struct {
	*sourcetest.Database
	t *testing.T
}

func TestMariaDB(t *testing.T) { testDatabase(t, mariaDB) }
func TestMySQL(t *testing.T)   { testDatabase(t, mySQL) }

// testDatabase runs its tests in turn, as some restart the server or change its settings.
func testDatabase(t *testing.T, start func(*testing.T) *sourcetest.Database) {
	t.Parallel()
	server := start(t)
	for _, test := range []struct {
		name string
		run  func(database)
	}{
		{"Types", testTypes}, {"Keys", testKeys}, {"SchemaChanges", testSchemaChanges}, {"BadRows", testBadRows},
		{"Refusals", testRefusals}, {"Stops", testStops}, {"LostBinlog", testLostBinlog}, {"Failover", testFailover},
		{"Replica", testReplica}, {"AddedCascade", testAddedCascade}, {"HiddenWrites", testHiddenWrites},
		{"BusyComparisons", testBusyComparisons}, {"RenamedSource", testRenamedSource},
		{"StaleChunk", testStaleChunk}, {"EarlyChunk", testEarlyChunk}, {"RandomWrites", testRandomWrites},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(database{server, t}) })
	}
}

// exec runs statements on one connection.
func (d database) exec(statements ...string) {
	d.t.Helper()
	conn, err := d.Connect()
	check(d.t, err)
	defer conn.Close()
	for _, statement := range statements {
		if _, err := conn.Execute(statement); err != nil {
			d.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// project follows a table, with a source named db that has any further keys.
func (d database) project(fields, table string, keys ...string) *project {
	return newProject(d.t, fields, fmt.Sprintf("sources:\n  db:\n    mysql: {address: %s, table: shop.%s, user: %s, password_env: SECRET}\n    %s",
		d.Address, table, sourcetest.User, strings.Join(keys, "\n    ")), "SECRET="+d.Password)
}

// titles creates a table of three rows, and a project that has copied it.
func (d database) titles(table string) *project {
	d.exec("CREATE TABLE "+table+" (id INT PRIMARY KEY, title VARCHAR(20))", "INSERT INTO "+table+" VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	p := d.project("int64 id = 1; string title = 2;", table)
	p.catchUp()
	return p
}

var threeTitles = []string{`{"id":"1","title":"a"}`, `{"id":"2","title":"b"}`, `{"id":"3","title":"c"}`}

func testTypes(d database) {
	columns := []struct{ declared, value, field, want string }{
		{"TINYINT UNSIGNED", "255", "int32", "255"},
		{"TINYINT", "-128", "int32", "-128"},
		{"MEDIUMINT UNSIGNED", "16777215", "int32", "16777215"},
		{"MEDIUMINT", "-8388608", "int32", "-8388608"},
		{"YEAR", "2024", "int32", "2024"},
		{"INT UNSIGNED", "4294967295", "uint32", "4294967295"},
		{"BIGINT UNSIGNED", "18446744073709551615", "uint64", `"18446744073709551615"`},
		{"BOOLEAN", "TRUE", "bool", "true"},
		{"BIT(64)", "0xFFFFFFFFFFFFFFFE", "uint64", `"18446744073709551614"`},
		{"DECIMAL(40,10)", "-123456789012345678901234567890.05", "string", `"-123456789012345678901234567890.0500000000"`},
		{"DECIMAL(8,3) ZEROFILL", "1.234", "string", `"1.234"`},
		{"DECIMAL(8,3)", "1.234", "double", "1.234"},
		{"FLOAT", "1.2345678", "double", "1.2345678"},
		{"DOUBLE", "0.30000000000000004", "double", "0.30000000000000004"},
		{"VARCHAR(300)", "' 猫咪🐱 '", "string", `" 猫咪🐱 "`},
		{"CHAR(100)", "'null  '", "string", `"null"`},
		{"TEXT CHARACTER SET latin1", "'Café €'", "string", `"Café €"`},
		{"VARCHAR(9) CHARACTER SET gbk", "'图书馆'", "string", `"图书馆"`},
		{"VARCHAR(9) CHARACTER SET utf16", "'a🐱'", "string", `"a🐱"`},
		{"BINARY(4)", "0xFF00", "bytes", `"/wAAAA=="`},
		{"BLOB", "0x00FF", "bytes", `"AP8="`},
		{"ENUM('draft', '公开')", "'公开'", "string", `"公开"`},
		{"ENUM('thé', 'b') CHARACTER SET latin1", "'thé'", "string", `"thé"`},
		{"SET('a', 'b', 'c')", "'c,a'", "repeated string", `["a","c"]`},
		{"JSON", `'{"name": "猫", "level": 9007199254740993}'`, "Owner", `{"name":"猫","level":"9007199254740993"}`},
		{"JSON", `'[1.5, 2]'`, "repeated double", `[1.5,2]`},
		{"JSON", `'{"a":[1,"<é>"]}'`, "string", `"{\"a\":[1,\"<é>\"]}"`},
		{"JSON", "'null'", "repeated string", "[]"},
		{"DATE", "'2024-02-29'", "string", `"2024-02-29"`},
		{"TIME(2)", "'-838:59:58.5'", "string", `"-838:59:58.50"`},
		{"DATETIME(3)", "'2024-01-02 08:00:00.12'", "string", `"2024-01-02 08:00:00.120"`},
		// The source's zone is Asia/Shanghai, and the session that writes is at -07:00.
		{"DATETIME(6)", "'2024-01-02 08:00:00.000001'", "google.protobuf.Timestamp", `"2024-01-02T00:00:00.000001Z"`},
		{"TIMESTAMP(3) NULL", "'2024-01-02 08:00:00.5'", "google.protobuf.Timestamp", `"2024-01-02T15:00:00.500Z"`},
		{"DATETIME", "'0000-00-00 00:00:00'", "string", `""`},
		{"INT", "NULL", "int32", "0"},
	}
	if d.MariaDB {
		for _, id := range []string{"123e4567-e89b-12d3-a456-426614174000", "018f4e2a-7b3c-7d00-8000-0123456789ab"} {
			columns = append(columns, struct{ declared, value, field, want string }{"UUID", "'" + id + "'", "string", `"` + id + `"`})
		}
	}
	var declared, values, fields, want string
	for i, c := range columns {
		declared, values = declared+fmt.Sprintf(", c%d %s", i, c.declared), values+", "+c.value
		fields, want = fields+fmt.Sprintf("%s c%d = %d;", c.field, i, i+2), want+fmt.Sprintf(`,"c%d":%s`, i, c.want)
	}
	insert := func(id string) {
		d.exec("SET sql_mode = ''", "INSERT INTO types VALUES ("+id+", POINT(1, 2)"+values+")")
	}
	d.exec("CREATE TABLE types (id INT PRIMARY KEY, spot POINT" + declared + ")")
	insert("1")
	p := d.project("message Owner { string name = 1; int64 level = 2; } int64 id = 1;"+fields, "types", "timezone: Asia/Shanghai")
	contains(d.t, p.catchUp(), "Left out", "spot")
	d.project("int64 id = 1; string spot = 2;", "types").stops("spot")
	insert("2")
	p.catchUp()
	p.has(`{"id":"1"`+want+"}", `{"id":"2"`+want+"}")

	// A key that a JSON value loses does not linger in the nested message.
	d.exec(`UPDATE types SET c24 = '{"level": 1}' WHERE id = 2`)
	p.catchUp()
	contains(d.t, p.run("table", "get", "t", "2", "--json"), `"c24":{"name":"","level":1}`)
}

// testKeys copies more rows than one chunk has, by keys that a careless comparison would skip.
func testKeys(d database) {
	const count = 200
	var big, pairs, wantBig, wantPairs []string
	for i := range count {
		id := 1<<62 + i
		big, wantBig = append(big, fmt.Sprintf("(%d, %d, %[2]d)", count-i, id)), append(wantBig, fmt.Sprintf(`{"id":"%d","copy":"%[1]d"}`, id))
		region, number := []string{"a", "B", "é'"}[i%3], fmt.Sprintf("%d.5", 1<<60+i)
		pairs = append(pairs, fmt.Sprintf("(%q, %s)", region, number))
		wantPairs = append(wantPairs, fmt.Sprintf(`{"id":"%s|%s","region":%[1]q,"number":%[2]q}`, region, number))
	}
	d.exec("CREATE TABLE big (id INT PRIMARY KEY, `real``id` BIGINT UNSIGNED UNIQUE, copy BIGINT)", "INSERT INTO big VALUES "+strings.Join(big, ","),
		"CREATE TABLE pairs (region VARCHAR(5), number DECIMAL(30,1), PRIMARY KEY (region, number))", "INSERT INTO pairs VALUES "+strings.Join(pairs, ","))

	p := d.project("int64 id = 1; int64 copy = 2;", "big", "columns: {real`id: id}")
	p.catchUp()
	d.exec("UPDATE big SET `real``id` = 7 WHERE id = 1")
	p.catchUp()
	wantBig[count-1] = fmt.Sprintf(`{"id":"7","copy":"%d"}`, 1<<62+count-1)
	p.has(wantBig...)

	p = d.project("string id = 1; string region = 2; string number = 3;", "pairs")
	p.edit("id: id", "id: id\n    id_from: [region, number]")
	p.catchUp()
	d.exec(fmt.Sprintf("UPDATE pairs SET region = 'A' WHERE number = %d.5", 1<<60))
	p.catchUp()
	wantPairs[0] = strings.NewReplacer(`"a|`, `"A|`, `"a"`, `"A"`).Replace(wantPairs[0])
	p.has(wantPairs...)
}

func testSchemaChanges(d database) {
	p := d.titles("changing")
	// A column that fills no field, and an index, cost no copy. Events from before and after are both read.
	d.exec("UPDATE changing SET title = 'x' WHERE id = 1", "ALTER TABLE changing ADD stars INT DEFAULT 5 FIRST, ADD INDEX (title)",
		"UPDATE changing SET title = 'y', stars = 1 WHERE id = 2")
	if notices := p.catchUp(); strings.Contains(notices, "Copying") {
		d.t.Error(notices)
	}
	p.has(`{"id":"1","title":"x"}`, `{"id":"2","title":"y"}`, `{"id":"3","title":"c"}`)

	// A new field gets the values that rows already have, and so does a new column with a default.
	p.setFields("int64 id = 1; string title = 2; int32 stars = 3; string shelf = 4;")
	follower := p.start("table", "follow")
	p.willHave(`{"id":"1","title":"x","stars":5,"shelf":""}`, `{"id":"2","title":"y","stars":1,"shelf":""}`, `{"id":"3","title":"c","stars":5,"shelf":""}`)
	d.exec("DELETE FROM changing WHERE id = 3", "/* deploy */ ALTER TABLE `shop`.`changing` ADD COLUMN shelf CHAR(3) DEFAULT 'top'")
	p.willHave(`{"id":"1","title":"x","stars":5,"shelf":"top"}`, `{"id":"2","title":"y","stars":1,"shelf":"top"}`)

	// Online schema change tools fill another table, and swap it in.
	d.exec("CREATE TABLE ghost LIKE changing", "INSERT INTO ghost VALUES (4, 2, 'z', 'low')", "RENAME TABLE changing TO old, ghost TO changing", "DROP TABLE old")
	swapped := `{"id":"2","title":"z","stars":4,"shelf":"low"}`
	p.willHave(swapped)
	follower.interrupt(d.t)

	d.exec("ALTER TABLE changing RENAME COLUMN title TO headline", "UPDATE changing SET stars = 3")
	p.stops("no longer has column title", "columns")
	p.has(swapped)
	p.edit("mysql:", "columns: {headline: title}\n        mysql:")
	p.catchUp()
	p.has(`{"id":"2","title":"z","stars":3,"shelf":"low"}`)

	d.exec("ALTER TABLE changing DROP shelf")
	p.stops("shelf: null")
	p.edit("headline: title", "headline: title, shelf: null")
	p.catchUp()
	p.has(`{"id":"2","title":"z","stars":3,"shelf":""}`)
}

func testBadRows(d database) {
	d.exec("CREATE TABLE wide (id INT PRIMARY KEY, n BIGINT)", "INSERT INTO wide VALUES (1, 1), (-2, 2)")
	p := d.project("int64 id = 1; int32 n = 2;", "wide")
	p.catchUp()
	d.exec("INSERT INTO wide VALUES (3, 3000000000), (4, 4)")
	contains(d.t, p.catchUp(), "3000000000", "Set aside in")
	p.has(`{"id":"1","n":1}`, `{"id":"4","n":4}`)
	status := p.status()[0]
	if status.Bad != 2 || status.Rows != 2 || *status.Behind != 0 {
		d.t.Errorf("%+v", status)
	}
	contains(d.t, string(must(os.ReadFile(status.DeadLetters))), `key \"-2\"`, "column n")
}

func testRefusals(d database) {
	d.exec("CREATE TABLE parent (id INT PRIMARY KEY, title TEXT)", "INSERT INTO parent VALUES (1, 'a')", "CREATE TABLE heap (id INT, title TEXT)",
		"CREATE TABLE child (id INT PRIMARY KEY, title TEXT, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)", "CREATE VIEW seen AS SELECT * FROM parent")
	const fields = "int64 id = 1; string title = 2;"
	for table, advice := range map[string]string{"heap": "no primary or unique key", "child": "ignore_cascades", "seen": "is a view", "missing": "has no table"} {
		d.project(fields, table).stops(advice)
	}
	p := d.project(fields, "parent")
	for _, setting := range [][3]string{{"binlog_format", "MIXED", "ROW"}, {"binlog_row_image", "MINIMAL", "FULL"}, {"binlog_row_metadata", "MINIMAL", "FULL"}} {
		func() {
			d.exec("SET GLOBAL " + setting[0] + " = " + setting[1])
			defer d.exec("SET GLOBAL " + setting[0] + " = " + setting[2])
			p.stops("set " + setting[0] + " = " + setting[2])
		}()
	}
	p.env = nil
	p.stops("SECRET is not set")
	p.env = []string{"SECRET=mistyped"}
	p.stops("Check the password")

	p.env = []string{"SECRET=" + d.Password}
	d.exec("ALTER USER winnow@'127.0.0.1' REQUIRE SSL")
	defer d.exec("ALTER USER winnow@'127.0.0.1' REQUIRE NONE")
	p.edit("user:", "tls: true, user:")
	_, stderr, _ := p.try("table", "follow", "--once")
	contains(d.t, stderr, "certificate signed by unknown authority")
	p.edit("tls: true", "tls: {ca: "+d.Certificate+"}")
	p.catchUp()
	p.has(`{"id":"1","title":"a"}`)
}

func testStops(d database) {
	d.exec("CREATE TABLE plain (id INT) ENGINE = MyISAM")
	for i, c := range []struct {
		statements []string
		says       string
		want       []string
	}{
		{[]string{"TRUNCATE @", "INSERT INTO @ VALUES (1, 'a')"}, "TRUNCATE", threeTitles[:1]},
		{[]string{"SET binlog_format = STATEMENT", "DELETE FROM @ WHERE id = 3"}, "logged as a statement", threeTitles[:2]},
		{[]string{"SET binlog_row_image = MINIMAL", "DELETE FROM @ WHERE id = 3"}, "parts of rows", threeTitles[:2]},
		{[]string{"XA START 'x'", "DELETE FROM @", "XA END 'x'", "XA PREPARE 'x'", "XA ROLLBACK 'x'"}, "XA", threeTitles},
		{[]string{"CREATE TABLE unfilled LIKE @", "RENAME TABLE @ TO filled, unfilled TO @"}, "has lost 3 of its 3 rows", nil},
	} {
		table := fmt.Sprint("stops", i)
		p := d.titles(table)
		for i := range c.statements {
			c.statements[i] = strings.ReplaceAll(c.statements[i], "@", table)
		}
		d.exec(c.statements...)
		p.stops(c.says, "winnow table resync t db")
		p.has(threeTitles...)
		p.run("table", "resync", "t", "db")
		p.catchUp()
		p.has(c.want...)
	}

	// None of that concerns a source of another table, and compression changes nothing.
	p := d.titles("bystander")
	compress := "SET binlog_transaction_compression = ON"
	if d.MariaDB {
		compress = "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"
		defer d.exec("SET GLOBAL log_bin_compress = OFF")
	}
	d.exec("TRUNCATE stops0", "XA START 'y'", "DELETE FROM stops1", "XA END 'y'", "XA PREPARE 'y'", "XA COMMIT 'y'", "INSERT INTO plain VALUES (1)",
		"CREATE TABLE made AS SELECT * FROM bystander", compress, "UPDATE bystander SET title = REPEAT('z', 20) WHERE id = 3")
	p.catchUp()
	p.has(threeTitles[0], threeTitles[1], `{"id":"3","title":"zzzzzzzzzzzzzzzzzzzz"}`)
}

func testFailover(d database) {
	if !d.MariaDB {
		d.t.Skip("MySQL's server_uuid cannot be changed while it runs")
	}
	p := d.titles("moved")
	d.exec("SET GLOBAL server_id = 2")
	defer d.exec("SET GLOBAL server_id = 1")
	p.stops("another server", "winnow table resync t db")
	p.has(threeTitles...)
}

func testLostBinlog(d database) {
	p := d.titles("lost")
	d.exec("DELETE FROM lost WHERE id = 3", "FLUSH BINARY LOGS")
	if status := p.status()[0]; *status.Behind == 0 || status.State != "not running" {
		d.t.Errorf("%+v", status)
	}
	file, _, _ := strings.Cut(p.status()[0].Position, ":")
	eventually(d.t, func() string { // The server keeps a file for as long as it has a reader, or needs it for recovery.
		d.exec("FLUSH BINARY LOGS", "PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
		if p.status()[0].Behind != nil {
			return file + " is still there"
		}
		return ""
	})
	p.stops(file+" has been purged", "winnow table resync t db")
	p.run("table", "resync", "t", "db")
	p.catchUp()
	p.has(threeTitles[:2]...)
}
