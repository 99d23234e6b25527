// A text box with suggestions.
import { fill, h, newId } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { VERBATIM } from "../lib/ui.js";

/**
 * find(text, signal, show) resolves to {options, more}, and may show some early. An option is {text, note, count},
 * and one that `opens` is the start of a longer text. onpick gets the choice.
 *
 * With `keep`, the box holds the choice, and so whatever is left in it is chosen too. With `free`, any text is as
 * good as a suggestion, so Enter takes one only after an arrow key.
 */
export function combobox({ label, placeholder = label, find, onpick, keep, free, value = "", key, name }) {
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
    ...VERBATIM,
    name,
    placeholder,
    value,
    oninput() {
      input.toggleAttribute("data-choosing", Boolean(keep && !free));
      search();
    },
    onclick: search,
    onblur: () => entering || leave(),
    onkeydown,
  });
  let chosen = value;
  let options = [];
  let active = -1;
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

  function leave() {
    const text = input.value.trim();
    if (keep) choose(free ? text : text.replace(/\[$/, ""));
    else close();
  }

  function choose(text) {
    const isNews = !keep || text !== chosen;
    chosen = text;
    input.value = keep ? text : "";
    input.removeAttribute("data-choosing");
    close();
    input.dispatchEvent(new Event("change", { bubbles: true }));
    if (isNews) onpick?.(text);
  }

  function search() {
    searching?.abort();
    searching = new AbortController();
    const { signal } = searching;
    [options, active] = [[], -1];
    pending = new Promise((resolve) => {
      function show(found) {
        if (!signal.aborted) draw(found);
        resolve();
      }
      find(input.value.trim(), signal, show).then(show, (error) => show({ options: [], message: error.message }));
    });
  }

  function draw(found) {
    options = found.options;
    const message =
      found.message ??
      (found.more > 0 ? `${number(found.more)} more: keep typing` : !options.length && "Nothing matches");
    // A choice is made at the press, as later suggestions may redraw the list before the release.
    const items = options.map((option, i) =>
      h(
        "li",
        { role: "option", id: `${list.id}-${i}`, onmousedown: () => pick(option) },
        h("span.name", option.text),
        h("small", option.note),
        h("span.count", option.count),
      ),
    );
    fill(list, items, message && h("li.hint", { role: "presentation" }, message));
    list.hidden = false;
    input.ariaExpanded = "true";
    if (active >= 0 || (input.value.trim() && !free)) activate(Math.max(active, 0));
  }

  function activate(index) {
    if (!options.length) return;
    active = (index + options.length) % options.length;
    for (const [i, item] of list.querySelectorAll("[role=option]").entries()) item.ariaSelected = String(i === active);
    input.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function pick({ text, opens }) {
    if (!opens) return choose(text);
    input.value = text + opens;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  async function enter() {
    entering = true;
    if (input.value.trim() && !free) await pending; // Enter means the best match for all that was typed before it.
    entering = false;
    if (options[active]) pick(options[active]);
    else if (keep || (free && input.value.trim())) choose(input.value.trim());
    if (document.activeElement !== input) leave();
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const escapes = event.key === "Escape" && !list.hidden;
    if (event.isComposing || event.ctrlKey || event.metaKey || !(step || escapes || event.key === "Enter")) return;
    event.preventDefault();
    if (escapes) keep && !free ? choose(chosen) : close();
    else if (!step) enter();
    else if (list.hidden) search();
    else activate(active < 0 && step < 0 ? -1 : active + step);
  }

  return Object.assign(h("div.picker", input, list), { input, choose });
}
