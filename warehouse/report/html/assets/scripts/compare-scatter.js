// Plots one trait against another, with the filters and the shortlist shown by colour.

import { COLOURS, chart, figureOf, swatch } from "./chart.js";
import { chooser, make, none } from "./dom.js";
import { real } from "./format.js";
import { marksOf } from "./results.js";

const KINDS = [
  ["Filtered out", "#d5dbe1"],
  ["Passes", COLOURS.sky],
  ["Check", COLOURS.vermilion],
  ["Ticked", COLOURS.black],
];

// Returns the choosers of the axes, and a function that gives the plot. A click on a dot calls `toggle`.
export function scatter(data, view, update, toggle) {
  const traitOf = (axis) =>
    data.traits.find((trait) => trait.label === view[axis]) ?? data.traits[axis === "x" ? 0 : 1] ?? data.traits[0];
  const options = data.traits.map((trait) => [trait.label, trait.label]);
  const choosers = [
    ["x", "Across"],
    ["y", "Up"],
  ].map(([axis, label]) =>
    chooser(label, options, traitOf(axis).label, (chosen) => {
      view[axis] = chosen;
      update();
    }),
  );

  function draw(rows) {
    const [across, up, passing] = [traitOf("x"), traitOf("y"), new Set(rows)];
    const kindOf = (i) => (view.ticked.has(data.names[i]) ? 3 : data.isCheck[i] ? 2 : Number(passing.has(i)));
    const both = data.listed.filter((i) => Number.isFinite(across.values[i] + up.values[i]));
    const dots = both.map((i) => ({
      i,
      x: across.values[i],
      y: up.values[i],
      kind: kindOf(i),
      colour: KINDS[kindOf(i)][1],
    }));
    if (!dots.length) return none("No accession has both traits.");
    const axisOf = (trait, key) => ({
      label: trait.unit ? `${trait.label} (${trait.unit})` : trait.label,
      values: dots.map((dot) => dot[key]),
    });
    const plot = chart({ x: axisOf(across, "x"), y: axisOf(up, "y"), width: 720, height: 380 });
    const hasChecks = [across, up].map((trait) => Number.isFinite(trait.checkMean));
    if (hasChecks[0]) plot.upright(across.checkMean, COLOURS.vermilion);
    if (hasChecks[1]) plot.level(up.checkMean, COLOURS.vermilion);
    for (const kind of KINDS.keys())
      plot.dots(
        dots.filter((dot) => dot.kind === kind),
        kind > 1 ? 8 : undefined,
      );
    const describe = (dot) => [data.names[dot.i], `${across.label} ${real(dot.x)}`, `${up.label} ${real(dot.y)}`];
    plot.watch(dots, describe, (dot) => toggle([dot.i]));
    return figureOf(
      "scatter",
      [plot.element],
      ...KINDS.filter((_, kind) => dots.some((dot) => dot.kind === kind)).map(([label, colour]) =>
        swatch(colour, label),
      ),
      hasChecks.some(Boolean) && " Dashed lines are the checks' means.",
      " Click a dot to tick it.",
      ...[...new Set([across, up])].flatMap((trait) => marksOf(trait.run_id)),
    );
  }

  return { choosers: make("p", { className: "attributes" }, ...choosers), draw };
}
