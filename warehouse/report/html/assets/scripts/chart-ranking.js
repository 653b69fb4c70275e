// Draws the ranking of a result: the first accessions by name, and then all of them.

import { COLOURS, chart, figureOf, svg, swatch } from "./chart.js";
import { groupBy, omission } from "./data.js";
import { addressOf } from "./dom.js";
import { withError } from "./format.js";
import { results } from "./results.js";
import { checkNames, valuesOfRun } from "./values.js";

const [N_NAMED, MAX_GROUPS, MAX_NAME_LENGTH, Z_95] = [15, 3, 16, 1.96];
const interval = (dot) => [dot.mean - Z_95 * dot.se, dot.mean + Z_95 * dot.se];

export function openAccession(dot) {
  location.hash = addressOf("accession", dot.accession);
}

function namedChart(rows, label) {
  const dots = rows.slice(0, N_NAMED).map((row, index) => ({ ...row, x: row.mean, y: -index }));
  const ends = dots.flatMap(interval);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const y = { label: "", values: [0.3, 0.7 - dots.length], hasNoTicks: true };
  const plot = chart({ x: { label, values: [low - (high - low) * 0.3, high] }, y });
  plot.element.querySelector("path:last-of-type").remove(); // the names take the place of the axis
  plot.lines(
    dots.map((dot) => [interval(dot)[0], dot.y, interval(dot)[1], dot.y]),
    COLOURS.sky,
    { "stroke-width": 2 },
  );
  plot.dots(dots);
  for (const { accession, y: row } of dots) {
    const name = accession.length > MAX_NAME_LENGTH ? `${accession.slice(0, MAX_NAME_LENGTH - 1)}…` : accession;
    const text = svg("text", { x: 2, y: plot.toY(row) + 4 }, name, svg("title", {}, accession));
    plot.element.append(svg("a", { href: addressOf("accession", accession) }, text));
  }
  return plot.element;
}

function wholeChart(rows, label) {
  const dots = rows.map((row, index) => ({ ...row, x: index + 1, y: row.mean }));
  const plot = chart({
    x: { label: "Rank", values: [1, dots.length], isWhole: true },
    y: { label, values: dots.flatMap(interval) },
  });
  plot.lines(
    dots.map((dot) => [dot.x, interval(dot)[0], dot.x, interval(dot)[1]]),
    "#c4e2f5",
  );
  plot.dots(dots, 4);
  plot.dots(
    dots.filter((dot) => dot.colour === COLOURS.vermilion),
    7,
  );
  plot.watch(dots, (dot) => [dot.accession, withError(dot.mean, dot.se), `Rank ${dot.rank}`], openAccession);
  return plot.element;
}

export async function rankingCharts(runId) {
  const [rows, checks] = await Promise.all([valuesOfRun(runId), checkNames()]);
  if (!rows.length) return [omission("values")];
  const { trait, unit, better } = results.get(runId);
  const label = unit ? `${trait} (${unit})` : trait;
  const ranked = rows.filter((row) => row.rank !== null);
  for (const row of ranked) row.colour = checks.has(row.accession) ? COLOURS.vermilion : COLOURS.blue;
  return [...groupBy(ranked, (row) => row.trial_group)]
    .slice(0, MAX_GROUPS)
    .map(([group, some]) =>
      figureOf(
        "ranks",
        [namedChart(some, label), some.length > N_NAMED && wholeChart(some, label)],
        `Adjusted means${group ? ` of trial group ${group}` : ""} with 95% intervals, the ${better ? "best" : "highest"} first. `,
        some.some((row) => checks.has(row.accession)) && swatch(COLOURS.vermilion, "Check"),
      ),
    );
}
