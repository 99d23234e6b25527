// Package journey runs a project's funnels and retention tables.
//
// Plan turns a Question into a Job. Its tasks run SQL and deal out the events (Job.Scan),
// its shares walk the entities' timelines (Job.Count), and Job.Commit adds them up.
package journey

import (
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/internal/question"
)

// Question is a funnel or a retention table, bound to a day.
type Question struct{ bound }

type bound = question.Question

// Options adjust a definition. Day is ${stat_date}, and events after it are left out; if it is zero, all events count.
// From, To, Audience and By replace the definition's, unless they are empty.
type Options = question.Options

// NewFunnel checks a project's funnel and binds its templates.
func NewFunnel(d *profiling.Definitions, name string, options Options) (*Question, error) {
	return newQuestion(question.NewFunnel(d.Project, d, name, options))
}

// NewRetention checks a project's retention table and binds its templates.
func NewRetention(d *profiling.Definitions, name string, options Options) (*Question, error) {
	return newQuestion(question.NewRetention(d.Project, d, name, options))
}

func newQuestion(q *bound, err error) (*Question, error) {
	if err != nil {
		return nil, err
	}
	return &Question{*q}, nil
}
