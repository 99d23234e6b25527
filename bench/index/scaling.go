package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

// scalingFactor is how many times larger the large input is than the small.
const scalingFactor = 10

// scale prints how Winnow's costs grow with the rows, and how its build shrinks with the cores.
func (b *benchmark) scale(ctx context.Context, c corpus.Case) error {
	title := c.Name + ", scaling"
	log.Print(title)
	sizes := [2]int{b.scalingSize / scalingFactor, b.scalingSize}
	var runs [2]winnowSteps
	for i, size := range sizes {
		documents, err := corpus.Open(c.Language, size)
		if err != nil {
			return err
		}
		if runs[i], err = b.measureWinnow(ctx, c, documents); err != nil {
			return err
		}
	}
	oneCore, err := b.measureBuild(ctx, c, b.scalingSize, 1)
	if err != nil {
		return err
	}

	table := measure.NewTable("", "Rows", "Cores", "Wall", "CPU", "Peak memory", "Wall / row above", "Memory / row above")
	add := func(s, above step, rows, cores int) {
		table.Add(slices.Concat(
			[]string{s.name, humanize.Comma(int64(rows)), strconv.Itoa(cores)},
			s.Cells(),
			[]string{measure.Ratio(s.Wall, above.Wall), measure.Ratio(s.PeakMemory, above.PeakMemory)},
		)...)
	}
	small, large := runs[0], runs[1]
	for _, pair := range [][2]step{{small.load, large.load}, {small.fromTable, large.fromTable}, {small.export, large.export}, {small.build, large.build}} {
		add(pair[0], step{}, sizes[0], b.cores)
		add(pair[1], pair[0], sizes[1], b.cores)
	}
	add(oneCore, large.build, sizes[1], 1)
	fmt.Printf("### %s\n\n%s\n", title, table)
	return nil
}
