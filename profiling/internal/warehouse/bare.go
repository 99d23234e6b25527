package warehouse

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"
)

// bareSettings are all that tells the databases of two bare sessions apart.
type bareSettings struct {
	timezone, memory string
}

// parked is the database of the last bare session. Starting one takes longer than all that most of them do, and a run has several in a row.
var parked struct {
	sync.Mutex
	session *Session
}

// parkedFor is how long a database waits for the next bare session.
const parkedFor = time.Second

// foreseen is locked while Foresee is starting a database.
var foreseen sync.RWMutex

// Foresee starts the database of a bare session on another core, while the caller does what comes before that.
func Foresee(ctx context.Context, timezone string, limits Limits) {
	if !foreseen.TryLock() {
		return
	}
	go func() {
		defer foreseen.Unlock()
		if s, err := openBare(ctx, timezone, limits, nil); err == nil {
			_ = s.Close() // That parks it.
		}
	}()
}

// OpenBare is Open for a session that is for parsing, describing and constants. Its sources must name no file, and it cannot spill.
func OpenBare(ctx context.Context, timezone string, limits Limits, sources map[string]Source) (*Session, error) {
	foreseen.RLock()
	defer foreseen.RUnlock()
	return openBare(ctx, timezone, limits, sources)
}

func openBare(ctx context.Context, timezone string, limits Limits, sources map[string]Source) (*Session, error) {
	settings := bareSettings{cmp.Or(timezone, "UTC"), limits.Memory}
	limits.Threads, limits.Timeout = 1, cmp.Or(limits.Timeout, DefaultTimeout)
	earlier := unpark(func(s *Session) bool { return *s.bare == settings })
	if earlier == nil {
		s, err := start(ctx, timezone, limits, sources, nil)
		if err == nil {
			s.bare = &settings
		}
		return s, err
	}
	s := &Session{db: earlier.db, limits: limits, sources: sources, creating: make(chan struct{}, 1), bare: &settings}
	for statement := range earlier.created.Range {
		if !strings.HasPrefix(statement.(string), "CREATE VIEW") {
			s.created.Store(statement, true)
		}
	}
	return s, nil
}

// unpark returns nil unless the parked session passes a test.
func unpark(test func(*Session) bool) *Session {
	parked.Lock()
	defer parked.Unlock()
	s := parked.session
	if s == nil || !test(s) {
		return nil
	}
	parked.session = nil
	return s
}

// park reports whether the session's database, without its sources, now waits for another.
func (s *Session) park() bool {
	if s.bare == nil || s.people.tables != nil {
		return false
	}
	for name, source := range s.sources {
		if source.SQL != "" && s.db.Exec(context.Background(), "DROP VIEW IF EXISTS "+QuoteSource(name)) != nil {
			return false
		}
	}
	parked.Lock()
	defer parked.Unlock()
	if parked.session != nil {
		return false
	}
	parked.session = s
	time.AfterFunc(parkedFor, func() {
		if unpark(func(waiting *Session) bool { return waiting == s }) != nil {
			s.db.Close()
		}
	})
	return true
}
