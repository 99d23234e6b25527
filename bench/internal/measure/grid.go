package measure

import (
	"fmt"
	"slices"
	"time"
)

// Grid gathers repeated runs of several jobs on a small and a large input of several shapes.
type Grid struct {
	shapes []string
	runs   map[gridPlace][]Result
}

type gridPlace struct {
	job, shape string
	large      bool
}

// A Clock picks the time that a table shows.
type Clock func(Result) time.Duration

// Wall is a Clock.
func Wall(r Result) time.Duration { return r.Wall }

// CPU is a Clock.
func CPU(r Result) time.Duration { return r.CPU }

// Add records a run. The first shape to be added is the ordinary one.
func (g *Grid) Add(job, shape string, large bool, result Result) {
	if g.runs == nil {
		g.runs = map[gridPlace][]Result{}
	}
	if !slices.Contains(g.shapes, shape) {
		g.shapes = append(g.shapes, shape)
	}
	place := gridPlace{job, shape, large}
	g.runs[place] = append(g.runs[place], result)
}

// median is in milliseconds. It is 0 for a job that was not run.
func (g *Grid) median(clock Clock, job, shape string, large bool) float64 {
	var times []time.Duration
	for _, run := range g.runs[gridPlace{job, shape, large}] {
		times = append(times, clock(run))
	}
	if slices.Sort(times); len(times) == 0 {
		return 0
	}
	return times[(len(times)-1)/2].Seconds() * 1000
}

func (g *Grid) table(clock Clock, jobs []string, ratio func(job, shape string) float64) *Table {
	table := NewTable(append([]string{""}, g.shapes...)...)
	for _, job := range jobs {
		cells := []string{job}
		for _, shape := range g.shapes {
			cell := fmt.Sprintf("%.0f / %.0f", g.median(clock, job, shape, false), g.median(clock, job, shape, true))
			if g.runs[gridPlace{job, shape, true}] == nil {
				cell = ""
			} else if r := ratio(job, shape); r > 0 {
				cell += fmt.Sprintf(" (%.1fx)", r)
			}
			cells = append(cells, cell)
		}
		table.Add(cells...)
	}
	return table
}

// Times shows the median milliseconds of each job, on the small input and on the large one.
func (g *Grid) Times(clock Clock, jobs []string) *Table {
	return g.table(clock, jobs, func(string, string) float64 { return 0 })
}

// AgainstOrdinary is Times, with the ratio to the ordinary shape on the large input.
func (g *Grid) AgainstOrdinary(clock Clock, jobs []string) *Table {
	return g.table(clock, jobs, func(job, shape string) float64 {
		if shape == g.shapes[0] {
			return 0
		}
		return g.median(clock, job, shape, true) / g.median(clock, job, g.shapes[0], true)
	})
}

// Against is Times for some baselines, with the ratio to each of the job that jobOf names, on the large input.
func (g *Grid) Against(clock Clock, baselines []string, jobOf map[string]string) *Table {
	return g.table(clock, baselines, func(baseline, shape string) float64 {
		return g.median(clock, jobOf[baseline], shape, true) / g.median(clock, baseline, shape, true)
	})
}
