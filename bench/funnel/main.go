// Command funnel compares Winnow's funnels and retention with ClickHouse and DuckDB on the same events.
package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/winnow-project/winnow/bench/internal/engines"
	"github.com/winnow-project/winnow/bench/internal/events"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

type settings struct {
	events.Flags
	questions []string
}

func main() {
	engines.ActAsDuckDB()
	measure.Main(parseFlags, (*settings).run)
}

func parseFlags() (*settings, error) {
	s := &settings{}
	pflag.StringSliceVar(&s.questions, "questions", []string{"any", "first", "weekly"}, "the funnel from any start or from the first, and weekly retention")
	if err := s.Parse(string(engines.ClickHouse), string(engines.DuckDB)); err != nil {
		return nil, err
	}
	for _, name := range s.questions {
		if _, known := pairs[name]; !known {
			return nil, fmt.Errorf("no question %q: choose any, first or weekly", name)
		}
	}
	return s, nil
}

func (s *settings) run(ctx context.Context) error {
	return s.EachProject(ctx, func(project events.Project) error {
		c := comparison{settings: s, project: project}
		if err := c.prepare(ctx); err != nil || s.Prepare {
			return err
		}
		return c.run(ctx)
	})
}
