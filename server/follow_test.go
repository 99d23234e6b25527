package server

import (
	"context"
	"errors"
	"testing"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server/internal/supervisor"
	"github.com/winnow-project/winnow/table/source"
)

func TestAFollowerEndsOnceEveryStreamHasStopped(t *testing.T) {
	stoppedTwice := make(chan struct{})
	failures := []error{errors.New("the broker is down"), source.Stopf("truncated"), source.Stopf("dropped")}
	first := project.Loop{
		Name: "first",
		Run: func(context.Context) (err error) {
			err, failures = failures[0], failures[1:]
			return err
		},
		AwaitResync: func(ctx context.Context) error {
			if len(failures) > 0 {
				return nil
			}
			close(stoppedTwice)
			<-ctx.Done()
			return ctx.Err()
		},
	}
	second := project.Loop{
		Name: "second",
		Run: func(context.Context) error {
			<-stoppedTwice
			return source.Stopf("purged")
		},
		AwaitResync: func(context.Context) error { return errors.New("the last stream must not wait") },
	}
	report := progress.Discard{}
	f := &follower{project: &project.Project{Report: report}, background: supervisor.New(report, func(string) {})}
	err := f.run(t.Context(), []project.Loop{first, second})
	if err == nil || err.Error() != "first: dropped\nsecond: purged" {
		t.Fatalf("got %v", err)
	}
}
