import { call } from "../lib/api.js";
import { h, href } from "../lib/dom.js";
import { project } from "../lib/project.js";
import { card, checkbox, field, hint, select } from "../lib/ui.js";
import { editorFrame, linkTo, openDefinition } from "../parts/definition.js";
import { insights } from "../parts/insights.js";
import { asBefore, templateChoice, textOf } from "../parts/params.js";

/** Makes the choice of entity, which is hidden if there is nothing to choose. */
export function entityChoice(value) {
  const choice = select([["", "The default"], ...project.entities], { name: "entity", value: textOf(value) });
  return {
    element: (project.entities.length > 1 || value) && field("Entity", choice, "What the ids stand for"),
    read: () => asBefore(value, choice.value),
  };
}

function describeOrigin(tag) {
  const { funnel, dropped_after, reached, retention, cohort, returned, not_returned } = Object.fromEntries(
    Object.entries(tag).map(([key, value]) => [key, textOf(value)]),
  );
  if (funnel)
    return [
      dropped_after ? `Those who dropped out after ${dropped_after}` : `Those who reached ${reached}`,
      " in the funnel ",
      linkTo({ kind: "funnels", name: funnel }),
      ".",
    ];
  const period = returned
    ? `, who returned in period ${returned}`
    : not_returned && `, who did not return in period ${not_returned}`;
  return [`The cohort of ${cohort} in `, linkTo({ kind: "retention", name: retention }), period, "."];
}

function templateFields(templates, tag) {
  const template = templateChoice(templates, tag);
  const entity = entityChoice(tag.entity);
  const group = checkbox("Grouped: one tag for each value of p, such as country[France]", {
    name: "group",
    checked: /^(true|yes|on)$/i.test(textOf(tag.group)),
  });
  return {
    elements: [
      templates.length
        ? template.elements
        : hint("A tag needs a template. ", h("a", { href: href("template") }, "Write the first one.")),
      entity.element,
      group,
    ],
    read: () => ({ ...template.read(), entity: entity.read(), group: group.control.checked || null }),
  };
}

export async function tagPage(page) {
  const [definition, templates] = await Promise.all([openDefinition(page, "tags"), call("templates", {}, page.signal)]);
  const tag = definition.value ?? { template: page.params.template };
  const source =
    tag.funnel || tag.retention
      ? { elements: h("p", describeOrigin(tag)), read: () => ({}) }
      : templateFields(templates, tag);
  const description = h("input", { name: "description", autocomplete: "off", value: textOf(tag.description) });
  const measure = () => view.show(definition.name, definition.name);
  const view = insights(page, { onRun: measure, prompt: "Save the tag to see its size." });
  const frame = editorFrame(page, definition, {
    read: () => ({ value: { ...tag, ...source.read(), description: asBefore(tag.description, description.value) } }),
    onSaved: measure,
    actions:
      definition.name &&
      h("a.button", { href: href("audience", { expression: definition.name }) }, "Use in an audience"),
  });
  const openTemplate =
    definition.name &&
    tag.template &&
    hint("The SQL is in ", linkTo({ kind: "templates", name: textOf(tag.template).replace(/\.sql$/, "") }), ".");
  measure();
  return [
    frame.top,
    h(
      "div.split",
      card(
        "Definition",
        h(
          "fieldset.stack",
          { disabled: !project.can_write },
          frame.nameField,
          source.elements,
          field("Description", description),
        ),
        openTemplate,
      ),
      view.size,
    ),
    view.details,
  ];
}
