package api

import (
	"context"
	"net/http"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
)

// healthTimeout is for a store across the network.
const healthTimeout = 5 * time.Second

// tableFaults returns why each table that cannot be written cannot, by the name of the problem.
func (s *Server) tableFaults(ctx context.Context) map[string]error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	p, faults := s.Project(), map[string]error{}
	for name := range p.Config.Tables {
		if err := p.Tables.Fault(ctx, name); err != nil {
			faults["table "+name] = err
		}
	}
	return faults
}

// watchTables lists the faults of tables among the problems, and says when each is over.
func (s *Server) watchTables(ctx context.Context) error {
	var before map[string]error
	for retry.Sleep(ctx, time.Second) == nil {
		faults := s.tableFaults(ctx)
		if ctx.Err() != nil {
			break
		}
		for name, err := range faults {
			s.background.SetProblem(name, err)
		}
		for name := range before {
			if faults[name] == nil {
				s.background.SetProblem(name, nil)
				s.report.Notice("The %s can be written again.", name)
			}
		}
		before = faults
	}
	return nil
}

// getHealth needs no token, so it names no table and no path.
func (s *Server) getHealth(w http.ResponseWriter, r *http.Request) error {
	if len(s.tableFaults(r.Context())) > 0 {
		return WriteJSON(w, http.StatusServiceUnavailable, map[string]any{"ok": false, "error": "a table cannot be written; /v1/status has the cause"})
	}
	return WriteJSON(w, http.StatusOK, map[string]bool{"ok": true})
}
