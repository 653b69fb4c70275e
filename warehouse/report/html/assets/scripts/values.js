// The accessions' genetic values and ranks. Each result's rows arrive together, in order of rank.

import { part, rowAt, rowsOf, valuesOf } from "./data.js";
import { results } from "./results.js";

let ranked;

// Groups of trials that share no accession are ranked apart. Equal values share a rank, and if all are equal none has one.
export function withRanks(data) {
  const [runs, groups, isTied] = ["run_id", "trial_group", "is_tied"].map((name) => valuesOf(data, name));
  const [ranks, sizes, spans] = [new Array(data.length), new Array(data.length), new Map()];
  for (let start = 0, end = 0; start < data.length; start = end) {
    for (; end < data.length && runs[end] === runs[start] && groups[end] === groups[start]; end++) {
      ranks[end] = end > start && isTied[end] ? ranks[end - 1] : end - start + 1;
    }
    if (ranks[end - 1] === 1) ranks.fill(null, start, end);
    sizes.fill(end - start, start, end);
    spans.set(runs[start], [spans.get(runs[start])?.[0] ?? start, end]);
  }
  const added = [
    { name: "rank", kind: "whole", values: ranks },
    { name: "of", kind: "whole", values: sizes },
  ];
  const columns = data.columns.map((column) => ({ ...column, isRounded: column.name === "se" }));
  return { ...data, columns: [...columns, ...added], spans };
}

export function rankedValues() {
  ranked ??= part("values").then(withRanks);
  return ranked;
}

// `mean` is the adjusted mean, which a BLUE is itself.
export async function valuesOfRun(runId) {
  const data = await rankedValues();
  const [start, end] = data.spans.get(runId) ?? [0, 0];
  const rows = Array.from({ length: end - start }, (_, offset) => rowAt(data, start + offset));
  return rows.map((row) => Object.assign(row, { mean: row.adjusted_mean ?? row.value }));
}

// The result that ranks each trait, with what the selection index needs.
export const rankedTraits = async () =>
  rowsOf(await part("ranked")).map((row) => ({ ...results.get(row.run_id), ...row }));

export async function checkNames() {
  const names = await part("names");
  const isCheck = valuesOf(names, "is_check");
  return new Set(valuesOf(names, "accession").filter((_, index) => isCheck[index]));
}
