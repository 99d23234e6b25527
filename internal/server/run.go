package server

import (
	"context"
	"sync"

	"github.com/winnow-project/winnow/internal/app"
)

// latestRun keeps the latest audience run, and with it the sets that it has read.
type latestRun struct {
	mutex sync.Mutex
	run   *app.AudienceRun
}

// Run returns the audience run with an id, the last run of a day, or for "" the latest, which it keeps in memory.
func (s *Server) Run(ctx context.Context, dayOrID string) (*app.AudienceRun, error) {
	a := s.App()
	if dayOrID != "" {
		return a.OpenRun(ctx, dayOrID)
	}
	versions, err := a.RunVersions(ctx)
	if err != nil {
		return nil, err
	}
	latest := &s.latestRun
	latest.mutex.Lock()
	defer latest.mutex.Unlock()
	if latest.run == nil || len(versions) == 0 || versions[len(versions)-1].ID != latest.run.ID {
		latest.run, err = a.OpenRun(ctx, "")
	}
	return latest.run, err
}
