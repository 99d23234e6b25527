package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/edit"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/source"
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

// entryChecks validate an entry, by section, in the project that saving it would make.
var entryChecks = map[string]func(w *Workbench, ctx context.Context, next *App, name string) error{
	KindTag:      (*Workbench).checkTag,
	KindAudience: (*Workbench).checkMembers,
	KindSchedule: func(_ *Workbench, _ context.Context, next *App, _ string) error { return next.Project.CheckConsole() },
}

// Entry is one definition in the project file.
type Entry struct {
	Value edit.Value `json:"value"`
	// Revision is empty if there is no such entry. A save must quote it.
	Revision string `json:"revision"`
	UsedBy   Users  `json:"used_by"`
}

// Entry reads a definition as it is written.
func (a *App) Entry(section, name string) (*Entry, error) {
	if _, err := config.Lookup("section", entryChecks, section); err != nil {
		return nil, err
	}
	content, err := edit.Read(a.Project.Resolve(config.FileName))
	if err != nil {
		return nil, err
	}
	document, err := edit.Parse(content)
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
		document, err := edit.Parse(old)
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
		if document, err = edit.Parse(changed); err != nil {
			return nil, err
		}
		saved = document.Get(section, name).Revision()
		if value.IsZero() {
			return changed, current.usersOf(section, name).refuseDeletion(name)
		}
		return changed, w.checkEntry(ctx, current, changed, section, name)
	})
	return saved, err
}

// editFile changes one of the project's files, given the project as it is once all earlier edits have ended.
func (a *App) editFile(ctx context.Context, file string, change func(current *App, old []byte) ([]byte, error)) error {
	return edit.File(ctx, a.Project.StatePath("edit.lock"), a.Project.Resolve(file), func(old []byte) ([]byte, error) {
		current, err := Open(a.Project.Dir, a.Report)
		if err != nil {
			return nil, fmt.Errorf("nothing can be saved until the project file is mended: %w", err)
		}
		return change(current, old)
	})
}

func (w *Workbench) checkEntry(ctx context.Context, current *App, content []byte, section, name string) error {
	project, err := config.Parse(current.Project.Dir, content)
	if err != nil {
		return err
	}
	next := &App{Project: project, Report: current.Report}
	if faults := next.Definitions().CheckStructure(); faults != nil {
		if err := causedBy(config.Key(section, name), faults, current.Definitions().CheckStructure()); err != nil {
			return err
		}
	}
	return entryChecks[section](w, ctx, next, name)
}

// causedBy keeps the faults of an edited entry, and those of entries that had none before.
// A mistake elsewhere in the project stops nobody from saving.
func causedBy(edited config.Path, now, before error) error {
	faulty := map[string]bool{}
	for _, fault := range keyErrors(before) {
		faulty[fmt.Sprint(fault.Path)] = true
	}
	var caused []error
	for _, fault := range keyErrors(now) {
		if !faulty[fmt.Sprint(fault.Path)] || slices.Equal(fault.Path, edited) {
			caused = append(caused, fault)
		}
	}
	return errors.Join(caused...)
}

func keyErrors(err error) (all []*config.KeyError) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, keyErrors(part)...)
		}
	} else if fault, ok := errors.AsType[*config.KeyError](err); ok {
		all = append(all, fault)
	}
	return all
}

func (w *Workbench) checkTag(ctx context.Context, next *App, name string) error {
	return w.withSession(ctx, next, func(ctx context.Context, session *source.Session) error {
		return next.Definitions().CheckTags(ctx, session.Session, name)
	})
}

// checkMembers refuses an audience that names a member which its grouped tag lacks, as that would fail the next run.
func (w *Workbench) checkMembers(ctx context.Context, next *App, name string) (unknown error) {
	node, err := expr.Parse(next.Project.Audiences[name])
	if err != nil {
		return err
	}
	uses := slices.DeleteFunc(node.Uses(), func(use expr.Use) bool { return !use.HasMember })
	if len(uses) == 0 {
		return nil
	}
	var groups []string
	for _, use := range uses {
		groups = append(groups, use.Name)
	}
	latest, _ := next.OpenRun(ctx, "") // With no run, a draft answers.
	// If the members cannot be listed now, the run will judge them.
	_ = w.Try(ctx, next, latest, groups, func(run *AudienceRun, _ bool) error {
		for _, use := range uses {
			_, _, err := run.Lookup(use.Ref)
			unknown = errors.Join(unknown, err)
		}
		return nil
	})
	return unknown
}
