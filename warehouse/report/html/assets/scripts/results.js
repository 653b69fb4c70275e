// The stored results by run, and the marks that follow their values: stale, and warnings.

import { part, rowsOf } from "./data.js";
import { badge, make, quiet } from "./dom.js";
import { counted } from "./format.js";

export const results = new Map();

export async function loadResults() {
  for (const result of rowsOf(await part("results"))) {
    results.set(result.run_id, { ...result, warnings: result.warnings.split("\n").filter(Boolean) });
  }
}

export const staleBadge = () => badge("stale", "stale");
export const resultLink = (result, text) => make("a", { href: `#run-${result.run_id}` }, text);

export function marksOf(runId, isStale = false) {
  const result = results.get(runId);
  const marks = isStale || result?.stale ? [" ", staleBadge()] : [];
  if (!result?.warnings.length) return marks;
  const link = resultLink(result, counted(result.warnings.length, "warning"));
  return [...marks, " ", Object.assign(link, { className: "badge warning", title: result.warnings.join("\n") })];
}

// A result's warnings, and then its notes on what it covers.
export function notesOf(runId) {
  const { warnings, scope } = results.get(runId);
  const plain = (text) => text.replaceAll("`", "");
  return [
    ...warnings.map((text) => make("p", { className: "notice warning" }, plain(text))),
    scope && quiet(plain(scope)),
  ];
}

// The marks as text, for a download.
export function caveatsOf(runId) {
  const result = results.get(runId);
  return result ? [result.stale && "Stale.", ...result.warnings].filter(Boolean).join(" ") : "";
}
