package app

import (
	"bytes"
	"context"
	"fmt"

	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/edit"
)

func init() {
	checks = append(checks, func(a *App, _ context.Context) error { return a.Project.CheckConsole() })
}

// The kinds of definition that can be edited. Each but the first is a section of the project file.
// Whatever names a file, a host or a destination is left out on purpose.
const (
	KindTemplate  = "templates"
	KindTag       = "tags"
	KindAudience  = "audiences"
	KindFunnel    = "funnels"
	KindRetention = "retention"
	KindSchedule  = "schedule"
)

// KindDelivery uses other definitions, and is edited only in the file.
const KindDelivery = "deliveries"

// Entry is one definition in the project file.
type Entry struct {
	Value edit.Value `json:"value"`
	// Revision is empty if there is no such entry. A save must quote it.
	Revision string `json:"revision"`
	UsedBy   Users  `json:"used_by"`
}

// Entry reads a definition as it is written.
func (w *Workbench) Entry(a *App, section, name string) (*Entry, error) {
	if _, err := config.Lookup("section", entryChecks, section); err != nil {
		return nil, err
	}
	content, err := edit.Read(a.Project.Resolve(config.FileName))
	if err != nil {
		return nil, err
	}
	document, err := w.parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.FileName, err)
	}
	value := document.Get(section, name)
	return &Entry{value, value.Revision(), a.usersOf(section, name)}, nil
}

// SaveEntry validates a definition and writes it to the project file, or for the zero value deletes it.
// It returns the new revision, and edit.ErrConflict if the entry's is no longer the one given.
func (w *Workbench) SaveEntry(ctx context.Context, a *App, section, name, revision string, value edit.Value) (saved string, err error) {
	if _, err := config.Lookup("section", entryChecks, section); err != nil {
		return "", err
	}
	err = a.editFile(ctx, config.FileName, func(current *App, old []byte) ([]byte, error) {
		document, err := w.parse(old)
		if err != nil {
			return nil, err
		}
		if err := edit.Expect(name, revision, document.Get(section, name).Revision()); err != nil {
			return nil, err
		}
		changed, err := document.Set([]string{section, name}, value)
		if err != nil {
			return nil, config.Key(section, name).Errorf("%w", err)
		}
		w.document.Store(changed)
		saved = changed.Get(section, name).Revision()
		if value.IsZero() {
			return changed.Content(), current.usersOf(section, name).refuseDeletion(name)
		}
		next, err := config.Parse(current.Project.Dir, changed.Content())
		if err != nil {
			return nil, err
		}
		a.proposed.Store(next)
		return changed.Content(), w.checkEntry(ctx, current, &App{Project: next, Report: current.Report}, section, name)
	})
	return saved, err
}

// parse spares a project of thousands of tags from being parsed for each entry that is opened.
func (w *Workbench) parse(content []byte) (*edit.Document, error) {
	if last := w.document.Load(); last != nil && bytes.Equal(last.Content(), content) {
		return last, nil
	}
	document, err := edit.Parse(content)
	w.document.Store(document)
	return document, err
}

// editFile changes one of the project's files, given the project as it is once all earlier edits have ended.
func (a *App) editFile(ctx context.Context, file string, change func(current *App, old []byte) ([]byte, error)) error {
	return edit.File(ctx, a.Project.StatePath("edit.lock"), a.Project.Resolve(file), func(old []byte) ([]byte, error) {
		current, err := a.Reopen()
		if err != nil {
			return nil, fmt.Errorf("nothing can be saved until the project file is mended: %w", err)
		}
		return change(current, old)
	})
}
