package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	maxBatchWrites  = 10_000
	defaultPageRows = 100
	maxPageRows     = 1000
	maxPageBytes    = 16 << 20
)

// withTable calls use with the project, which holds the request's table until use returns. It should
// do nothing that a slow client can prolong, because a reload waits for it.
func withTable[T any](s *Server, r *http.Request, use func(p *project.Project, table string) (T, error)) (result T, err error) {
	s.project.swap.RLock()
	defer s.project.swap.RUnlock()
	p, name := s.Project(), r.PathValue("table")
	if _, err := config.Lookup("table", p.Config.Tables, name); err != nil {
		return result, WithStatus(http.StatusNotFound, err)
	}
	return use(p, name)
}

func (s *Server) namedRow(r *http.Request) (project.Row, error) {
	return withTable(s, r, func(p *project.Project, table string) (project.Row, error) {
		return p.Tables.GetRow(r.Context(), table, r.PathValue("id"))
	})
}

func (s *Server) getRow(w http.ResponseWriter, r *http.Request) error {
	if err := parametersOf(r).finish(); err != nil {
		return err
	}
	row, err := s.namedRow(r)
	if err != nil {
		return err
	}
	tag := entityTag(row.Version)
	if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return WriteJSON(w, http.StatusOK, row)
}

func (s *Server) listRows(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r)
	ids := p.list("id")
	rows := project.RowRange{From: p.text("from"), To: p.text("to"), Limit: int64(p.number("limit", defaultPageRows))}
	if rows.Limit < 1 || rows.Limit > maxPageRows || len(ids) > maxPageRows {
		p.fail("an answer holds 1 to %d rows", maxPageRows)
	}
	if len(ids) > 0 && len(p.values) > 1 {
		p.fail("give either ids or a range")
	}
	if err := p.finish(); err != nil {
		return err
	}
	page, err := withTable(s, r, func(proj *project.Project, table string) (*project.RowPage, error) {
		if len(ids) > 0 {
			return proj.Tables.GetRows(r.Context(), table, ids, maxPageBytes)
		}
		return proj.Tables.PageRows(r.Context(), table, rows, maxPageBytes)
	})
	if err != nil {
		return err
	}
	return writeLargeJSON(w, page)
}

func (s *Server) writeBatch(w http.ResponseWriter, r *http.Request) error {
	var batch struct {
		Writes []project.RowWrite `json:"writes"`
	}
	if err := ReadJSON(r, &batch); err != nil {
		return err
	}
	if len(batch.Writes) > maxBatchWrites {
		return Errorf(http.StatusRequestEntityTooLarge, "a batch holds at most %d writes", maxBatchWrites)
	}
	if r.Header.Get("If-Match") != "" || r.Header.Get("If-None-Match") != "" {
		return Errorf(http.StatusBadRequest, "in a batch, conditions go in each write's if_version")
	}
	results, seen, err := s.write(r, batch.Writes...)
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, struct {
		Results []project.WriteResult `json:"results"`
		visibility
	}{results, seen})
}

func (s *Server) patchRow(w http.ResponseWriter, r *http.Request) error {
	fields, err := io.ReadAll(r.Body)
	if err != nil {
		return Invalid(err)
	}
	return s.writeRow(w, r, project.RowWrite{Put: fields})
}

func (s *Server) deleteRow(w http.ResponseWriter, r *http.Request) error {
	return s.writeRow(w, r, project.RowWrite{Delete: true})
}

func (s *Server) writeRow(w http.ResponseWriter, r *http.Request, write project.RowWrite) (err error) {
	write.ID = project.RowID(r.PathValue("id"))
	if write.IfVersion, err = s.expectedVersion(r); err != nil {
		return err
	}
	results, seen, err := s.write(r, write)
	if err != nil {
		return err
	}
	result := results[0]
	if result.Conflict && r.Header.Get("If-Match") == "*" { // Any version will do, so take the new one.
		return s.writeRow(w, r, write)
	}
	if result.Version != 0 {
		w.Header().Set("ETag", entityTag(result.Version))
	}
	if result.Conflict {
		return fmt.Errorf("id %q: %w: %d, not %d", result.ID, project.ErrVersionConflict, result.Version, *write.IfVersion)
	}
	return WriteJSON(w, http.StatusOK, struct {
		project.Written
		visibility
	}{result.Written, seen})
}

// write makes writes durable. If the request asks to wait, it also says whether searches show them.
func (s *Server) write(r *http.Request, writes ...project.RowWrite) (results []project.WriteResult, seen visibility, err error) {
	p := parametersOf(r)
	wait := p.flag("wait")
	if err := p.finish(); err != nil {
		return nil, seen, err
	}
	results, err = withTable(s, r, func(proj *project.Project, table string) ([]project.WriteResult, error) {
		return proj.Tables.WriteRows(r.Context(), table, writes)
	})
	if err != nil {
		return nil, seen, err
	}
	changed := 0
	for _, result := range results {
		if result.Changed {
			changed++
		}
	}
	s.metrics.rowWrites.WithLabelValues(r.PathValue("table")).Add(float64(changed))
	if wait {
		seen = s.awaitIndexes(r.Context(), r.PathValue("table"), results)
	}
	return results, seen, nil
}

func entityTag(version uint64) string { return `"` + strconv.FormatUint(version, 10) + `"` }

// expectedVersion returns the version that a write's headers demand, or nil.
func (s *Server) expectedVersion(r *http.Request) (*uint64, error) {
	match, noneMatch := strings.Join(r.Header.Values("If-Match"), ","), r.Header.Get("If-None-Match")
	switch {
	case r.Header.Values("If-Match") == nil && noneMatch == "":
		return nil, nil
	case match == "" && noneMatch == "*":
		return new(uint64(0)), nil
	case match == "*" && noneMatch == "":
		row, err := s.namedRow(r)
		if errors.Is(err, project.ErrNoRow) {
			return nil, Errorf(http.StatusPreconditionFailed, "id %q: %w", r.PathValue("id"), project.ErrNoRow)
		}
		return &row.Version, err
	}
	version, err := strconv.ParseUint(strings.Trim(match, `"`), 10, 64)
	if err != nil || noneMatch != "" {
		return nil, Errorf(http.StatusBadRequest, `a condition is one of If-Match: "VERSION", If-Match: * and If-None-Match: *`)
	}
	return &version, nil
}
