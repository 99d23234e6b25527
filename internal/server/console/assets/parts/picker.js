// A combobox that searches tags and audiences on the server, so that it is as quick with 10,000 as with 10.
import { call } from "../lib/api.js";
import { fill, h, newId } from "../lib/dom.js";
import { number } from "../lib/format.js";

const SHOWN = 8;

async function findMembers(group, text, signal) {
  const { answer } = await call(
    "make-up",
    { expression: group, group, text: text.replace(/^["']|["']?\]?$/g, ""), limit: SHOWN },
    signal,
  );
  const members = answer.members.map(({ expression, count }) => ({ expression, count }));
  const whole = text ? [] : [{ expression: group, note: "any value", count: answer.size }];
  return { options: [...whole, ...members], more: answer.total - members.length };
}

async function findSets(text, { members = true, exclude, ...query }, signal) {
  const [, group, member] = text.match(/^([^[]+)\[(.*)$/) ?? [];
  if (group && members) return findMembers(group.trim(), member, signal);
  const { sets, total } = await call("sets", { ...query, text, limit: SHOWN }, signal);
  const options = sets
    .filter(({ name }) => name !== exclude)
    .map(({ name, kind, group: grouped, count }) => ({
      expression: name,
      note: kind === "audiences" ? "audience" : grouped && members && "choose a value ›",
      opens: grouped && members,
      count,
    }));
  return { options, more: total - sets.length };
}

/** Calls onpick with an expression. query() narrows the search, and with `keep` the choice stays in the box. */
export function picker({ label, placeholder = label, query = () => ({}), onpick, keep, value = "", key }) {
  const list = h("ul", {
    role: "listbox",
    id: newId(),
    "aria-label": label,
    hidden: true,
    onmousedown: (event) => event.preventDefault(),
  });
  const input = h("input", {
    role: "combobox",
    "aria-label": label,
    "aria-controls": list.id,
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    "data-key": key,
    autocomplete: "off",
    spellcheck: "false",
    placeholder,
    value,
    oninput: search,
    onclick: search,
    onblur: () => entering || close(),
    onchange: () => keep && !input.value && onpick(""),
    onkeydown,
  });
  let options = [];
  let active = 0;
  let searching;
  let pending;
  let entering = false; // Leaving the box does not cancel an Enter that waits for its search.

  function close() {
    searching?.abort();
    options = [];
    list.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  function search() {
    searching?.abort();
    searching = new AbortController();
    const { signal } = searching;
    pending = findSets(input.value.trim(), query(), signal)
      .catch((error) => ({ options: [], message: error.message }))
      .then((found) => signal.aborted || draw(found));
  }

  function draw(found) {
    options = found.options;
    const message =
      found.message ??
      (found.more > 0 ? `${number(found.more)} more: keep typing` : !options.length && "Nothing matches");
    const items = options.map((option, i) =>
      h(
        "li",
        { role: "option", id: `${list.id}-${i}`, onclick: () => pick(option) },
        h("span.name", option.expression),
        h("small", option.note),
        h("span.count", option.count === null ? "not run yet" : number(option.count)),
      ),
    );
    fill(list, items, message && h("li.hint", { role: "presentation" }, message));
    list.hidden = false;
    input.ariaExpanded = "true";
    activate(0);
  }

  function activate(index) {
    if (!options.length) return;
    active = (index + options.length) % options.length;
    for (const [i, item] of list.querySelectorAll("[role=option]").entries()) item.ariaSelected = String(i === active);
    input.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function pick({ expression, opens }) {
    if (opens) {
      input.value = `${expression}[`;
      return search();
    }
    input.value = keep ? expression : "";
    close();
    onpick(expression);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter" || (event.key === "Escape" && !list.hidden))) return;
    event.preventDefault();
    if (event.key === "Escape") return close();
    if (step) return list.hidden ? search() : activate(active + step);
    if (keep && !input.value && list.hidden) return onpick("");
    entering = true;
    await pending; // Enter means the best match for all that was typed before it.
    entering = false;
    if (options[active]) pick(options[active]);
    if (document.activeElement !== input) close();
  }

  return Object.assign(h("div.picker", input, list), { input });
}

/** Makes a picker of several names, which it shows as chips that remove themselves. */
export function multiPicker({ chosen, limit = Infinity, onchange, ...options }) {
  const chips = h("div.row");
  let names = [];
  function show(next) {
    names = [...new Set(next)].slice(-limit);
    fill(chips, names.map(chip));
  }
  function change(next) {
    show(next);
    box.input.focus();
    onchange(names);
  }
  const chip = (name) =>
    h(
      "button.chip",
      {
        type: "button",
        "aria-label": `Remove ${name}`,
        onclick: () => change(names.filter((other) => other !== name)),
      },
      name,
      " ×",
    );
  const box = picker({ ...options, onpick: (name) => change([...names, name]) });
  show(chosen);
  return { box, chips };
}
