package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

// gate holds back a server's replies on each connection whose client has sent something that matches.
type gate struct {
	pattern *regexp.Regexp
	reached chan struct{}
	reach   func()
	opened  chan struct{}
}

func newGate(pattern string) *gate {
	g := &gate{pattern: regexp.MustCompile("(?s)" + pattern), reached: make(chan struct{}), opened: make(chan struct{})}
	g.reach = sync.OnceFunc(func() { close(g.reached) })
	return g
}

func (g *gate) await(t *testing.T) {
	t.Helper()
	select {
	case <-g.reached:
	case <-time.After(patience):
		t.Fatalf("no client sent %s", g.pattern)
	}
}

// What a source sends to read the binlog, before it runs a chunk's SELECT, and after it has read the chunk.
const (
	binlogRequest = `replica_uuid`
	beforeChunk   = "ORDER BY `shop`"
	afterChunk    = beforeChunk + `.*SHOW (MASTER|BINARY LOG) STATUS`
)

// throughGates makes a project reach the database through a relay.
func (d database) throughGates(p *project, gates ...*gate) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	d.t.Cleanup(func() { _ = listener.Close() })
	p.edit(d.Address, listener.Addr().String())
	pump := func(from, to net.Conn, pass func([]byte)) {
		defer to.Close()
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			pass(buffer[:n])
			_, _ = to.Write(buffer[:n])
		}
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, shut, sent := must(net.Dial("tcp", d.Address)), &sync.Map{}, []byte(nil)
			go pump(near, far, func(request []byte) {
				sent = append(sent, request...)
				for _, g := range gates {
					if g.pattern.Match(sent) {
						shut.Store(g, true)
						g.reach()
					}
				}
			})
			go pump(far, near, func([]byte) {
				for g := range shut.Range {
					<-g.(*gate).opened
				}
			})
		}
	}()
}

// testStaleChunk lets the binlog overtake a chunk that has already been read.
func testStaleChunk(d database) {
	d.exec("CREATE TABLE stale (id INT PRIMARY KEY, title TEXT)", "INSERT INTO stale VALUES (1, 'old'), (2, 'old'), (3, 'old'), (4, 'old')")
	p, read := d.project("int64 id = 1; string title = 2;", "stale"), newGate(afterChunk)
	d.throughGates(p, read)
	p.start("table", "follow")
	read.await(d.t)
	d.exec("UPDATE stale SET title = 'new' WHERE id = 1", "DELETE FROM stale WHERE id = 2", "UPDATE stale SET id = 5 WHERE id = 3")
	p.willHave(`{"id":"1","title":"new"}`, `{"id":"5","title":"old"}`)
	close(read.opened)
	p.awaitStatus(func(s streamStatus) bool { return !s.Copying })
	p.has(`{"id":"1","title":"new"}`, `{"id":"4","title":"old"}`, `{"id":"5","title":"old"}`)

	idle := time.Now() // Heartbeats show that the table is still current.
	p.awaitStatus(func(s streamStatus) bool { return s.AsOf.After(idle) })
}

// testEarlyChunk lets a chunk see values that the binlog has yet to get to. If they were written, older ones would follow.
func testEarlyChunk(d database) {
	d.exec("CREATE TABLE early (id INT PRIMARY KEY, title TEXT)", "INSERT INTO early VALUES (1, 'first'), (2, 'first')")
	p := d.project("int64 id = 1; string title = 2;", "early")
	binlog, prepared, read := newGate(binlogRequest), newGate(beforeChunk), newGate(afterChunk)
	d.throughGates(p, binlog, prepared, read)
	p.start("table", "follow")
	prepared.await(d.t)
	d.exec("UPDATE early SET title = 'second' WHERE id = 1", "UPDATE early SET title = 'third' WHERE id = 1")
	close(prepared.opened)
	read.await(d.t)
	close(read.opened)
	time.Sleep(500 * time.Millisecond)
	p.has()
	close(binlog.opened)
	p.willHave(`{"id":"1","title":"third"}`, `{"id":"2","title":"first"}`)
}

const randomRows = 40_000

// writeRandomly keeps changing the table, across restarts of the server. Every row that it writes gets a higher version.
func (d database) writeRandomly(ctx context.Context) (committed int) {
	random := rand.New(rand.NewPCG(6, 6))
	var conn *client.Conn
	for version := 2; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		var err error
		if conn == nil {
			if conn, err = d.Connect(); err != nil {
				time.Sleep(100 * time.Millisecond)
				continue
			}
		}
		id := func() int { return random.IntN([]int{50, 3000, randomRows + 1000}[random.IntN(3)]) }
		statements := []string{"BEGIN"}
		for range 1 + random.IntN(4) {
			version++
			first := id()
			statements = append(statements, []string{
				fmt.Sprintf("REPLACE INTO random (id, version, title) VALUES (%d, %d, '猫%[2]d')", first, version),
				fmt.Sprintf("UPDATE random SET version = %d, title = NULL WHERE id = %d", version, first),
				fmt.Sprintf("UPDATE random SET version = %d, title = 'many' WHERE id BETWEEN %d AND %d", version, first, first+random.IntN(30)),
				fmt.Sprintf("UPDATE IGNORE random SET version = %d, id = %d WHERE id = %d", version, id(), first),
				fmt.Sprintf("DELETE FROM random WHERE id = %d", first),
			}[random.IntN(5)])
		}
		for _, statement := range append(statements, []string{"ROLLBACK", "COMMIT"}[min(1, random.IntN(10))]) {
			if _, err = conn.Execute(statement); err != nil {
				_, conn = conn.Close(), nil
				break
			} else if statement == "COMMIT" {
				committed++
			}
		}
	}
	if conn != nil {
		_ = conn.Close()
	}
	return committed
}

func testRandomWrites(d database) {
	var values []string
	for id := range randomRows {
		values = append(values, fmt.Sprintf("(%d, 1, 'first')", id))
	}
	d.exec("CREATE TABLE random (id INT PRIMARY KEY, version INT NOT NULL, title VARCHAR(20))", "INSERT INTO random VALUES "+strings.Join(values, ","))
	p := d.project("int64 id = 1; int64 version = 2; string title = 3; int32 extra = 4;", "random")
	p.edit("sources:", "families: {a: [version], b: [title, extra]}\n    sources:")

	writing, stop := context.WithCancel(d.t.Context())
	defer stop()
	committed := make(chan int, 1)
	go func() { committed <- d.writeRandomly(writing) }()
	restart := func(end func()) func() {
		return func() {
			end()
			check(d.t, d.Start())
		}
	}
	// The follower is killed after each of these, once it has made some progress.
	seen, killedCopying := versions{}, 0
	for _, upset := range []func(){
		func() {}, restart(d.Kill), func() {},
		func() { d.exec("ALTER TABLE random ADD extra INT DEFAULT 7") }, restart(d.Stop),
		func() { p.run("table", "resync", "t", "db") }, restart(d.Kill),
		func() { d.exec("FLUSH BINARY LOGS") },
	} {
		follower := p.start("table", "follow")
		p.awaitStatus(func(s streamStatus) bool { return s.State == "following" })
		upset()
		before := p.status()[0]
		p.awaitStatus(func(s streamStatus) bool { return s.State == "following" && s.Position != before.Position })
		seen.observe(p)
		follower.crash(d.t)
		if seen.observe(p); p.status()[0].Copying {
			killedCopying++
		}
	}
	stop()
	d.t.Logf("%d transactions; %d of the kills came during a copy", <-committed, killedCopying)
	p.catchUp()
	seen.observe(p)

	conn := must(d.Connect())
	defer conn.Close()
	var want []string
	for _, r := range must(conn.Execute("SELECT id, version, title, extra FROM random ORDER BY id")).Values {
		want = append(want, fmt.Sprintf(`{"id":"%d","version":%d,"title":"%s","extra":%d}`, r[0].AsInt64(), r[1].AsInt64(), r[2].AsString(), r[3].AsInt64()))
	}
	p.has(append(want, "")...)
}
