import { h, svg } from "../lib/dom.js";
import { number } from "../lib/format.js";

/** Places sizes in a box by day and count. The vertical scale starts at zero, so a small change looks small. */
function plot(trend, width, height, margin) {
  const times = trend.map(({ day }) => Date.parse(day));
  const top = Math.max(1, ...trend.map(({ count }) => count));
  const points = trend.map(({ count }, i) => [
    margin + ((width - 2 * margin) * (times[i] - times[0])) / (times.at(-1) - times[0]),
    margin + (height - 2 * margin) * (1 - count / top),
  ]);
  const floor = height - margin;
  const shapes = [
    svg("polygon", { points: [points[0][0], floor, points, points.at(-1)[0], floor].join() }),
    svg("polyline", { points: points.join() }),
  ];
  return { points, shapes };
}

const describe = ({ day, count }) => `${number(count)} on ${day}`;

const chart = (kind, trend, width, height, ...shapes) =>
  svg(
    `svg.chart.${kind}`,
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `From ${describe(trend[0])} to ${describe(trend.at(-1))}`,
    },
    shapes,
  );

export function sparkline(trend) {
  return trend?.length > 1 && chart("spark", trend, 96, 26, plot(trend, 96, 26, 2).shapes);
}

export function trendChart(trend) {
  if (!(trend?.length > 1)) return null;
  const { points, shapes } = plot(trend, 360, 90, 6);
  const dots = points.map(([cx, cy], i) => svg("circle", { cx, cy, r: 3 }, svg("title", describe(trend[i]))));
  return h(
    "figure",
    chart("trend", trend, 360, 90, shapes, dots),
    h("figcaption.row.apart", h("span", describe(trend[0])), h("span", describe(trend.at(-1)))),
  );
}

/** Draws a share from 0 to 1, with a tick at another to compare it with. */
export const bar = (share, mark) =>
  h("div.bar", { vars: { share: share || 0, mark }, "aria-hidden": "true" }, h("i"), mark !== undefined && h("b"));
