// Looks up accessions, traits, trials and loci by part of a name, whatever its case and punctuation.

import { parts, rowsOf, valuesOf } from "./data.js";
import { chips, make, none, pageLink } from "./dom.js";

const MAX_SUGGESTIONS = 12;
const folded = (text) => text.toLowerCase().replace(/[\s_.-]/g, "");
let entries;

async function listEntries() {
  const [names, traits, trials, leads] = await parts("names", "traits", "trial-list", "leads");
  const entry = (page, name, synonyms) => ({
    page,
    name,
    synonyms,
    keys: [name, ...(synonyms?.split("; ") ?? [])].map(folded),
  });
  return [
    ...valuesOf(traits, "trait").map((name) => entry("trait", name)),
    ...rowsOf(names).map((row) => entry("accession", row.accession, row.synonyms)),
    ...valuesOf(trials, "trial").map((name) => entry("trial", name)),
    ...[...new Set(valuesOf(leads, "variant"))].map((name) => entry("locus", name)),
  ];
}

// Exact names come first, then whole names and synonyms, then those that contain the text.
export async function lookUp(typed) {
  entries ??= listEntries();
  const key = folded(typed);
  const closeness = (entry) => (entry.name === typed ? 0 : entry.keys.includes(key) ? 1 : 2);
  const found = (await entries).filter((entry) => entry.keys.some((alias) => alias.includes(key)));
  return found.map((entry) => ({ ...entry, closeness: closeness(entry) })).sort((a, b) => a.closeness - b.closeness);
}

// Returns the content of the page that an address names or, if it names none or several, a message.
export async function pageNamed(page, typed, contentOf) {
  const found = (await lookUp(typed)).filter((entry) => entry.page === page);
  const whole = found.filter((entry) => entry.closeness < 2);
  if (whole.length === 1 || whole[0]?.closeness === 0) return contentOf(whole[0].name);
  const shorter = found.length ? found : await lookUp(typed.replace(/[^\p{L}\p{N}]+$/u, ""));
  const similar = shorter.filter((entry) => entry.page === page).slice(0, MAX_SUGGESTIONS);
  return [
    make("h2", {}, typed),
    none(`The report has no ${page} of this name.`, similar.length > 0 && " These are similar:"),
    chips(similar.map((entry) => pageLink(page, entry.name))),
  ];
}
