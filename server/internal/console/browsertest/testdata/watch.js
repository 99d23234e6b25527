// Runs before a page's own scripts. See newTab in tab_test.go.

// After a click or a key, a busy Chromium holds back hashchange until it has painted, and the old page looks settled meanwhile.
navigation.addEventListener("navigate", (event) => {
  if (event.hashChange) window.leaving = true;
});
addEventListener("hashchange", () => delete window.leaving);

// A real question would stop the page, and the test with it, for good.
window.confirm = (question) => {
  throw new Error(`asked: ${question}`);
};

const realClick = HTMLAnchorElement.prototype.click;
HTMLAnchorElement.prototype.click = function () {
  if (this.download) window.savedFile = this.download;
  realClick.call(this);
};

/** Delays each answer by up to so many milliseconds, and shortens the pauses between polls to as much. */
function jitter(most) {
  const [realFetch, realTimeout] = [fetch, setTimeout];
  window.fetch = (...request) =>
    realFetch(...request).finally(() => new Promise((resolve) => realTimeout(resolve, Math.random() * most)));
  window.setTimeout = (action, delay) => realTimeout(action, action.name === "poll" ? (1 + Math.random()) * most : delay);
}
