// What the pages of a funnel and of a retention table share: the header, the filters and the computing.
import { call, saveFile } from "../lib/api.js";
import { debounce, h, href } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { onProject } from "../lib/project.js";
import { action, field, header, hint, ifWriter, live, notice } from "../lib/ui.js";
import { KINDS, openDefinition, saveAsTag, usedBy } from "./definition.js";
import { runPrompt } from "./jobs.js";
import { textOf } from "./params.js";
import { picker } from "./picker.js";

export const memberLabel = (member, by) => (member === "" ? h("i.hint", `no ${by}`) : h("span.value", member));

function filterBar(filters, defined, onchange) {
  const changeSoon = debounce(onchange, 400); // A date field changes at every digit of its year.
  function dayField(key, label) {
    const input = h("input", { type: "date", name: key, value: filters[key] });
    input.addEventListener("change", () => {
      filters[key] = input.value;
      changeSoon();
    });
    return field(label, input, defined[key] && `Otherwise ${textOf(defined[key])}`);
  }
  function setField(key, label, placeholder, query) {
    function onpick(expression) {
      filters[key] = expression;
      onchange();
    }
    return field(
      label,
      picker({
        label,
        placeholder: textOf(defined[key]) || placeholder,
        keep: true,
        value: filters[key],
        query: () => query,
        onpick,
      }),
    );
  }
  return h(
    "div.card.fields.filters",
    dayField("from", "Started from"),
    dayField("to", "Started up to"),
    setField("audience", "Among", "Everyone", {}),
    setField("by", "Break down by", "Nothing", { grouped: true, members: false }),
  );
}

/** Makes the page of a journey. draw(report, offerTag) shows a report, and offerTag saves a part of it as a tag. */
export async function journeyPage(page, kind, { lead, draw }) {
  const { name, value, used_by } = await openDefinition(page, kind);
  if (!name) throw new Error("This address names nothing to show.");
  const filters = Object.fromEntries(["from", "to", "audience", "by"].map((key) => [key, page.params[key] ?? ""]));

  function offerTag({ content, read, ...dialog }) {
    const note = hint(
      "The tag follows the saved definition, not this page's filters, and counts events up to each run's day.",
    );
    return saveAsTag({ ...dialog, content: [content, note], read: () => ({ ...read(), entity: value.entity }) });
  }
  const report = live(page, async (signal) => {
    page.remember({ name, ...filters });
    const answer = await call("journey", { kind, name, ...filters }, signal).catch((error) => {
      if (!error.message.includes("`winnow audience run`")) throw error;
    });
    if (!answer)
      return runPrompt(page, "Audiences and grouped tags come from a run, and none has these as they are now.");
    return [
      answer.flags?.map((flag) => notice("warning", `Flagged: ${flag}.`)),
      draw(answer, offerTag),
      hint(
        `From ${counted(answer.events, "event")}.`,
        answer.skipped > 0 && ` ${counted(answer.skipped, "row")} had no id or no time.`,
      ),
    ];
  });
  onProject("run", report.refresh, page.signal);
  const errors = h("div");
  const saveCSV = async () =>
    saveFile(`${name}.csv`, new Blob([await call("journey", { kind, name, ...filters, csv: true })]));
  const actions = [
    ifWriter(h("a.button", { href: href(KINDS[kind].editor, { name }) }, "Edit")),
    action("button", "Download CSV", errors, saveCSV),
  ];
  return [
    header(name, { back: KINDS[kind].list, lead: textOf(value.description) || lead(value), actions }),
    usedBy(used_by),
    errors,
    filterBar(filters, value, () => report.refresh()),
    report.start(),
  ];
}
