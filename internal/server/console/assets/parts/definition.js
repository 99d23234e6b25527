// What the editors of templates, tags, audiences, funnels and retention tables have in common.
import { call } from "../lib/api.js";
import { h, href } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { poll } from "../lib/project.js";
import { action, ask, badge, field, header, ifWriter, toast } from "../lib/ui.js";

const MAX_USERS_SHOWN = 12;

export const KINDS = {
  templates: { noun: "template", list: "Templates", page: "template" },
  tags: { noun: "tag", list: "Tags", page: "tag" },
  audiences: { noun: "audience", list: "Audiences", page: "audience" },
  funnels: { noun: "funnel", list: "Funnels", page: "funnel", editor: "edit-funnel" },
  retention: { noun: "retention table", list: "Retention", page: "cohorts", editor: "edit-cohorts" },
  deliveries: { noun: "delivery", page: "runs" },
};

export const linkTo = ({ kind, name }) => h("a.name", { href: href(KINDS[kind].page, { name }) }, name);

export const nameInput = (value = "") =>
  h("input", {
    name: "name",
    required: true,
    maxlength: 64,
    autocomplete: "off",
    spellcheck: "false",
    autofocus: true,
    value,
  });

/** Reads the definition that a page names. With no name it is a new one, or a copy of the one named by `copy`. */
export async function openDefinition(page, kind) {
  const name = page.params.name ?? page.params.copy;
  const stored = name ? await call("definition", { kind, name }, page.signal) : { used_by: [] };
  if (name && !stored.revision)
    throw new Error(`There is no ${KINDS[kind].noun} named ${name}. It may have been deleted.`);
  return page.params.name ? { kind, name, ...stored } : { kind, ...stored, revision: "", used_by: [] };
}

export function usedBy(users) {
  const chips = users
    .slice(0, MAX_USERS_SHOWN)
    .map((user) => h("span.chip", h("small", KINDS[user.kind].noun), linkTo(user)));
  const rest = users.length - chips.length;
  return (
    users.length > 0 &&
    h("div.row.used-by", h("span.hint", "Used by"), chips, rest > 0 && h("span.hint", `and ${number(rest)} more`))
  );
}

function confirmDeletion(page, { kind, name, revision }) {
  return ask({
    title: `Delete the ${KINDS[kind].noun} ${name}?`,
    content: h("p", "This removes it from the project's files."),
    confirm: "Delete",
    danger: true,
    async work() {
      await call("save", { kind, name, revision });
      toast(`Deleted ${name}.`);
      await poll();
      page.replace(href(KINDS[kind].list.toLowerCase()));
    },
  });
}

/**
 * Makes the header, the name field and the saving of an editor. read() returns {text} or {value}.
 * A new definition goes to its own page once it is saved, and so does any other unless onSaved is given.
 */
export function editorFrame(page, definition, { read, onSaved, onRefused, actions }) {
  const { kind } = definition;
  const editor = KINDS[kind].editor ?? KINDS[kind].page;
  const errors = h("div");
  const name = !definition.name && nameInput();
  let saved = JSON.stringify(read());
  page.isDirty = () => JSON.stringify(read()) !== saved;

  const unsaved = Object.assign(badge("Not saved yet", "warning"), { hidden: true });
  function showState() {
    unsaved.hidden = !page.isDirty();
  }
  for (const type of ["input", "change", "click"]) addEventListener(type, showState, { signal: page.signal });
  const reload = h("button", { type: "button", onclick: () => page.replace(page.hash) }, "Drop my changes and reload");

  async function save() {
    if (name && !name.reportValidity()) return;
    const content = read();
    const request = { kind, name: definition.name ?? name.value.trim(), revision: definition.revision, ...content };
    try {
      definition.revision = (await call("save", request)).revision;
    } catch (error) {
      if (onRefused?.(error)) return;
      throw Object.assign(error, { remedy: error.status === 409 && definition.name && reload });
    }
    saved = JSON.stringify(content);
    showState();
    toast(`Saved ${request.name}.`);
    await poll();
    if (page.signal.aborted) return;
    if (definition.name && onSaved) onSaved();
    else await page.replace(href(KINDS[kind].page, { name: request.name }));
  }

  const buttons = ifWriter(
    unsaved,
    definition.name && [
      h("button.quiet", { type: "button", onclick: () => confirmDeletion(page, definition) }, "Delete"),
      h("a.button.quiet", { href: href(editor, { copy: definition.name }) }, "Duplicate"),
    ],
    actions,
    action("button.primary", "Save", errors, save, { "aria-keyshortcuts": "Control+S", title: "Ctrl+S" }),
  );
  return {
    top: [
      header(definition.name ?? `New ${KINDS[kind].noun}`, { back: KINDS[kind].list, actions: buttons }),
      usedBy(definition.used_by),
      errors,
    ],
    nameField: name && field("Name", name, "Letters, digits and _"),
    name: () => definition.name ?? name.value.trim(),
  };
}

/** Asks for a name, and saves a value as a new tag. */
export function saveAsTag({ title, suggestion, content, read }) {
  const name = nameInput(suggestion);
  return ask({
    title,
    content: [field("Name", name, "Letters, digits and _"), content],
    confirm: "Save tag",
    async work() {
      await call("save", { kind: "tags", name: name.value.trim(), value: read() });
      toast(["Saved the tag ", linkTo({ kind: "tags", name: name.value.trim() }), "."]);
      await poll();
    },
  });
}
