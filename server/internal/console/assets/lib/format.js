import { project } from "./project.js";

const LOCALE = "en-GB";
const SPAN_UNITS = Object.entries({ d: 86400, h: 3600, m: 60, s: 1 });

export const number = (value) => value.toLocaleString(LOCALE);

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export const signed = (change) => (change < 0 ? `−${number(-change)}` : `+${number(change)}`);

/** Never rounds some to none, or most to all. */
export function percent(part, whole = 1, digits = 1) {
  if (!whole) return "–";
  const step = 10 ** -digits;
  const share = (100 * part) / whole;
  if (share > 0 && share < step) return `<${step.toFixed(digits)}%`;
  return `${(share < 100 ? Math.min(share, 100 - step) : share).toFixed(digits)}%`;
}

/** Writes seconds in their two largest units. */
export function span(seconds) {
  if (seconds < 1) return seconds ? `${Math.max(1, Math.round(seconds * 1000))} ms` : "0 s";
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const first = SPAN_UNITS.findIndex(([, size]) => seconds >= size);
  const [[unit, size], [nextUnit, nextSize]] = SPAN_UNITS.slice(first);
  const rest = Math.floor((seconds % size) / nextSize);
  return `${Math.floor(seconds / size)}${unit}${rest ? ` ${rest}${nextUnit}` : ""}`;
}

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${(size / 1000 ** power).toFixed(power && 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** Writes a time in the project's zone. */
export const moment = (time) =>
  new Date(time).toLocaleString("sv-SE", {
    timeZone: project.timezone === "Local" ? undefined : project.timezone,
    dateStyle: "short",
    timeStyle: "short",
  });

/** Makes text fit to name a tag or a file. */
export const slug = (text) => text.replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "");
