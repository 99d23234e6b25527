package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/indexer"
)

func init() { indexCommands = append(indexCommands, newIndexDumpCommand, newIndexFeedCommand) }

// documentPrinters print a document of an index, or its removal if it has nil Fields.
var documentPrinters = map[string]func(c *cli, name string, document index.Document) error{
	"jsonl": func(c *cli, _ string, document index.Document) error {
		if document.Fields == nil {
			return c.printJSON(map[string]any{"id": document.ID, "deleted": true})
		}
		return c.printJSON(document)
	},
	"opensearch": func(c *cli, name string, document index.Document) error {
		target := map[string]string{"_index": name, "_id": document.ID}
		if document.Fields == nil {
			return c.printJSON(map[string]any{"delete": target})
		}
		return errors.Join(c.printJSON(map[string]any{"index": target}), c.printJSON(document.Fields))
	},
}

// newDocumentsCommand returns a command that prints the documents that list passes on.
func newDocumentsCommand(c *cli, verb, short string, list func(ctx context.Context, a *app.App, name, from string, visit func(index.Document) error) error) *cobra.Command {
	var format string
	command := newPackageCommand(c, verb, short, func(ctx context.Context, a *app.App, name, from string) error {
		printer, err := config.Lookup("format", documentPrinters, format)
		if err != nil {
			return usageError{err}
		}
		return list(ctx, a, name, from, func(document index.Document) error { return printer(c, name, document) })
	})
	command.Flags().StringVar(&format, "format", "jsonl", "jsonl, or opensearch for the bulk API")
	return command
}

func newIndexDumpCommand(c *cli) *cobra.Command {
	return newDocumentsCommand(c, "dump", "Print every document, in id order",
		func(ctx context.Context, a *app.App, name, from string, visit func(index.Document) error) error {
			current, err := a.OpenPackage(ctx, name, from)
			if err != nil {
				return err
			}
			return errors.Join(indexer.Dump(ctx, current, visit), current.Close())
		})
}

func newIndexFeedCommand(c *cli) *cobra.Command {
	var consumer string
	command := newDocumentsCommand(c, "feed", "Print the documents that changed or left since a consumer's last feed",
		func(ctx context.Context, a *app.App, name, from string, visit func(index.Document) error) error {
			if err := a.DeriveIndex(ctx, name, from); err != nil {
				return err
			}
			return a.FeedIndex(ctx, name, from, consumer, visit, c.out.Flush)
		})
	command.Flags().StringVar(&consumer, "consumer", "default", "the `name` under which the place in the change log is kept")
	return command
}
