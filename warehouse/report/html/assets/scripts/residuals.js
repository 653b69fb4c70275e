// The residuals of one trait in one trial, where no spatial model is stored.

import { groupBy, meanOf } from "./data.js";

const [MAX_SWEEPS, TOLERANCE] = [500, 1e-6];

// Fits accessions and blocks within replicates by least squares, removing the means of each in turn until none is left.
// A plot that is alone in its accession or block is fitted exactly, and has no residual.
export function withResiduals(plots) {
  const rows = plots.map((plot) => ({ ...plot, residual: plot.value }));
  const keys = [(plot) => JSON.stringify([plot.rep, plot.block]), (plot) => plot.accession];
  const groups = keys.flatMap((key) => [...groupBy(rows, key).values()]);
  const centre = meanOf(rows.map((row) => row.value));
  const negligible = TOLERANCE * meanOf(rows.map((row) => Math.abs(row.value - centre)));
  for (let sweep = 0, largest = Infinity; sweep < MAX_SWEEPS && largest > negligible; sweep++) {
    largest = 0;
    for (const group of groups) {
      const mean = meanOf(group.map((row) => row.residual));
      for (const row of group) row.residual -= mean;
      largest = Math.max(largest, Math.abs(mean));
    }
  }
  for (const row of rows)
    row.residual = Math.abs(row.residual) < 1000 * negligible ? 0 : Number(row.residual.toPrecision(4));
  for (const [row, other] of groups) if (!other) row.residual = null;
  return rows;
}
