package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/project"
)

// pageFlags add to the facets of a search.
type pageFlags struct {
	stats, histograms, searches, selected []string
}

func (f *searchFlags) addPageFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.page.stats, "stats", nil, "give the least, greatest, mean and sum of a number or time `field`")
	flags.StringArrayVar(&f.page.histograms, "histogram", nil, "count matches by `field:interval`, such as price:10 or published:month")
	flags.StringArrayVar(&f.page.searches, "facet-search", nil, "list the values of a field with a word that starts with a text, given as `field:text`")
	flags.StringArrayVar(&f.page.selected, "select", nil, "tick a facet's `field:value`: hits need a ticked one, and the facet still counts the others")
	flags.StringVar(&f.request.Collapse, "collapse", "", "keep only the first hit for each value of this `field`")
	flags.StringVar(&f.requests, "requests", "", "run the JSON requests in this `file` (- for standard input), and print one result a line")
}

// addTo changes the facet of each field that a flag names, or adds one.
func (f *pageFlags) addTo(r *index.Request) error {
	flags := []struct {
		name, value string
		texts       []string
		set         func(*index.Facet, string)
	}{
		{"stats", "", f.stats, func(facet *index.Facet, _ string) { facet.Stats = true }},
		{"histogram", "INTERVAL", f.histograms, func(facet *index.Facet, text string) { facet.Interval = text }},
		{"facet-search", "TEXT", f.searches, func(facet *index.Facet, text string) { facet.Search = text }},
		{"select", "VALUE", f.selected, func(facet *index.Facet, text string) { facet.Selected = append(facet.Selected, text) }},
	}
	for i := range r.Facets { // --facet asks for values, even beside --stats.
		if r.Facets[i].Limit == 0 {
			r.Facets[i].Limit = index.DefaultFacetLimit
		}
	}
	for _, flag := range flags {
		for _, text := range flag.texts {
			field, value, found := text, "", true
			if flag.value != "" {
				field, value, found = strings.Cut(text, ":")
			}
			if !found {
				return fmt.Errorf("--%s %s must be FIELD:%s", flag.name, text, flag.value)
			}
			at := slices.IndexFunc(r.Facets, func(facet index.Facet) bool { return facet.Field == field })
			if at < 0 {
				at, r.Facets = len(r.Facets), append(r.Facets, index.Facet{Field: field})
			}
			flag.set(&r.Facets[at], value)
		}
	}
	return nil
}

func printFacet(w io.Writer, facet index.FacetCounts) {
	line(w, "By %s:", facet.Field)
	for _, value := range facet.Values {
		if value.Selected {
			value.Value += " (selected)"
		}
		line(w, "  %s\t%s", humanize.Comma(value.Count), plain(value.Value))
	}
	if stats := facet.Stats; stats != nil {
		text := counted(stats.Count, "value")
		if stats.Count > 0 {
			text += fmt.Sprintf(" from %s to %s, mean %s", formatStat(stats.Min), formatStat(stats.Max), formatStat(stats.Mean))
		}
		if stats.Sum != nil {
			text += ", sum " + formatStat(stats.Sum)
		}
		line(w, "  %s", text)
	}
	line(w, "")
}

func formatStat(value any) string {
	if number, isFloat := value.(float64); isFloat {
		return fmt.Sprintf("%.12g", number)
	}
	return formatHitValue(value)
}

// runRequests answers JSON requests, as the API takes them, from one version of a package.
func (c *invocation) runRequests(ctx context.Context, p *project.Project, current *index.Package, path string) (err error) {
	name, file := "standard input", os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // It was only read.
		name = path
	}
	decoder := json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	for number := 1; ; number++ {
		var request index.Request
		var result *project.SearchResult
		err := decoder.Decode(&request)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("it has an unexpected %s at %q; write one JSON object for each request, as the API takes it", mismatch.Value, mismatch.Field)
		}
		if err == nil {
			result, err = p.Indexes.Search(ctx, current, request)
		}
		if err != nil {
			return fmt.Errorf("%s: request %d: %w", name, number, err)
		}
		if err := c.printJSON(result); err != nil {
			return err
		}
	}
}

// checkRequestsAlone refuses what the requests of a file would silently ignore.
func checkRequestsAlone(command *cobra.Command, args []string) (err error) {
	command.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "requests" && flag.Name != "from" {
			err = fmt.Errorf("--%s has no effect beside --requests: put it in each request", flag.Name)
		}
	})
	if len(args) > 1 {
		return errors.New("give either a query or --requests")
	}
	return errors.Join(err, cobra.MinimumNArgs(1)(command, args))
}
