// What the pages of a tag and of an audience both show: size and trend, make-up, overlap, changes and download.
import { call } from "../lib/api.js";
import { debounce, h, href } from "../lib/dom.js";
import { counted, number, percent } from "../lib/format.js";
import { onProject } from "../lib/project.js";
import { badge, card, failure, field, hint, live, notice, searchBox, select, stat, table, tabs } from "../lib/ui.js";
import { bar, trendChart } from "./charts.js";
import { downloadPanel } from "./download.js";
import { runPrompt } from "./jobs.js";
import { multiPicker, picker } from "./picker.js";

const MEMBERS_SHOWN = 15;
const MAX_COMPARED = 7;

/** Returns a tag or an audience as the lists show it. */
export async function findSet(name, signal) {
  const { sets } = await call("sets", { name, limit: 1 }, signal);
  return sets[0];
}

const idLinks = ({ count, ids }, expression) =>
  h(
    "div.row.ids",
    ids.map((id) => h("a.chip", { href: href("lookup", { id, expression }) }, id)),
    count > ids.length && h("span.hint", `and ${number(count - ids.length)} more`),
  );

function makeUpTable({ size, group_size, total, members }, group) {
  const top = Math.max(...members.flatMap(({ count, overall }) => [count / size, overall / group_size]));
  const rows = members.map(({ value, count, overall }) => [
    h("span.value", value),
    number(count),
    percent(count, size),
    h("td.wide", bar(count / size / top, overall / group_size / top)),
    percent(overall, group_size),
  ]);
  return [
    table([h("span", group), "Ids#", "Share#", "", "Among all#"], rows),
    hint(
      `The tick marks the share among all ids that have a ${group}.`,
      total > rows.length && ` These are the largest ${rows.length} of ${number(total)} values.`,
    ),
  ];
}

function makeUpPanel(page, subject, choices) {
  const text = searchBox("Filter the values", { oninput: debounce(() => result.refresh()) });
  const result = live(page, async (signal) => {
    const { group } = choices;
    if (!group) return hint("Choose a grouped tag, such as a country or an age band, to see how these ids divide.");
    const { answer } = await call(
      "make-up",
      { expression: subject.expression, group, text: text.value, limit: MEMBERS_SHOWN },
      signal,
    );
    return answer.members.length ? makeUpTable(answer, group) : hint("None of these ids has such a value.");
  });
  function onpick(group) {
    choices.group = group;
    result.refresh();
  }
  const query = () => ({ grouped: true, members: false, entity: subject.entity });
  return [
    h(
      "div.row",
      h("span.hint", "By"),
      picker({ label: "Grouped tag", query, keep: true, value: choices.group, onpick }),
      text,
    ),
    result.start(),
  ];
}

function overlapPanel(page, subject, choices) {
  const result = live(page, async (signal) => {
    if (!choices.others.length) return hint("Add tags or audiences to see how many ids each two of them share.");
    const names = [subject.name ?? "This audience", ...choices.others];
    const { answer } = await call("overlap", [subject.expression, ...choices.others], signal);
    const rows = answer.map((shared, row) => [
      h("th", { scope: "row" }, h("span.name", names[row])),
      ...shared.map((count, column) =>
        row === column
          ? h("td.heat.own", h("b", number(count)), h("small", "in all"))
          : h(
              "td.heat",
              { vars: { heat: count / shared[row] || 0 } },
              h("b", number(count)),
              h("small", percent(count, shared[row])),
            ),
      ),
    ]);
    return [
      h("div.matrix", table(["", ...names.map((name) => h("span.name", name))], rows)),
      hint("Percentages are of the row's ids."),
    ];
  });
  const { box, chips } = multiPicker({
    label: "Compare with…",
    query: () => ({ entity: subject.entity }),
    chosen: choices.others,
    limit: MAX_COMPARED,
    onchange(names) {
      choices.others = names;
      result.refresh();
    },
  });
  return [h("div.row", box, chips), result.start()];
}

function changesPanel(page, { expression }) {
  return live(page, async (signal) => {
    const earlier = (await call("runs", {}, signal)).reverse().slice(1);
    if (!earlier.length)
      return hint("There has been only one run. After the next, this shows who entered and who left.");
    const days = [...new Set(earlier.map(({ day }) => day))].map((day) => [
      earlier.find((run) => run.day === day).id,
      day,
    ]);
    const since = select([["", "The previous run"], ...days], { onchange: () => result.refresh() });
    const result = live(page, async (inner) => {
      const changes = await call("changes", { expression, since: since.value }, inner);
      const side = (label, sample) =>
        h("div.stack", stat(`${label} since ${changes.since}`, number(sample.count)), idLinks(sample, expression));
      return h("div.halves", side("Entered", changes.entered), side("Left", changes.left));
    });
    return [h("div.fields", field("Compare with", since)), result.start()];
  }).start();
}

function drawSize({ day, draft, answer }, sample, trend, expression) {
  const { entity, universe, flags, tree } = answer;
  return [
    h(
      "div.row.apart",
      h("h2", "Size"),
      draft
        ? badge(`Draft for ${day}`, "warning", "Computed just now, as no run has this yet")
        : badge(`Run of ${day}`, "good"),
    ),
    h("p.size", h("strong", number(tree.count)), h("span", `${entity} ids`)),
    universe > 0 && [
      bar(tree.count / universe),
      hint(`${percent(tree.count, universe)} of all ${counted(universe, "id")}`),
    ],
    flags.map((flag) => notice("warning", `Flagged: ${flag}.`)),
    trendChart(trend),
    sample.count > 0 && [h("h3", "Some of them"), idLinks(sample, expression)],
  ];
}

/** Makes a size card and tabs. show(expression, name, onSizes) fills both; name is that of the saved set, if it is one. */
export function insights(page, { onRun, prompt }) {
  const choices = { group: null, others: [], download: {} };
  let subject = null;
  const published = (panel) => () =>
    subject.draft
      ? runPrompt(
          page,
          "Lists come only from a published run, and none has these definitions yet. Running now computes everything that is saved, and delivers nothing.",
        )
      : panel(page, subject, choices.download);
  const details = tabs({
    "Make-up": () => makeUpPanel(page, subject, choices),
    Overlap: () => overlapPanel(page, subject, choices),
    "Entered and left": published(changesPanel),
    Download: published(downloadPanel),
  });
  const size = live(page, async (signal, expression, name, onSizes) => {
    details.inert = true;
    if (!expression) {
      details.hidden = true;
      return [h("h2", "Size"), hint(prompt)];
    }
    try {
      const sizes = await call("sizes", { expression }, signal);
      const { entity } = sizes.answer;
      const [sample, set, grouped] = await Promise.all([
        call("sample", { expression }, signal),
        name && findSet(name, signal),
        call("sets", { grouped: true, entity, limit: 1 }, signal),
      ]);

      choices.group ??= set?.group ? name : grouped.sets[0]?.name;
      subject = { expression, name, entity, draft: sizes.draft, flags: sizes.answer.flags };
      onSizes?.(sizes.answer);
      details.refresh();
      details.hidden = details.inert = false;
      return drawSize(sizes, sample.answer, set?.trend, expression);
    } catch (error) {
      if (!signal.aborted) details.hidden = true;
      return [h("h2", "Size"), failure(error)];
    }
  });
  details.hidden = true;
  onProject("run", onRun, page.signal);
  const downloadButton = h("button", { type: "button", onclick: () => details.goTo("Download") }, "Download…");
  return { size: card(null, size), details, downloadButton, show: size.refresh };
}
