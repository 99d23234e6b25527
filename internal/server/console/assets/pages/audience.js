import { call } from "../lib/api.js";
import { debounce, h } from "../lib/dom.js";
import { card, field, live } from "../lib/ui.js";
import { builder } from "../parts/builder.js";
import { editorFrame, openDefinition } from "../parts/definition.js";
import { findSet, insights } from "../parts/insights.js";
import { asBefore, textOf } from "../parts/params.js";

export async function audiencePage(page) {
  const definition = await openDefinition(page, "audiences");
  const text = h("textarea.expression", {
    name: "expression",
    rows: 1,
    spellcheck: "false",
    value: textOf(definition.value) || page.params.expression,
    oninput: debounce(() => parsing.refresh(), 300),
  });
  let entity;

  async function measure(signal) {
    const expression = text.value.trim();
    if (!expression) entity = undefined;
    const name = expression && definition.name && !page.isDirty() ? definition.name : undefined;
    // Its name brings its flags and its earlier definitions. Until a run has it, its tags may well be in one.
    const listed = name && (await findSet(name, signal));
    const byName = listed && listed.count !== null && !listed.stale;
    view.show(byName ? name : expression, name, (sizes) => {
      entity = sizes.entity;
      if (text.value.trim() === expression) tree.showSizes(byName ? sizes.tree.operands[0] : sizes.tree);
    });
  }
  const view = insights(page, {
    onRun: () => parsing.refresh(),
    prompt: "The size appears once the audience has a tag and no mistake.",
  });
  const tree = builder({
    query: () => ({ entity, exclude: definition.name }),
    onchange(expression) {
      text.value = expression;
      text.dispatchEvent(new Event("change", { bubbles: true }));
      parsing.refresh("built");
    },
  });
  // The region holds nothing but a syntax error.
  const parsing = live(page, async (signal, built) => {
    const expression = text.value.trim();
    try {
      if (!built) tree.load(expression && (await call("parse", { expression }, signal)));
    } catch (error) {
      if (!signal.aborted) view.show("");
      throw error;
    }
    await measure(signal);
  });
  const frame = editorFrame(page, definition, {
    read: () => ({ value: asBefore(definition.value, text.value) ?? "" }),
    onSaved: () => parsing.refresh(),
    actions: definition.name && view.downloadButton,
  });
  await parsing.refresh();
  return [
    frame.top,
    h(
      "div.split",
      card(
        "Who is in it",
        frame.nameField && h("div.fields", frame.nameField),
        tree.element,
        field(
          "As an expression",
          text,
          "& is and, | is or, - is but not, ! is not. Editing either form updates the other.",
        ),
        parsing,
      ),
      view.size,
    ),
    view.details,
  ];
}
