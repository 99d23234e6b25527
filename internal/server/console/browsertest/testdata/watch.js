// Runs before a page's own scripts. See newTab in tab_test.go.

// After a click or a key, a busy Chromium holds back hashchange until it has painted, and the old page looks settled meanwhile.
navigation.addEventListener("navigate", (event) => {
  if (event.hashChange) window.leaving = true;
});
addEventListener("hashchange", () => delete window.leaving);

/** Delays each answer by up to so many milliseconds, and shortens the pauses between polls to as much. */
function jitter(most) {
  const [realFetch, realTimeout] = [fetch, setTimeout];
  window.fetch = (...request) =>
    realFetch(...request).finally(() => new Promise((resolve) => realTimeout(resolve, Math.random() * most)));
  window.setTimeout = (action, delay) => realTimeout(action, action.name === "poll" ? (1 + Math.random()) * most : delay);
}
