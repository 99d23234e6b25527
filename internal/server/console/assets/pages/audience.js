import { call } from "../lib/api.js";
import { debounce, h } from "../lib/dom.js";
import { card, field, live } from "../lib/ui.js";
import { builder } from "../parts/builder.js";
import { editorFrame, openDefinition } from "../parts/definition.js";
import { insights } from "../parts/insights.js";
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

  function measure() {
    const expression = text.value.trim();
    if (!expression) entity = undefined;
    // A saved audience goes by its name, which brings its trend, its flags and its earlier definitions.
    const name = expression && definition.name && !page.isDirty() ? definition.name : undefined;
    view.show(name ?? expression, name, (sizes) => {
      entity = sizes.entity;
      if (text.value.trim() === expression) tree.showSizes(name ? sizes.tree.operands[0] : sizes.tree);
    });
  }
  const view = insights(page, { onRun: () => parsing.refresh(), prompt: "Add a tag to see the size." });
  const tree = builder({
    query: () => ({ entity, exclude: definition.name }),
    onchange(expression) {
      text.value = expression;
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
    measure();
  });
  const frame = editorFrame(page, definition, {
    read: () => ({ value: asBefore(definition.value, text.value) ?? "" }),
    onSaved: () => parsing.refresh(),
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
