package mysql

import (
	"cmp"
	"context"
	"errors"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/table/source"
)

// replicaCheckInterval is how soon a follower notices that its server has become a replica.
const replicaCheckInterval = 5 * time.Second

var errUnlogged = errors.New("the server is a replica, and does not log the changes that it applies")

// replicaSetting returns the server's name for the setting that logs what it applies as a replica, and whether that is on.
func (s *server) replicaSetting() (name string, on bool) {
	if name = "log_replica_updates"; s.variables[name] == "" {
		name = "log_slave_updates"
	}
	return name, s.variables[name] != "OFF"
}

// unlogged is nil if the server logs what it applies as a replica. Otherwise it is how far MariaDB has applied, so that
// a change in it shows that the server has been a replica meanwhile.
func (s *server) unlogged() *string {
	if _, on := s.replicaSetting(); on {
		return nil
	}
	return new(s.variables["gtid_slave_pos"])
}

// missedUpdates reports whether the server may have applied changes without logging them, since a place was stored.
func (s *server) missedUpdates(at place) bool {
	now := s.unlogged()
	return at.Unlogged != nil && (now == nil || *now != *at.Unlogged)
}

// checkReplica refuses a server that takes changes from another and leaves them out of its binlog.
func (s *server) checkReplica() error {
	setting, on := s.replicaSetting()
	if on {
		return nil
	}
	replica, err := s.isReplica()
	if err != nil || !replica {
		return err
	}
	return source.Stopf("%w; set %s = ON in its configuration and restart it, or follow its primary", errUnlogged, setting)
}

// rememberUnlogged makes the next start copy the table again, whatever has become of the server by then.
func rememberUnlogged(ctx context.Context, session *source.Session, f *follower) error {
	var at place
	if f != nil {
		at = f.place
	} else if found, err := session.Resume(&at); err != nil || !found {
		return err
	}
	at.Unlogged = new("some") // which is no server's position
	return session.Submit(ctx, &source.Chunk{Place: at})
}

func (s *server) isReplica() (bool, error) {
	if s.variables["read_only"] == "ON" || s.variables["wsrep_on"] == "ON" {
		return true, nil
	}
	if s.isMariaDB() { // whose SHOW REPLICA STATUS takes a further privilege
		rows, err := s.query("SHOW GLOBAL STATUS LIKE 'Slaves_running'")
		return len(rows) > 0 && cmp.Or(rows[0][1], "0") != "0", err
	}
	rows, err := s.query("SHOW REPLICA STATUS")
	if refusal, ok := errors.AsType[*gomysql.MyError](err); ok && refusal.Code == gomysql.ER_PARSE_ERROR { // before 8.0.22
		rows, err = s.query("SHOW SLAVE STATUS")
	}
	return len(rows) > 0, err
}

// watchReplica returns once a server that would not log them has applied another's changes. Its binlog shows no sign of that.
func (s Source) watchReplica(ctx context.Context, at place) error {
	for {
		if err := retry.Sleep(ctx, replicaCheckInterval); err != nil {
			return err
		}
		server, err := s.connect(ctx)
		if err != nil {
			continue // The binlog's own connection tells whether the server is down.
		}
		err = server.checkReplica()
		server.close()
		if source.Stops(err) {
			return err
		}
		if server.missedUpdates(at) {
			return errors.New("it has been a replica, and did not log the changes that it applied")
		}
	}
}
