// Draws axes, dots and lines as SVG. Dots of one colour are one path, so that thousands draw at once.

import { groupBy } from "./data.js";
import { make } from "./dom.js";
import { hideTip, nearestDot, showTip } from "./tip.js";

// Okabe and Ito's colours, which people with colour blindness can tell apart.
export const COLOURS = {
  blue: "#0072b2",
  sky: "#56b4e9",
  green: "#009e73",
  orange: "#e69f00",
  vermilion: "#d55e00",
  purple: "#cc79a7",
  indigo: "#332288",
  grey: "#b4bdc6",
  black: "#1c2733",
};
const MARGIN = { top: 10, right: 16, bottom: 40, left: 56 };
const FONT_SIZE = 11.5;
const tickFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 8 });

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const fittingWidth = (wanted) => Math.min(wanted, document.documentElement.clientWidth - 46);
export const canvas = (width, height, label) =>
  svg("svg", {
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    "font-size": FONT_SIZE,
    role: "img",
    "aria-label": label,
  });

// Charts are laid out before they are in the page, where their text could be measured.
export function textWidth(text) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = `${FONT_SIZE}px ${getComputedStyle(document.body).fontFamily}`;
  return context.measureText(text).width;
}

export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low <= high ? [low, high] : [0, 0];
}

function scaleOf({ values, isWhole }, from, to) {
  const [min, max] = extent(values);
  const margin = (max - min) * 0.04 || 1;
  const [low, high] = [min - margin, max + margin];
  const rough = (high - low) / Math.max(2.5, Math.abs(to - from) / (to > from ? 80 : 50));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((factor) => factor * power * 1.5 >= rough), isWhole ? 1 : 0);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(n * step + 0);
  return Object.assign((value) => from + ((value - low) / (high - low)) * (to - from), { ticks, low, high });
}

// `x` and `y` each have a `label`, and the `values` that the axis must span.
export function chart({ x, y, width: wanted = 530, height = 320 }) {
  const width = fittingWidth(wanted);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const [toX, toY] = [scaleOf(x, left, right), scaleOf(y, bottom, top)];
  const element = canvas(width, height, `${y.label} against ${x.label}`);
  const text = (content, attributes) =>
    element.append(svg("text", { "text-anchor": "middle", ...attributes }, content));
  const path = (d, stroke, attributes) => element.append(svg("path", { d, stroke, fill: "none", ...attributes }));
  const at = (a, b) => `${toX(a).toFixed(1)} ${toY(b).toFixed(1)}`;
  const tickText = (tick) => tickFormat.format(tick).replace("-", "−");
  for (const tick of toX.ticks) {
    path(`M${toX(tick)} ${bottom}v4`, COLOURS.grey);
    text(tickText(tick), { x: toX(tick), y: bottom + 16 });
  }
  for (const tick of y.hasNoTicks ? [] : toY.ticks) {
    path(`M${left} ${toY(tick)}H${right}`, "#edf0f3");
    text(tickText(tick), { x: left - 5, y: toY(tick) + 4, "text-anchor": "end" });
  }
  path(`M${left} ${top}V${bottom}H${right}`, COLOURS.grey);
  text(x.label, { x: (left + right) / 2, y: height - 5 });
  text(y.label, { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` });

  // Each segment is [x1, y1, x2, y2].
  function lines(segments, colour, attributes) {
    path(segments.map(([x1, y1, x2, y2]) => `M${at(x1, y1)}L${at(x2, y2)}`).join(""), colour, attributes);
  }

  // Each dot has `x`, `y` and `colour`. Colours that come later are drawn on top.
  function dots(all, size = all.length > 2000 ? 3 : 6) {
    for (const [colour, some] of groupBy(all, (dot) => dot.colour)) {
      path(some.map((dot) => `M${at(dot.x, dot.y)}h0`).join(""), colour, {
        "stroke-width": size,
        "stroke-linecap": "round",
      });
    }
  }

  // `describe` gives the lines of a dot's tip. A finger's first tap shows the tip, and its second calls `choose`.
  function watch(all, describe, choose) {
    let tapped = null;
    const dotAt = (event) =>
      all[nearestDot(event, element, all.length, (i) => [toX(all[i].x) / width, toY(all[i].y) / height])];
    element.onpointermove = (event) => {
      const dot = dotAt(event);
      element.classList.toggle("peak", Boolean(dot && choose));
      if (dot) showTip(event, ...describe(dot));
      else hideTip();
    };
    element.onpointerleave = hideTip;
    element.onclick = (event) => {
      const dot = dotAt(event);
      element.onpointermove(event);
      if (dot && (event.pointerType !== "touch" || dot === tapped)) choose?.(dot);
      tapped = dot;
    };
  }

  const DASHED = { "stroke-dasharray": "4 3" };
  const level = (value, colour) => lines([[toX.low, value, toX.high, value]], colour, DASHED);
  const upright = (value, colour) => lines([[value, toY.low, value, toY.high]], colour, DASHED);
  return { element, toX, toY, text, lines, dots, watch, level, upright };
}

export function swatch(colour, label) {
  const mark = make("span");
  mark.style.background = colour;
  return make("span", { className: "swatch" }, mark, label);
}

export const figureOf = (kind, drawings, ...caption) =>
  make("figure", { className: `chart ${kind}` }, ...drawings, make("figcaption", {}, ...caption));
