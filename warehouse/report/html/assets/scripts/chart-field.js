// Draws a trial's field and residuals.

import { COLOURS, canvas, chart, extent, figureOf, fittingWidth, svg, swatch } from "./chart.js";
import { openAccession } from "./chart-ranking.js";
import { groupBy, meanOf } from "./data.js";
import { make } from "./dom.js";
import { real } from "./format.js";
import { hideTip, showTip } from "./tip.js";

const SHADES = ["#8c510a", "#bf812d", "#dfc27d", "#f6e8c3", "#e9e9e6", "#c7eae5", "#80cdc1", "#35978f", "#01665e"];
const [WIDTH, MAX_HEIGHT, MAX_CELL, EDGE, MAX_GAP] = [530, 380, 26, 26, 5];
const LAYERS = { value: "Values", trend: "Field trend", corrected: "Corrected values", residual: "Residuals" };
const positionOf = (plot) => `${plot.row} ${plot.col}`;
const describe = (plot, layer) => [
  plot.accession,
  plot.row !== null && `Row ${plot.row}, column ${plot.col}`,
  `Value ${real(plot.value)}`,
  layer !== "value" && `${LAYERS[layer]} ${real(plot[layer])}`,
];

// Numbers rows or columns from 0, closing wide gaps.
function slots(numbers) {
  const sorted = [...new Set(numbers)].sort((a, b) => a - b);
  const places = new Map();
  sorted.forEach((number, i) => {
    places.set(number, i ? places.get(sorted[i - 1]) + Math.min(number - sorted[i - 1], MAX_GAP) : 0);
  });
  return { places, size: places.get(sorted.at(-1)) + 1, ends: [sorted[0], sorted.at(-1)] };
}

function fieldMap(plots, layer, shadeOf, title) {
  const [rows, columns] = [slots(plots.map((plot) => plot.row)), slots(plots.map((plot) => plot.col))];
  const wide = Math.min(MAX_CELL, (fittingWidth(WIDTH) - EDGE - 6) / columns.size);
  const high = Math.min(MAX_CELL, MAX_HEIGHT / rows.size);
  const element = canvas(EDGE + wide * columns.size + 6, 18 + high * rows.size, `${LAYERS[layer]} in the field`);
  const [toX, toY] = [(col) => EDGE + columns.places.get(col) * wide, (row) => 16 + rows.places.get(row) * high];
  for (const col of columns.ends)
    element.append(svg("text", { x: toX(col) + wide / 2, y: 11, "text-anchor": "middle" }, col));
  for (const row of rows.ends)
    element.append(svg("text", { x: EDGE - 4, y: toY(row) + high / 2 + 4, "text-anchor": "end" }, row));
  for (const plot of plots.filter((one) => one[layer] !== null)) {
    const cell = svg("rect", {
      x: toX(plot.col),
      y: toY(plot.row),
      width: wide,
      height: high,
      fill: shadeOf(plot[layer]),
    });
    if (plot.isFlagged) cell.classList.add("flagged");
    cell.onpointermove = (event) => showTip(event, ...describe(plot, layer));
    cell.onclick = (event) => (event.pointerType === "touch" ? cell.onpointermove(event) : openAccession(plot));
    element.append(cell);
  }
  element.append(...element.querySelectorAll(".flagged"));
  element.onpointerleave = hideTip;
  return make("div", {}, title && make("div", { className: "quiet" }, title), element);
}

// Replicates that number their rows and columns alike get a map each. Returns null if positions still repeat.
function fieldsOf(plots) {
  const isUnique = (some) => new Set(some.map(positionOf)).size === some.length;
  if (isUnique(plots)) return [["", plots]];
  const fields = [...groupBy(plots, (plot) => (plot.part ? `Part ${plot.part}` : `Replicate ${plot.rep}`))];
  return fields.every(([, some]) => isUnique(some)) ? fields : null;
}

// The colours span 2.5 standard deviations on each side of the mean, so that one extreme value does not wash them out.
export function fieldMaps(plots) {
  const placed = plots.filter((plot) => plot.row !== null && plot.col !== null);
  const fields = placed.length ? fieldsOf(placed) : null;
  const layers = Object.keys(LAYERS).filter((layer) => fields && placed.some((plot) => Number.isFinite(plot[layer])));
  return layers.map((layer) => {
    const values = placed.map((plot) => plot[layer]).filter(Number.isFinite);
    const centre = meanOf(values);
    const reach = 2.5 * Math.sqrt(meanOf(values.map((value) => (value - centre) ** 2))) || 1;
    const shadeOf = (value) => SHADES[Math.round(4 + 4 * Math.max(-1, Math.min(1, (value - centre) / reach)))];
    const [low, high] = extent(values);
    const key = [Math.max(low, centre - reach), centre, Math.min(high, centre + reach)];
    const rounded = (value) => real(Math.abs(value) < reach / 1000 ? 0 : Number(value.toPrecision(4)));
    const maps = fields.map(([title, some]) => fieldMap(some, layer, shadeOf, title));
    const caption = [
      `${LAYERS[layer]}, by row and column. `,
      ...key.map((value) => swatch(shadeOf(value), rounded(value))),
    ];
    return figureOf("field", maps, ...caption, placed.some((plot) => plot.isFlagged) && " Outliers are framed.");
  });
}

export function residualChart(plots) {
  const colourOf = (plot) => (plot.isFlagged ? COLOURS.vermilion : COLOURS.blue);
  const known = plots.filter((plot) => plot.residual !== null).sort((a, b) => a.isFlagged - b.isFlagged);
  const dots = known.map((plot) => ({
    ...plot,
    x: plot.value - plot.residual,
    y: plot.residual,
    colour: colourOf(plot),
  }));
  if (!dots.length) return null;
  const x = { label: "Fitted value", values: dots.map((dot) => dot.x) };
  const drawn = chart({ x, y: { label: "Residual", values: dots.map((dot) => dot.y) }, height: 280 });
  drawn.level(0, COLOURS.black);
  drawn.dots(dots, 4);
  drawn.watch(dots, (dot) => describe(dot, "residual"), openAccession);
  const key = dots.some((dot) => dot.isFlagged) && swatch(COLOURS.vermilion, "Outlier");
  return figureOf("residuals", [drawn.element], "Residuals against fitted values. ", key);
}
