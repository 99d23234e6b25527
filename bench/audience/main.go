// Command audience compares Winnow's daily audience run with ClickHouse, DuckDB and Spark SQL on the same Parquet files.
package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/winnow-project/winnow/bench/internal/engines"
	"github.com/winnow-project/winnow/bench/internal/events"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

type settings struct {
	events.Flags
	limit           time.Duration
	members, shapes bool
}

func main() {
	engines.ActAsDuckDB()
	measure.Main(parseFlags, (*settings).run)
}

func parseFlags() (*settings, error) {
	s := &settings{}
	pflag.DurationVar(&s.limit, "limit", 0, "stop a peer after this long, such as 3m")
	pflag.BoolVar(&s.members, "members", true, "compare the members of every tag, and not only the sizes")
	pflag.BoolVar(&s.shapes, "shapes", false, "instead, time every command on unusual shapes of project")
	return s, s.Parse(slices.Sorted(maps.Keys(peers))...)
}

func (s *settings) run(ctx context.Context) error {
	if s.shapes {
		return s.timeShapes(ctx)
	}
	return s.EachProject(ctx, func(project events.Project) error {
		c := comparison{settings: s, project: project, tags: newTags(tagsPerTemplate)}
		if err := project.Write(sections(c.tags), templatesFor(project.Data)); err != nil {
			return err
		}
		if s.Prepare {
			return project.Reset(events.Days)
		}
		return c.run(ctx)
	})
}
