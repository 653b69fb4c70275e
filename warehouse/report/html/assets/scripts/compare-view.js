// The user's choices in the table of accessions by traits. They are kept in the address, so that it can be shared.

import { addressOf } from "./dom.js";

const TEXTS = ["search", "indexLimit", "sort", "x", "y"];
const MAPS = { limits: "string", weights: "number", attributes: "string" };

// Whatever is malformed in the address is ignored.
export function readView(text) {
  let given = {};
  try {
    given = JSON.parse(text) ?? {};
  } catch {
    // An empty or shortened address gives the default view.
  }
  const listOf = (key) => (Array.isArray(given[key]) ? given[key] : []);
  const view = { ticked: new Set(listOf("ticked")), isReversed: given.isReversed === true };
  for (const key of TEXTS) view[key] = typeof given[key] === "string" ? given[key] : "";
  for (const [key, type] of Object.entries(MAPS))
    view[key] = new Map(listOf(key).filter((pair) => Array.isArray(pair) && typeof pair[1] === type));
  return view;
}

export function writeView(view) {
  const entries = Object.entries(view).map(([key, value]) => [key, typeof value === "object" ? [...value] : value]);
  const chosen = entries.filter(([, value]) => value === true || value.length);
  return chosen.length ? addressOf("compare", JSON.stringify(Object.fromEntries(chosen))) : "#compare";
}
