package api

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/project"
)

// synonymsRetryDelay is for a file that was not published, since the cause may have been elsewhere.
const synonymsRetryDelay = time.Minute

// synonymsFile is what is known of an index's file of synonyms. A stamp is empty if the index names none.
type synonymsFile struct {
	// seen is the stamp at the last look, and tried at the last try to publish.
	seen, tried string
	failed      time.Time
}

// watchSynonyms publishes each index's synonyms at the start, and whenever their file changes.
func (s *Server) watchSynonyms(ctx context.Context) error {
	files := map[string]synonymsFile{}
	for retry.Sleep(ctx, projectPollInterval) == nil {
		p := s.Project()
		for name := range p.Config.Indexes {
			files[name] = s.checkSynonyms(ctx, p, name, files[name])
		}
		for name := range files {
			if _, declared := p.Config.Indexes[name]; !declared {
				delete(files, name)
				s.background.SetProblem(synonymsWork(name), nil)
			}
		}
	}
	return nil
}

func synonymsWork(index string) string { return "synonyms of index " + index }

func (s *Server) checkSynonyms(ctx context.Context, p *project.Project, name string, file synonymsFile) synonymsFile {
	stamp := p.Config.Indexes[name].Synonyms
	if stamp != "" {
		if info, err := os.Stat(p.Config.Resolve(stamp)); err == nil {
			stamp = fmt.Sprint(stamp, " ", info.Size(), info.ModTime().UnixNano())
		}
	}
	isDue := stamp != file.tried || !file.failed.IsZero() && time.Since(file.failed) > synonymsRetryDelay
	if stamp != file.seen || !isDue { // A file that has just changed may be half written.
		file.seen = stamp
		return file
	}
	file = synonymsFile{seen: stamp, tried: stamp}
	changed, err := p.Indexes.PublishSynonyms(ctx, name, "", false)
	if changed {
		s.report.Notice("Published the new synonyms of %s.", name)
	}
	if err == nil || errors.Is(err, index.ErrNotPublished) || ctx.Err() != nil { // The first build reads the file itself.
		s.background.SetProblem(synonymsWork(name), nil)
		return file
	}
	s.background.Fail(synonymsWork(name), err)
	file.failed = time.Now()
	return file
}
