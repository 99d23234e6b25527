// A textarea with transparent text over a coloured copy of it. Undo, selection, input methods and
// screen readers stay the browser's own, and Tab leaves the editor as it does any other control.
import { fill, h } from "../lib/dom.js";

const KEYWORDS =
  `all and anti any as asc asof between by case cast cross cube date desc distinct else end except exclude exists false
  filter first following from full group grouping having ilike in inner intersect interval is join last lateral left like limit not null
  nulls offset on or order outer over partition preceding qualify range recursive right rollup rows select semi similar then timestamp true
  unbounded union using values when where window with`.split(/\s+/);

const PLACEHOLDER = String.raw`\$\{[^}\n]*\}`;
const TOKEN = new RegExp(
  Object.entries({
    comment: String.raw`--.*|/\*[^]*?(?:\*/|$)`,
    string: "'[^']*'?",
    placeholder: PLACEHOLDER,
    number: String.raw`\d+(?:\.\d+)?`,
    keyword: String.raw`(?:${KEYWORDS.join("|")})(?![\p{L}\d_])`,
    call: String.raw`[\p{L}_][\p{L}\d_]*(?=\()`,
    plain: String.raw`"[^"]*"?|[\p{L}_][\p{L}\d_]*|[^]`,
  })
    .map(([kind, pattern]) => `(?<${kind}>${pattern})`)
    .join("|"),
  "giu",
);

// Colouring is redone at every key, which a longer text would make slow.
const MAX_COLOURED = 50_000;

function* tokens(text) {
  if (text.length > MAX_COLOURED) return yield ["plain", text];
  for (const match of text.matchAll(TOKEN)) {
    const [kind, token] = Object.entries(match.groups).find(([, found]) => found);
    if (kind !== "string") yield [kind, token];
    else yield* token.split(new RegExp(`(${PLACEHOLDER})`)).map((part, i) => [i % 2 ? "placeholder" : kind, part]);
  }
}

function colour(text) {
  const lines = [[]];
  for (const [kind, token] of tokens(text)) {
    token.split("\n").forEach((part, i) => {
      if (i > 0) lines.push([]);
      lines.at(-1).push(kind === "plain" ? part : h(`span.${kind}`, part));
    });
  }
  return lines.map((parts) => h("div.line", parts));
}

export function sqlEditor({ text, readOnly, oninput }) {
  const copy = h("pre", { "aria-hidden": "true" });
  const input = h("textarea", {
    name: "sql",
    "aria-label": "SQL",
    spellcheck: "false",
    autocapitalize: "off",
    readonly: readOnly,
    value: text,
  });
  const draw = () => fill(copy, colour(input.value));
  input.addEventListener("input", () => {
    draw();
    oninput();
  });
  draw();
  return {
    element: h("div.editor", h("div", copy, input)),
    text: () => input.value,
    /** Types at the caret, as one step to undo. */
    insert(words) {
      input.focus();
      document.execCommand("insertText", false, words);
    },
    /** Starts a new first line, and leaves the caret at its end. */
    prepend(words) {
      input.setSelectionRange(0, 0);
      this.insert(`${words}\n`);
      input.setSelectionRange(words.length, words.length);
    },
    markLine(line) {
      for (const marked of copy.querySelectorAll(".fault")) marked.classList.remove("fault");
      copy.children[Math.min(line, copy.children.length) - 1]?.classList.add("fault");
    },
    goToLine(line) {
      const lines = input.value.split("\n").slice(0, line);
      const end = lines.join("\n").length;
      input.focus();
      input.setSelectionRange(end - lines.at(-1).length, end);
      copy.children[lines.length - 1].scrollIntoView({ block: "nearest" });
    },
  };
}
