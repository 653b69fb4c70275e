// Finds the rows of a table that have all the words typed, and that meet conditions such as blup>1.

import { plainSigns, readCondition } from "./conditions.js";
import { isNumeric, labelOf, textOf } from "./format.js";

const plain = (text) => plainSigns(text).toLowerCase();
const squeezed = (text) => plain(text).replace(/[\s_]/g, "");

// A number is found as it is shown. Only a word with a separator may be the start of a real number.
function matcher(column, word) {
  const { kind, values } = column;
  const shown = (index) => plain(textOf(column, values[index]));
  if (kind === "text") return (index) => values[index] !== null && plain(values[index]).includes(word);
  if (kind === "flag" || !/^[-\d.,e]+$/.test(word)) return () => false;
  if (kind === "whole")
    return (index) => (word.includes(",") ? shown(index) : String(values[index] ?? "")).includes(word);
  return (index) => (/[.,]/.test(word) ? shown(index).startsWith(word) : shown(index) === word);
}

// A condition without a name applies to `sortedBy` if that is numeric, or else to the first column of real numbers.
function conditionOf(word, columns, sortedBy) {
  const [, name, condition] = word.match(/^([^<>=]*)([<>=].*)$/) ?? [];
  const numeric = columns.filter(isNumeric);
  const named = numeric.find((column) => [column.name, labelOf(column)].map(squeezed).includes(squeezed(name ?? "")));
  const implied = numeric.includes(sortedBy) ? sortedBy : (numeric.find(({ kind }) => kind === "real") ?? numeric[0]);
  const column = name ? named : implied;
  const { test } = condition && column ? readCondition(condition, column) : {};
  return test && { has: (index) => test(column.values[index]), meaning: `${labelOf(column)} ${condition}` };
}

// Returns a test of a row's index, and the conditions as they were understood.
export function readSearch(text, columns, sortedBy) {
  const words = plain(text)
    .replace(/\s*([<>]=?)\s*(?=[-\d.])/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const tests = words.map((word) => {
    const matchers = columns.map((column) => matcher(column, word));
    const isText = (index) => matchers.some((has) => has(index));
    const condition = conditionOf(word, columns, sortedBy);
    return { has: (index) => condition?.has(index) || isText(index), meaning: condition?.meaning };
  });
  return {
    has: (index) => tests.every((test) => test.has(index)),
    conditions: tests.map((test) => test.meaning).filter(Boolean),
  };
}
