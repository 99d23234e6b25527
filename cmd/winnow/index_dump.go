package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/indexer"
	"github.com/winnow-project/winnow/internal/jsontext"
)

func init() { indexCommands = append(indexCommands, newIndexDumpCommand, newIndexFeedCommand) }

// documentFormats append the lines for a document of an index, or for its removal if it has nil Fields.
var documentFormats = map[string]func(dst []byte, name string, document index.JSONDocument) []byte{
	"jsonl": func(dst []byte, _ string, document index.JSONDocument) []byte {
		id := []byte(document.ID)
		if document.Fields == nil {
			return append(jsontext.AppendString(append(dst, `{"deleted":true,"id":`...), id), "}\n"...)
		}
		dst = jsontext.AppendString(append(dst, `{"id":`...), id)
		return append(append(append(dst, `,"fields":`...), document.Fields...), "}\n"...)
	},
	"opensearch": func(dst []byte, name string, document index.JSONDocument) []byte {
		action := func(start string) []byte {
			line := jsontext.AppendString(append(dst, start...), []byte(document.ID))
			return append(jsontext.AppendString(append(line, `,"_index":`...), []byte(name)), "}}\n"...)
		}
		if document.Fields == nil {
			return action(`{"delete":{"_id":`)
		}
		return append(append(action(`{"index":{"_id":`), document.Fields...), '\n')
	},
}

// newDocumentsCommand returns a command that prints the documents that list passes on.
func newDocumentsCommand(c *cli, verb, short string, list func(ctx context.Context, a *app.App, name, from string, visit func(index.JSONDocument) error) error) *cobra.Command {
	var format string
	command := newPackageCommand(c, verb, short, func(ctx context.Context, a *app.App, name, from string) error {
		appendLines, err := config.Lookup("format", documentFormats, format)
		if err != nil {
			return usageError{err}
		}
		var lines []byte
		return list(ctx, a, name, from, func(document index.JSONDocument) error {
			lines = appendLines(lines[:0], name, document)
			_, err := c.out.Write(lines)
			return err
		})
	})
	command.Flags().StringVar(&format, "format", "jsonl", "jsonl, or opensearch for the bulk API")
	return command
}

func newIndexDumpCommand(c *cli) *cobra.Command {
	return newDocumentsCommand(c, "dump", "Print every document, in id order",
		func(ctx context.Context, a *app.App, name, from string, visit func(index.JSONDocument) error) error {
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
		func(ctx context.Context, a *app.App, name, from string, visit func(index.JSONDocument) error) error {
			if err := a.DeriveIndex(ctx, name, from); err != nil {
				return err
			}
			return a.FeedIndex(ctx, name, from, consumer, visit, c.out.Flush)
		})
	command.Flags().StringVar(&consumer, "consumer", "default", "the `name` under which the place in the change log is kept")
	return command
}
