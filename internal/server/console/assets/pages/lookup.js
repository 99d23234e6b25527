import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { onProject, project } from "../lib/project.js";
import { badge, card, empty, field, header, hint, live, notice, searchBox, table } from "../lib/ui.js";
import { linkTo } from "../parts/definition.js";
import { runPrompt } from "../parts/jobs.js";
import { picker } from "../parts/picker.js";

const SETS_SHOWN = 100;
const OPERATORS = { and: "In all of", or: "In any of", except: "In the first, but none of the rest", not: "Not in" };

function drawReason(node) {
  const label = node.op === "name" ? h("span.name", node.expression) : h("span", OPERATORS[node.op]);
  return h(
    "li",
    h(
      "div.row.tight",
      badge(node.in ? "✓ yes" : "✗ no", node.in ? "good" : "plain"),
      label,
      node.values && h("span.hint.value", node.values.join(", ")),
    ),
    node.operands && h("ul", node.operands.map(drawReason)),
  );
}

function membershipTable(page, memberships, explain) {
  const text = searchBox("Filter by name", { oninput: () => list.refresh() });
  const list = live(page, () => {
    const matches = memberships.filter(({ name }) => name.toLowerCase().includes(text.value.toLowerCase()));
    const rows = matches
      .slice(0, SETS_SHOWN)
      .map(({ name, kind, entity, values }) => [
        linkTo({ kind: `${kind}s`, name }),
        `${entity} ${kind}`,
        kind === "audience"
          ? h("button.link", { type: "button", "aria-label": `Why in ${name}?`, onclick: () => explain(name) }, "Why?")
          : h("span.value", values?.join(", ")),
      ]);
    return [
      table(["Name", "Kind", "Value"], rows),
      matches.length > rows.length && hint(`These are the first ${rows.length} of ${number(matches.length)}.`),
    ];
  });
  return [memberships.length > 12 && text, list.start()];
}

export function lookupPage(page) {
  let { id = "", expression = "" } = page.params;
  const idInput = h("input", {
    name: "id",
    required: true,
    autocomplete: "off",
    spellcheck: "false",
    autofocus: !id,
    value: id,
  });
  const why = live(page, async (signal) => {
    page.remember({ id, expression });
    if (!id || !expression) return hint("Choose an audience to see, step by step, why the id is in it or out of it.");
    const { answer, draft } = await call("explain", { expression, id }, signal);
    return [
      h(
        "p.figure",
        { role: "status" },
        h("span.value", id),
        " is ",
        h(answer.in ? "b.up" : "b.down", answer.in ? "in" : "not in"),
        " ",
        h("span.name", expression),
        " ",
        draft && badge("draft", "warning"),
      ),
      !answer.known && notice("warning", `No ${answer.entity} has this id. Ids are text, so 007 is not 7.`),
      h("ul.reasons", drawReason(answer)),
    ];
  });
  function explain(chosen) {
    expression = audience.input.value = chosen;
    why.refresh();
  }
  const audience = picker({ label: "Audience or tag", keep: true, value: expression, onpick: explain });
  const sets = live(page, async (signal) => {
    if (!project.run) return runPrompt(page, "An id's tags come from the latest run, and there has been none yet.");
    if (!id) return hint("Enter an id to see its tags and audiences.");
    const memberships = await call("tags-of", { id }, signal);
    memberships.sort((a, b) => a.kind.localeCompare(b.kind));
    return memberships.length
      ? membershipTable(page, memberships, explain)
      : empty("In no tag or audience", "Check the spelling: ids are text, so 007 is not 7.");
  });
  function onsubmit(event) {
    event.preventDefault();
    id = idInput.value.trim();
    sets.refresh();
    why.refresh();
  }
  onProject("run", sets.refresh, page.signal);
  return [
    header("Look up an id", { lead: "Its tags, and why it is in or out of an audience." }),
    h("form.card.row.bottom", { onsubmit }, field("Id", idInput), h("button.primary", { type: "submit" }, "Look up")),
    h("div.halves", card("Tags and audiences", sets.start()), card("Why", audience, why.start())),
  ];
}
