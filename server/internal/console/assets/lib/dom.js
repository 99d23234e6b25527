// Pages are built from elements and text nodes alone, so users' text is never parsed as markup.

const PROPERTIES = new Set(["value", "checked"]);

/**
 * Makes an element from "tag.class.class", an optional object of attributes, and children.
 * An attribute named onEVENT is a listener, and `vars` sets CSS variables. A button submits only if its type says so.
 */
export function h(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (tag === "button") element.type = "button";
  return build(element, classes, content);
}

export function svg(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

function build(element, classes, content) {
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  if (classes.length) element.classList.add(...classes);
  fill(element, content);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "vars")
      for (const [key, text] of Object.entries(value)) element.style.setProperty(`--${key}`, text);
    else if (PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** Replaces an element's children. Lists are flattened, and false, null and undefined left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child !== null && child !== undefined) fragment.append(child);
  }
  element.replaceChildren(fragment);
  return element;
}

/** Fills an element, and moves the focus to the new control with the same data-key as the one that had it. */
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

let lastId = 0;
export const newId = () => `id${++lastId}`;

export function debounce(action, milliseconds = 200) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Returns the address of a page. */
export function href(page, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${page}${query && "?"}${query}`;
}
