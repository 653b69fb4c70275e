// Unpacks the tables that tables.py packs, and reads their rows.

import { make } from "./dom.js";

const unpacked = new WeakMap();

export const part = (name) => unpack(document.getElementById(`part-${name}`));
export const parts = (...names) => Promise.all(names.map(part));

export function unpack(script) {
  if (!unpacked.has(script)) unpacked.set(script, inflate(script.textContent));
  return unpacked.get(script);
}

async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const column of data.columns) {
    if (column.kind === "text") column.values = textsOf(column);
    if (column.kind === "real") column.values = column.values.map((value) => (value === null ? null : Number(value)));
    column.steps = null;
  }
  return data;
}

function textsOf({ levels, steps }) {
  let level = 0;
  return steps.map((step) => {
    level += step;
    return levels[level] ?? null;
  });
}

// Says what a part leaves out to keep the file small, if anything.
export function omission(name) {
  const note = document.getElementById(`cut-${name}`);
  return note && make("p", { className: "cut" }, note.textContent);
}

export const valuesOf = (data, name) => data.columns.find((column) => column.name === name)?.values ?? [];
export const rowAt = (data, index) => Object.fromEntries(data.columns.map(({ name, values }) => [name, values[index]]));
export const rowsOf = (data) => Array.from({ length: data.length }, (_, index) => rowAt(data, index));

export function rowsWhere(data, name, value) {
  const rows = [];
  valuesOf(data, name).forEach((cell, index) => {
    if (cell === value) rows.push(rowAt(data, index));
  });
  return rows;
}

// The reverse of rowsOf, without the columns that are empty. Column kinds and meanings are copied from `like`.
export function tableOf(rows, names, like = { columns: [] }) {
  const columns = [...names, "stale", "run_id"].map((name) => {
    const values = rows.map((row) => row[name] ?? null);
    const kind = { number: "real", boolean: "flag" }[typeof values.find((value) => value !== null)] ?? "text";
    return { kind, ...like.columns.find((column) => column.name === name), name, values };
  });
  const isFilled = ({ name, values }) => values.some((value) => (name === "stale" ? value : value !== null));
  return { length: rows.length, total: rows.length, columns: columns.filter(isFilled) };
}

export function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

export const meanOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
