// What the tests ask of a page. See probe in tab_test.go.
const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const words = (text) => text.replace(/\s+/g, " ").trim();

function find(selector, text = "") {
  const pattern = new RegExp(`${/^\d/.test(text) ? "(?<![\\d,.])" : ""}${RegExp.escape(text)}${/\d$/.test(text) ? "(?![,.]?\\d)" : ""}`);
  return all(selector).find((element) => pattern.test(words(element.innerText || element.value || "")));
}

const shows = (selector, text) => Boolean(find(selector, text));
const absent = (selector, text) => !find(selector, text);
const textOf = (selector) => find(selector)?.innerText ?? "";
const settled = () => Boolean(find("h1")) && !window.leaving && !find("[aria-busy=true]");

function visit(hash) {
  history.replaceState(null, "", "#/elsewhere");
  location.hash = hash;
  return true;
}

function settledJustAfterClicking(selector, text) {
  find(selector, text).click();
  return settled();
}

/** Returns a point at which a click would reach the element. */
function aim(selector, text) {
  const element = find(selector, text);
  element?.scrollIntoView({ block: "nearest" });
  const box = element?.getClientRects()[0];
  const point = box ? [box.x + box.width / 2, box.y + box.height / 2] : [];
  return box && element.contains(document.elementFromPoint(...point)) ? point : [];
}

function selectAll(selector) {
  const element = find(selector);
  element?.focus();
  element?.select();
  return document.activeElement === element;
}

function choose(selector, value) {
  const element = find(selector);
  if (!element) return false;
  element.value = value;
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
  return element.value === value;
}

function chooseByLabel(selector, label) {
  const option = [...(find(selector)?.options ?? [])].find(({ text }) => text === label);
  return Boolean(option) && choose(selector, option.value);
}

const usable = (selector, text) => !(find(selector, text)?.closest("[inert]") ?? false) && find(selector, text);
const unusable = (selector, text) => !usable(selector, text);

function fitsOnALine(selector, text) {
  const range = document.createRange();
  range.selectNodeContents(find(selector, text));
  return range.getClientRects().length === 1;
}

/** Clicks within the same task in which it looks, so that no redraw comes between. */
function press(selector, text) {
  const element = usable(selector, text);
  if (element) element.click();
  return Boolean(element);
}

function leaveWithoutAsking() {
  window.confirm = () => true;
  return true;
}

/** Agrees to one question about a save, and reports whether none is left. */
function settleQuestions() {
  return settled() && !press("dialog button", "Save") && !press("button", "Save mine instead");
}

/** Takes one step towards a download. Once that has saved a file, it returns what the page showed at the click. */
function attemptDownload() {
  if (window.attempt) {
    const { button, shown } = window.attempt;
    if (button.ariaBusy === "true") return {};
    delete window.attempt;
    return { ...shown, file: window.savedFile };
  }
  if (!settleQuestions() || ["Show it as it is now", "Save first", "Run now"].some((label) => press("button", label))) return {};
  const button = usable("button", "Download the list");
  if (!button) {
    press("[role=tab][aria-selected=false]", "Download");
    return {};
  }
  const definition = find("[name=expression], [name=param-start]").value;
  window.attempt = { button, shown: { definition, size: textOf(".size strong"), rows: textOf("form .row > .hint") } };
  window.savedFile = "";
  button.click();
  return {};
}

const nameOf = (control) => words(control.ariaLabel ?? control.labels?.[0]?.innerText ?? (control.matches("select") ? "" : control.innerText));
const focusedName = () => nameOf(document.activeElement);
const focusIsVisible = () => getComputedStyle(document.activeElement.closest(".editor") ?? document.activeElement).outlineStyle !== "none";

function faults() {
  const unnamed = all("a, button, input, select, textarea").filter((control) => !control.closest("[inert]") && !nameOf(control));
  return [
    ...unnamed.map((control) => `a control has no name: ${control.outerHTML}`),
    document.documentElement.scrollWidth > innerWidth && "the page is wider than the window",
    document.body.innerText.match(/\b(undefined|NaN|null|Infinity)\b|\[object /)?.[0],
    document.querySelector("main :is(script, iframe, img[onerror], blink)")?.outerHTML,
  ].filter(Boolean);
}

function tidy() {
  document.getElementById("toasts")?.replaceChildren();
  scrollTo(0, 0);
  return true;
}
