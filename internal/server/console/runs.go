package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/server"
	"github.com/winnow-project/winnow/internal/server/console/jobs"
)

const (
	scheduleInterval = 5 * time.Second
	audienceSubject  = "audiences"
)

type runRequest struct {
	Day     string `json:"day"`
	Force   bool   `json:"force"`
	Deliver bool   `json:"deliver"`
}

type deliverRequest struct {
	Name        string `json:"name"`
	AllowChange bool   `json:"allow_change"`
}

func (c *console) addJobRoutes() {
	route(c, "jobs", server.Read, func(context.Context, *app.App, none) (any, error) { return c.jobs.Jobs(), nil })
	route(c, "runs", server.Read, func(ctx context.Context, a *app.App, _ none) (any, error) { return a.RunVersions(ctx) })
	route(c, "schedule", server.Read, func(_ context.Context, a *app.App, _ none) (any, error) {
		next := map[string]time.Time{}
		for _, daily := range schedule(a.Project) {
			next[daily.Subject] = daily.Next(time.Now())
		}
		return object{"next": next, "indexes": sortedKeys(a.Project.Indexes)}, nil
	})
	route(c, "run", server.Write, func(_ context.Context, a *app.App, request runRequest) (any, error) {
		day, err := a.ParseDay(request.Day)
		if err != nil {
			return nil, err
		}
		request.Day = day.Format(time.DateOnly)
		return c.jobs.Start(audienceRun(request))
	})
	route(c, "deliveries", server.Read, func(ctx context.Context, a *app.App, _ none) (any, error) { return a.Deliveries(ctx) })
	route(c, "deliver", server.Write, func(_ context.Context, a *app.App, request deliverRequest) (any, error) {
		if _, err := config.Lookup("delivery", a.Project.Deliveries, request.Name); err != nil {
			return nil, err
		}
		args := []string{"audience", "deliver", flag("allow-change", request.AllowChange), "--", request.Name}
		return c.jobs.Start(jobs.Work{Subject: audienceSubject, Title: "Delivery of " + request.Name, Args: args})
	})
	route(c, "cancel", server.Write, func(_ context.Context, _ *app.App, id string) (any, error) {
		if !c.jobs.Cancel(id) {
			return nil, errors.New("that job has already ended")
		}
		return none{}, nil
	})
}

// flag spells an option as one argument, so that no value can pass for another option.
func flag(name string, value any) string { return fmt.Sprintf("--%s=%v", name, value) }

func audienceRun(request runRequest) jobs.Work {
	return jobs.Work{
		Subject: audienceSubject, Title: "Audience run for " + request.Day, Day: request.Day,
		Args: []string{"audience", "run", flag("date", request.Day), flag("force", request.Force), flag("no-deliver", !request.Deliver)},
	}
}

// runningJobs also returns the id of the newest job, by which a page learns of one that came and went between two polls.
func (c *console) runningJobs() (running []jobs.Job, newest string) {
	all := c.jobs.Jobs()
	if len(all) > 0 {
		newest = all[0].ID
	}
	return slices.DeleteFunc(all, func(job jobs.Job) bool { return job.Status != jobs.Running }), newest
}

// schedule leaves out what is left blank or is wrong, which followSchedule reports.
func schedule(project *config.Project) (all []jobs.Daily) {
	add := func(daily jobs.Daily, clock string) {
		if hour, minute, err := config.ParseClock(clock); err == nil {
			daily.Hour, daily.Minute, daily.Zone = hour, minute, project.Location
			all = append(all, daily)
		}
	}
	add(jobs.Daily{Subject: audienceSubject, Work: scheduledRun, EveryDay: true}, project.Schedule.Audiences)
	for _, index := range sortedKeys(project.Indexes) {
		build := indexBuild(indexRequest{Name: index})
		add(jobs.Daily{Subject: build.Subject, Work: func(time.Time, bool) jobs.Work { return build }}, project.Schedule.Indexes[index])
	}
	return all
}

// scheduledRun is for the day before it was due. Once a later one is due, its lists are too old to deliver.
func scheduledRun(due time.Time, overtaken bool) jobs.Work {
	return audienceRun(runRequest{Day: due.AddDate(0, 0, -1).Format(time.DateOnly), Deliver: !overtaken})
}

// followSchedule fails, to be shown as a problem and started again, for as long as the schedule has a mistake.
func (c *console) followSchedule(ctx context.Context) error {
	for ticks := time.Tick(scheduleInterval); ; {
		project := c.server.App().Project
		c.jobs.Follow(schedule(project), time.Now())
		if err := project.CheckConsole(); err != nil {
			return project.Locate(err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
