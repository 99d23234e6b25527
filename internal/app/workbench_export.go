package app

import (
	"context"
	"fmt"
	"io"

	"github.com/winnow-project/winnow/profiling/export"
	"github.com/winnow-project/winnow/profiling/runs"
)

// Download says which of a selection's ids to write, and how.
type Download struct {
	// Only and Since are as for Selection.Only.
	Only  string `json:"only"`
	Since string `json:"since"`
	// Holdout is a percentage of ids to set apart by Salt. Arm picks one side, and otherwise a column names it.
	Holdout float64  `json:"holdout"`
	Salt    string   `json:"salt"`
	Arm     string   `json:"arm"`
	Format  string   `json:"format"`
	Columns []string `json:"columns"`
}

// Download writes a selection's ids.
func (a *App) Download(ctx context.Context, w io.Writer, s *Selection, d Download) (result export.Result, err error) {
	options := export.Options{Format: d.Format, Columns: d.Columns, Arm: d.Arm}
	if d.Holdout < 0 || d.Holdout > 100 {
		return result, fmt.Errorf("a holdout is from 0 to 100 percent, not %g", d.Holdout)
	}
	if d.Holdout > 0 {
		options.Split, err = export.NewHoldout(d.Holdout, d.Salt)
	}
	if err == nil {
		err = a.CheckSendable(ctx, s, d.Columns)
	}
	if err != nil {
		return result, err
	}
	members, _, err := s.Only(ctx, d.Only, d.Since)
	if err != nil {
		return result, err
	}
	return export.Write(ctx, w, members, options)
}

// Sample is the size of a set with its first few ids.
type Sample struct {
	Count uint64   `json:"count"`
	IDs   []string `json:"ids"`
}

// SampleOf returns up to limit ids, in order.
func SampleOf(ctx context.Context, members *runs.Members, limit int) (Sample, error) {
	sample := Sample{Count: members.Count(), IDs: []string{}}
	first, err := members.First(ctx, limit)
	for _, id := range first {
		sample.IDs = append(sample.IDs, id.String())
	}
	return sample, err
}
