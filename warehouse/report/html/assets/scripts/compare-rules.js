// Applies the filters of the table of accessions by traits.

import { readCondition } from "./conditions.js";

// Several values may be separated by |. A text that is a whole value matches only that value.
function readTextCondition(text, values) {
  const { test } = /^[<>≤≥]|\d\.\./.test(text.trim()) ? readCondition(text, { values: [] }) : {};
  if (test) return (i) => values[i] !== null && test(Number(values[i]));
  const levels = [...new Set(values)].filter((level) => level !== null);
  const wanted = text
    .toLowerCase()
    .split("|")
    .map((word) => word.trim())
    .filter(Boolean)
    .flatMap((word) => {
      const equal = levels.filter((level) => level.toLowerCase() === word);
      return equal.length ? equal : levels.filter((level) => level.toLowerCase().includes(word));
    });
  const kept = new Set(wanted);
  return (i) => kept.has(values[i]);
}

// Returns the accessions that pass, and the problem of each condition that could not be read.
// The condition on the index comes last, so that "best 20" gives the best 20 of those that pass the others.
export function applyFilters(data, view, index) {
  const problems = new Map();
  const word = view.search.trim().toLowerCase();
  let rows = word ? data.listed.filter((i) => data.names[i].toLowerCase().includes(word)) : data.listed;

  function narrow(key, text, scale, shown) {
    if (!text?.trim()) return;
    const { test, problem, isOfOrder } = readCondition(text, scale);
    const values = (isOfOrder && scale.order) || shown;
    if (problem) problems.set(key, problem);
    else rows = rows.filter((i) => test(values[i]));
  }

  for (const trait of data.traits) narrow(trait.label, view.limits.get(trait.label), trait, trait.values);
  for (const attribute of data.attributes) {
    const text = view.attributes.get(attribute.key);
    if (text?.trim()) rows = rows.filter(readTextCondition(text, attribute.read()));
  }
  if (index.isUsed)
    narrow(null, view.indexLimit, { values: rows.map((i) => index.values[i]), better: "higher" }, index.values);
  else if (view.indexLimit.trim()) problems.set(null, "Give a trait a weight first.");
  return { rows, problems };
}
