package profiling

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/winnow-project/winnow/profiling/template"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

// TemplateFile returns the name of a template's file in the project.
func TemplateFile(name string) string { return TemplateDir + "/" + name + ".sql" }

// Propose makes the definitions use a template that is not saved yet.
func (d *Definitions) Propose(name string, t *template.Template) {
	d.templates.Store(name, t)
	d.templates.Store(name+".sql", t)
}

// Fingerprint changes with all that decides a tag's members on a day, except its sources. It is "" for a faulty tag.
func (d *Definitions) Fingerprint(tag string, day time.Time) string {
	r, err := d.tagRecipe(tag, day)
	if err != nil {
		return ""
	}
	return r.definition(d.Project, nil)
}

// CheckStructure is the part of Check that reads no template and no source: names and audiences.
func (d *Definitions) CheckStructure() error {
	_, err := d.sortedAudiences()
	return errors.Join(d.validate(), err)
}

// CheckTags is the part of Check that is about some tags. It returns the first fault.
func (d *Definitions) CheckTags(ctx context.Context, session *warehouse.Session, names ...string) error {
	recipes := make([]*recipe, len(names))
	for i, name := range names {
		var err error
		if recipes[i], err = d.tagRecipe(name, d.Yesterday()); err != nil {
			return err
		}
	}
	for _, checked := range checkRecipes(ctx, session, recipes) {
		if err := cmp.Or(checked.misfit, checked.fault); err != nil {
			return err
		}
	}
	return nil
}

// CheckTemplate is the part of Check that is about a template alone, whatever uses it.
func (d *Definitions) CheckTemplate(ctx context.Context, session *warehouse.Session, t *template.Template) error {
	return d.checkUnused(ctx, session, t)
}
