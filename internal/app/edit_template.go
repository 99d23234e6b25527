package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/edit"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/source"
	"github.com/winnow-project/winnow/profiling/template"
)

// TemplateText is a template's file.
type TemplateText struct {
	Text string `json:"text"`
	// Revision is empty if there is no such file. A save must quote it.
	Revision string `json:"revision"`
	UsedBy   Users  `json:"used_by"`
}

// TemplateSummary is a template in a list.
type TemplateSummary struct {
	Name    string           `json:"name"`
	Params  []template.Param `json:"params"`
	Users   int              `json:"users"`
	Problem string           `json:"problem,omitempty"`
}

// Templates lists the project's templates.
func (a *App) Templates() []TemplateSummary {
	definitions, users, list := a.Definitions(), a.users(), []TemplateSummary{}
	for _, name := range definitions.TemplateNames() {
		summary := TemplateSummary{Name: name, Params: []template.Param{}, Users: len(users[Reference{KindTemplate, name}])}
		if parsed, err := definitions.Template(name); err != nil {
			summary.Problem = err.Error()
		} else {
			summary.Params = append(summary.Params, parsed.Params...)
		}
		list = append(list, summary)
	}
	return list
}

// templateFile refuses a name that would lead out of the folder of templates.
func templateFile(name string) (string, error) {
	if name == "" || strings.ContainsAny(name, "/\\\x00") {
		return "", errors.New("a template needs a name, without slashes")
	}
	return profiling.TemplateFile(name), nil
}

// TemplateText reads a template as it is written.
func (a *App) TemplateText(name string) (*TemplateText, error) {
	file, err := templateFile(name)
	if err != nil {
		return nil, err
	}
	content, err := edit.Read(a.Project.Resolve(file))
	if !utf8.Valid(content) { // An editor would get other characters for some bytes, and save those.
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", file)
	}
	return &TemplateText{string(content), edit.Revision(content), a.usersOf(KindTemplate, name)}, err
}

// SaveTemplate validates a template together with all that uses it, and writes it. A nil text deletes it.
// It returns the new revision, and edit.ErrConflict if the file's is no longer the one given.
func (w *Workbench) SaveTemplate(ctx context.Context, a *App, name, revision string, text *string) (string, error) {
	file, err := templateFile(name)
	if err == nil && revision == "" {
		err = config.CheckNames(config.Key(KindTemplate), map[string]bool{name: true})
	}
	if err != nil {
		return "", err
	}
	var content []byte
	err = a.editFile(ctx, file, func(current *App, old []byte) ([]byte, error) {
		if err := edit.Expect(file, revision, edit.Revision(old)); err != nil {
			return nil, err
		}
		if text == nil {
			return nil, current.usersOf(KindTemplate, name).refuseDeletion(name)
		}
		content = []byte(*text)
		return content, w.checkTemplate(ctx, current, name, *text)
	})
	return edit.Revision(content), err
}

func (w *Workbench) checkTemplate(ctx context.Context, a *App, name, text string) error {
	parsed, err := template.Parse(profiling.TemplateFile(name), text)
	if err != nil {
		return err
	}
	definitions, users := a.Definitions(), a.usersOf(KindTemplate, name)
	definitions.Propose(name, parsed)
	return w.withSession(ctx, a, func(ctx context.Context, session *source.Session) error {
		if err := definitions.CheckTemplate(ctx, session.Session, parsed); err != nil {
			return err
		}
		return checkBindings(ctx, definitions, session, users)
	})
}
