// Command library uses Winnow from Go. Give it the folder that `winnow demo` writes.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: library PROJECT")
	}
	slog.SetLogLoggerLevel(slog.LevelWarn) // Beam describes every job at the level below.

	ctx := context.Background()
	p, err := project.Open(os.Args[1], progress.Discard{})
	if err != nil {
		log.Fatal(err)
	}
	if err := search(ctx, p); err != nil {
		log.Fatal(err)
	}
	if err := count(ctx, p); err != nil {
		log.Fatal(err)
	}
}

// search builds the index of videos, and prints the most viewed of those about sourdough that have up to 10,000 views.
func search(ctx context.Context, p *project.Project) error {
	if _, err := p.Indexes.Build(ctx, "videos", project.BuildOptions{}); err != nil {
		return err
	}
	videos, err := p.Indexes.Open(ctx, "videos", "")
	if err != nil {
		return err
	}
	defer videos.Close()

	result, err := videos.Search(ctx, index.Request{
		QueryTree:  index.Text{Field: "title", Words: "sourdough"},
		FilterTree: index.Range{Field: "views", Max: index.Int(10_000)},
		Sort:       []string{"-views"},
		Limit:      3,
	})
	if err != nil {
		return err
	}
	for _, hit := range result.Hits {
		fmt.Println(hit.ID, hit.Fields["title"])
	}
	return nil
}

// count prints the size of an audience in the latest run.
func count(ctx context.Context, p *project.Project) error {
	run, err := p.Audiences.Open(ctx, "")
	if err != nil {
		return err
	}
	selection, err := p.Audiences.Select(ctx, run, "winback & watches[cooking]")
	if err != nil {
		return err
	}
	members, err := selection.Members(ctx)
	if err != nil {
		return err
	}
	fmt.Println(members.Count(), "users to win back")
	return nil
}
