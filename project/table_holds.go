package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/table"
)

const (
	// holdLifetime is how long a change may wait for a reader before that one is taken to be gone.
	holdLifetime = 30 * 24 * time.Hour
	// adviceTimeout keeps a bucket that is down from holding up a list of holds.
	adviceTimeout = 3 * time.Second
	// publicationHolds, a publication's name and a slash start the name of its hold on the change messages.
	publicationHolds = "publish/"
)

// Hold is a consumer or snapshot for which a table keeps its change log.
type Hold struct {
	Name     string         `json:"name"`
	Position table.Position `json:"position"`
	// Behind counts the changes since Position.
	Behind uint64 `json:"behind"`
	// Advice is set for a hold that stays until the user acts.
	Advice string `json:"advice,omitempty"`
}

// Holds releases the named holds of a table, and lists the others.
func (s *Tables) Holds(ctx context.Context, name string, release []string) ([]Hold, error) {
	list := []Hold{}
	err := s.With(ctx, name, func(t *table.Table) error {
		holds, err := t.Holds(ctx, "")
		if err != nil {
			return err
		}
		for _, hold := range release {
			if _, held := holds[hold]; !held {
				return suggest.Unknown("hold", hold, slices.Sorted(maps.Keys(holds)))
			}
			if err := t.Release(ctx, hold); err != nil {
				return err
			}
			delete(holds, hold)
		}
		_, end, err := t.LogBounds(ctx)
		advice := s.pruneAdvice(ctx, name)
		for _, hold := range slices.Sorted(maps.Keys(holds)) {
			_, version, _ := indexer.VersionOfHold(hold)
			list = append(list, Hold{Name: hold, Position: holds[hold], Behind: end.Since(holds[hold]), Advice: advice[version]})
		}
		return err
	})
	return list, err
}

// pruneAdvice says, by id, how to remove the old versions of a table's indexes that no build will.
func (s *Tables) pruneAdvice(ctx context.Context, tableName string) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	advice := map[string]string{}
	for name, declared := range s.config.Indexes {
		if declared.Table != tableName {
			continue
		}
		repository, err := s.repository(ctx, name, "")
		if err != nil {
			continue
		}
		versions, err := repository.Catalog(ctx)
		if err != nil { // Whoever uses the index reports that.
			continue
		}
		for i, v := range versions.Versions {
			if !v.Expires && v.ID != versions.Current {
				newer := min(len(versions.Versions)-1-i, declared.KeptVersions())
				advice[v.ID] = fmt.Sprintf("version %s is from Winnow 0.1.0, so builds do not remove it: run `winnow index prune %s --keep %d`",
					v.ID, name, newer)
			}
		}
	}
	return advice
}

// endAbandonedHolds looks at the holds that keep more than the newest keep changes.
func (s *Tables) endAbandonedHolds(ctx context.Context, t *table.Table, keep uint64, now time.Time) error {
	holds, err := t.Holds(ctx, "")
	if err != nil {
		return err
	}
	_, end, err := t.LogBounds(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for name, position := range holds {
		if end.Since(position) <= keep {
			continue
		}
		unread, _, err := t.Changes(ctx, position, 1)
		if err == nil && len(unread) > 0 {
			err = s.endIfAbandoned(ctx, t, name, now.Sub(unread[0].Time) > holdLifetime)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// endIfAbandoned ends only the holds whose readers, if they do return, find out or start afresh.
func (s *Tables) endIfAbandoned(ctx context.Context, t *table.Table, hold string, idle bool) error {
	if place, id, ok := indexer.VersionOfHold(hold); ok {
		return s.endVersionHold(ctx, t, hold, place, id, idle)
	}
	if prefix, ok := indexer.FeedOfHold(hold); ok && idle {
		return indexer.RestartFeed(ctx, t, prefix)
	}
	if url, ok := strings.CutPrefix(hold, table.SnapshotHoldPrefix); ok && (idle || isEmptyFolder(ctx, url)) {
		return t.Release(ctx, hold)
	}
	if rest, ok := strings.CutPrefix(hold, publicationHolds); ok && idle {
		publication, _, _ := strings.Cut(rest, "/")
		if _, declared := s.config.Tables[t.Schema.Name].Publish[publication]; !declared {
			return t.Release(ctx, hold)
		}
	}
	return nil
}

func (s *Tables) endVersionHold(ctx context.Context, t *table.Table, hold, place, id string, idle bool) error {
	repository, err := s.repository(ctx, "", s.config.Resolve(place))
	if err != nil {
		return err
	}
	repository.Place = place
	versions, err := repository.Catalog(ctx)
	if err != nil {
		return err
	}
	switch version := versions.Find(id); {
	case idle && (version == nil || version.Expires):
		return t.Release(ctx, hold)
	case version == nil: // Unless it is still being built.
		return repository.ReleaseHolds(ctx, t)
	}
	return nil
}

// isEmptyFolder is false for a folder that cannot be reached.
func isEmptyFolder(ctx context.Context, url string) bool {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return false
	}
	files, err := folder.List(ctx, "")
	return err == nil && len(files) == 0
}
