// Values travel as the project file spells them: a string, a list, or {$quoted: text} for text in quotes.
import { fill, h } from "../lib/dom.js";
import { field, select } from "../lib/ui.js";

const LOOKS_TYPED = /^([-+\d.eE]*|true|false|".*")$/i;
const HINTS = {
  date: "A day such as 2024-03-01, or stat_date - 30d",
  int: "A whole number",
  number: "A number",
  bool: "true or false",
  text: "Text",
};

/** Returns the text of a single value. */
export const textOf = (value) => value?.$quoted ?? value ?? "";

/** Returns the old value if it has this text, so that saving keeps its spelling, and null for no text. */
export const asBefore = (old, text) => (textOf(old) === text ? old : text) || null;

function toInput(value) {
  if (Array.isArray(value)) return value.map(toInput).join("\n");
  const text = textOf(value);
  return value?.$quoted !== undefined && (LOOKS_TYPED.test(text) || text !== text.trim()) ? `"${text}"` : text;
}

function fromInput(text) {
  const inQuotes = text.trim().match(/^"(.*)"$/);
  return inQuotes ? { $quoted: inQuotes[1] } : text.trim();
}

function paramField(param, original) {
  const isList = param.list || Array.isArray(original);
  const fallback =
    param.default && (param.default.list?.map((item) => item.text).join(", ") ?? param.default.text ?? "");
  const input = h(isList ? "textarea" : "input", {
    name: `param-${param.name}`,
    rows: isList && 4,
    placeholder: fallback,
    value: toInput(original),
    autocomplete: "off",
    spellcheck: "false",
  });
  const shown = input.value;
  const help = isList
    ? "One value on each line"
    : (HINTS[param.type] ?? "A number, text or a day such as stat_date - 30d");
  return {
    element: field(h("code", param.name), input, help),
    read() {
      if (original !== undefined && input.value === shown) return original;
      if (!input.value.trim()) return null;
      return isList ? input.value.split("\n").map(fromInput).filter(Boolean) : fromInput(input.value);
    },
  };
}

/** Makes a form for a template's placeholders. What is typed survives changes of the template. */
export function paramsForm(values = {}) {
  const element = h("div.fields");
  const known = new Map();
  let fields = [];
  return {
    element,
    show(params) {
      const next = params.map((param) => {
        const key = JSON.stringify({ ...param, line: 0 });
        if (!known.has(key)) known.set(key, paramField(param, new Map(Object.entries(values ?? {})).get(param.name)));
        return [param.name, known.get(key)];
      });
      if (next.length !== fields.length || next.some(([, entry], i) => entry !== fields[i][1])) {
        fill(
          element,
          next.map(([, entry]) => entry.element),
        );
      }
      fields = next;
    },
    /** Returns the values that are given, or null if none is. */
    read() {
      const given = fields.map(([name, entry]) => [name, entry.read()]).filter(([, value]) => value !== null);
      return given.length ? Object.fromEntries(given) : null;
    },
  };
}

/** Makes a choice of template with the form for its placeholders, from and to {template, params}. */
export function templateChoice(templates, use = {}) {
  const params = paramsForm(use?.params);
  const showParams = () =>
    params.show(templates.find(({ name }) => name === choice.value.replace(/\.sql$/, ""))?.params ?? []);
  const options = [["", "Choose…"], ...templates.map(({ name }) => name)];
  const choice = select(options, {
    name: "template",
    required: true,
    value: textOf(use?.template),
    onchange: showParams,
  });
  showParams();
  return {
    choice,
    elements: [field("Template", choice), params.element],
    read: () => ({ template: asBefore(use?.template, choice.value), params: params.read() }),
  };
}
