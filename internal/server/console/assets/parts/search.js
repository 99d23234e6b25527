// The search box of an index, with its hits and facets.
import { search } from "../lib/api.js";
import { debounce, h } from "../lib/dom.js";
import { counted, moment, number } from "../lib/format.js";
import { empty, hint, live, notice, pager, searchBox, select } from "../lib/ui.js";

const PAGE_SIZE = 10;
const MAX_HITS = 10_000;
const FACETS_SHOWN = 5;
const FACET_VALUES = 8;
const TEXT_SHOWN = 240;
const MATCHES = [
  ["", "All words"],
  ["any", "Any word"],
];

const BY_MEANING = [
  ["near", "Meaning"],
  ["hybrid", "Words and meaning"],
];

/** Returns the part of a request that says what to look for. */
function wanted(text, match, vector) {
  if (!BY_MEANING.some(([key]) => key === match)) return { query: text, match };
  return text.trim() ? { query: match === "hybrid" ? text : "", match: "any", near: { field: vector.name, text } } : {};
}

const listOf = (value) => [value ?? []].flat();

function drawText(hit, name) {
  const snippet = hit.highlights && Object.hasOwn(hit.highlights, name) && hit.highlights[name];
  if (snippet)
    return [
      snippet.start > 0 && "…",
      snippet.parts.map(({ text, match }) => (match ? h("mark", text) : text)),
      snippet.more && "…",
    ];
  const characters = [...listOf(hit.fields[name]).join(" · ")];
  return characters.length > 0 && [characters.slice(0, TEXT_SHOWN).join(""), characters.length > TEXT_SHOWN && "…"];
}

function drawValue(type, value) {
  if (type === "time") return moment(value);
  if (type === "float") return String(Number(Number(value).toPrecision(4)));
  return type === "int" ? number(value) : String(value);
}

function drawHit(hit, fields) {
  const [title, ...texts] = fields.filter(({ type }) => type === "text").map(({ name }) => drawText(hit, name));
  const fact = (label, value) => h("span", h("small", label), " ", value);
  const facts = fields
    .filter(({ name, type }) => type !== "text" && listOf(hit.fields[name]).length > 0)
    .map(({ name, type }) =>
      fact(
        name,
        listOf(hit.fields[name])
          .map((value) => drawValue(type, value))
          .join(", "),
      ),
    );
  return h(
    "li",
    h("h3", title || hit.id),
    texts.map((text) => text && h("p", text)),
    h("div.facts", fact("id", hit.id), facts, hit.score > 0 && fact("score", hit.score.toFixed(2))),
  );
}

function drawFacet({ field, values }, chosen, toggle) {
  const buttons = values.map(({ value, count, filter }) =>
    h(
      "button",
      {
        type: "button",
        title: value,
        "data-key": filter,
        "aria-pressed": String(chosen.has(filter)),
        onclick: () => toggle(filter),
      },
      h("span", value),
      h("span.count", number(count)),
    ),
  );
  return values.length > 0 && h("div.facet", { role: "group", "aria-label": field }, h("h3", field), buttons);
}

export function searchPanel(page, name, fields) {
  const named = (...types) => fields.filter(({ type }) => types.includes(type)).map((field) => field.name);
  const shown = fields.filter(({ stored, type }) => stored && type !== "vector");
  const chosen = new Set();
  let offset = 0;
  function turnTo(first) {
    offset = first;
    results.refresh();
  }
  function toggle(filter) {
    if (!chosen.delete(filter)) chosen.add(filter);
    turnTo(0);
  }
  const text = searchBox(`Search ${name}`, { value: page.params.q, oninput: debounce(() => turnTo(0), 120) });
  const vector = fields.find(({ embedded }) => embedded);
  const match = select([...MATCHES, ...(vector ? BY_MEANING : [])], {
    "aria-label": "Match by",
    onchange: () => turnTo(0),
  });
  const orders = named("time", "int", "float").map((field) => [`-${field}`, `Highest ${field}`]);
  const order = select([["", "Best match"], ...orders], { "aria-label": "Order", onchange: () => turnTo(0) });
  const request = () => ({
    ...wanted(text.value, match.value, vector),
    filter: [...chosen].join(" "),
    sort: order.value && !order.disabled ? [order.value] : [],
    facets: named("keyword", "bool")
      .slice(0, FACETS_SHOWN)
      .map((field) => ({ field, limit: FACET_VALUES })),
    fields: shown.map((field) => field.name),
    highlight: true,
    count_all: true,
    limit: PAGE_SIZE,
    offset,
  });
  const results = live(page, async (signal) => {
    page.remember({ name, q: text.value });
    order.disabled = Boolean(wanted(text.value, match.value, vector).near);
    const { total, hits, facets = [], notices } = await search(name, request(), signal);
    const chips = [...chosen].map((filter) =>
      h(
        "button.chip",
        { type: "button", "aria-label": `Remove ${filter}`, onclick: () => toggle(filter) },
        filter,
        " ×",
      ),
    );
    const items = hits.map((hit) => drawHit(hit, shown));
    const list = h(
      "div.stack",
      h("ol.hits", items),
      pager({ offset, size: PAGE_SIZE, total: Math.min(total, MAX_HITS), turnTo }),
    );
    const counts = facets.map((facet) => drawFacet(facet, chosen, toggle));
    return [
      notices?.map((message) => notice("warning", message)),
      h("div.row", h("b", { role: "status" }, counted(total, "match", "matches")), chips),
      total
        ? h("div.results", list, h("div.stack", counts))
        : empty("Nothing matches", "Try fewer words, or Any word."),
    ];
  });
  const [example] = named("int", "float");
  const syntax = hint(
    "Also ",
    h("code", '"a phrase"'),
    ", ",
    h("code", "-word"),
    ", ",
    h("code", "field:value"),
    example && [" and ", h("code", `${example}:>100`)],
    ".",
  );
  return [h("div.row.query", text, match, order), syntax, results.start()];
}
