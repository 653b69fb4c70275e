// Finds an accession by any of its names, and shows all that the report has about it.

const MAX_MATCHES = 12;
const finder = document.getElementById("find");
const matches = document.getElementById("matches");
const folded = (text) => text.toLowerCase().replace(/[\s_.-]/g, "");

async function suggest() {
  const data = await part("names");
  const [names, synonyms] = [valuesOf(data, "accession"), valuesOf(data, "synonyms")];
  data.keys ??= names.map((name, i) => [name, ...(synonyms[i]?.split("; ") ?? [])].map(folded));
  const [typed, key] = [finder.value.trim(), folded(finder.value)];
  const closeness = (i) => (names[i] === typed ? 0 : data.keys[i].includes(key) ? 1 : 2);
  const found = [...names.keys()].filter((i) => data.keys[i].some((alias) => alias.includes(key)));
  found.sort((i, j) => closeness(i) - closeness(j));
  const links = found.slice(0, MAX_MATCHES).map((i) => {
    const link = accessionLink(names[i]);
    if (synonyms[i]) link.append(make("span", { className: "quiet" }, ` also ${synonyms[i]}`));
    return link;
  });
  const rest = found.length ? `and ${whole(found.length - links.length)} more` : "No accession has such a name.";
  matches.replaceChildren(...links, found.length && found.length === links.length ? "" : make("p", {}, rest));
  matches.hidden = !typed;
}

function rankedValues(data, name) {
  const [keys, values, groups] = ["key", "value", "trial_group"].map((column) => valuesOf(data, column));
  const rows = new Map(rowsWhere(data, "accession", name).map((row) => [row.key, { ...row, rank: 1, of: 0, ties: 0 }]));
  keys.forEach((key, i) => {
    const row = rows.get(key);
    if (!row || groups[i] !== row.trial_group) return; // groups of trials that share nothing are ranked apart
    row.of += 1;
    row.ties += values[i] === row.value;
    row.rank += row.better === "lower" ? values[i] < row.value : values[i] > row.value;
  });
  const end = (row) => (row.better ? `best (${row.better} is better)` : "highest");
  const place = (row) => (row.ties < row.of ? { counted_from: end(row) } : { rank: null, counted_from: "all are equal" });
  const all = [...rows.values()].map((row) => ({ ...row, trait: row.result, ...place(row) }));
  return tableOf(all, ["trait", "measure", "value", "adjusted_mean", "reliability", "rank", "of", "trial_group", "counted_from"]);
}

function trialsOf(trials, means, name) {
  const rows = new Map(rowsWhere(trials, "accession", name).map((row) => [row.trial, row]));
  const traits = new Map();
  for (const { trial, trait, mean_value } of rowsWhere(means, "accession", name)) {
    if (!rows.has(trial)) rows.set(trial, { trial });
    rows.get(trial)[`mean ${trait}`] = mean_value;
    traits.set(trait, { name: `mean ${trait}`, label: trait });
  }
  const columns = [...traits.values()];
  const names = ["trial", "year", "location", "n_plots", ...columns.map((column) => column.name)];
  return tableOf([...rows.values()], names, { columns: [...trials.columns, ...columns] });
}

function familyOf(passports, name) {
  const [mothers, fathers] = ["female", "male"].map(
    (role) => new Map(rowsWhere(passports, "attribute", role).map((row) => [row.accession, row.value])),
  );
  const [mother, father] = [mothers.get(name), fathers.get(name)];
  const rows = [
    { relative: mother, relation: "female parent" },
    { relative: father, relation: "male parent" },
  ].filter((row) => row.relative);
  for (const relative of new Set([...mothers.keys(), ...fathers.keys()])) {
    const parents = [mothers.get(relative), fathers.get(relative)];
    const isSib = mother && father && relative !== name && [mother, father].sort().join("\n") === parents.sort().join("\n");
    if (parents.includes(name) || isSib) rows.push({ relative, relation: isSib ? "full sib" : "offspring" });
  }
  return tableOf(rows, ["relative", "relation"]);
}

function allelesOf(alleles, leads, name) {
  const calls = new Map(rowsWhere(alleles, "accession", name).map((row) => [Number(row.snp), row.genotype]));
  const rows = Array.from({ length: leads.length }, (_, index) => rowAt(leads, index))
    .filter((lead) => lead.threshold !== "suggestive" && calls.has(lead.variant_id))
    .map((lead) => ({ ...lead, trait: lead.result, genotype: calls.get(lead.variant_id) }));
  const names = ["trait", "variant", "genotype", "favourable_allele", "effect_allele", "effect", "neg_log10_p", "genes"];
  return tableOf(rows, names, leads);
}

async function showAccession(name) {
  const keys = ["names", "passports", "trials", "trial-means", "values", "relatives", "alleles", "leads"];
  const [names, passports, trials, means, values, relatives, alleles, leads] = await Promise.all(keys.map(part));
  const section = document.getElementById("accession");
  const [record] = rowsWhere(names, "accession", name);
  const none = (text) => make("p", { className: "none" }, text);
  if (!record) return section.replaceChildren(make("h2", {}, name), none("The warehouse has no accession of this name."));

  const cut = (key) => {
    const note = document.getElementById(`cut-${key}`);
    return note && make("p", { className: "cut" }, note.textContent);
  };
  const view = (data, title) => data.length > 0 && tableView(data, `${name} ${title}`);
  const block = (title, ...content) => make("div", { className: "card" }, make("h4", {}, title), ...content);
  const passport = rowsWhere(passports, "accession", name).map((row) => [row.attribute, row.value]);
  const counts = [["Plots", whole(record.n_plots)], ["Genotyped", record.n_samples ? "yes" : "no"]];
  const closest = tableOf(rowsWhere(relatives, "accession", name), ["relative", "kinship", "distance", "metric"], relatives);
  section.replaceChildren(
    make("h2", {}, name),
    block("Passport", facts([...(record.synonyms ? [["Other names", record.synonyms]] : []), ...passport, ...counts]), cut("passports")),
    block("Genetic values", view(rankedValues(values, name), "values") || none("The report has no genetic value for this accession."), cut("values")),
    block(
      "Trials, with raw means",
      view(trialsOf(trials, means, name), "trials") || none("The report has no trial with this accession."),
      cut("trials"),
      cut("trial-means"),
    ),
    block(
      "Relatives",
      view(closest, "relatives") || none("To find relatives by markers, load its genotypes and run warehouse run kinship."),
      view(familyOf(passports, name), "family"),
      cut("relatives"),
    ),
    block(
      "Alleles at the loci found",
      view(allelesOf(alleles, leads, name), "alleles") || none("The report has no call for this accession at a lead SNP."),
      cut("alleles"),
    ),
  );
}

if (finder) {
  finder.oninput = finder.onfocus = suggest;
  finder.onkeydown = async (event) => {
    if (event.key === "Escape") matches.hidden = true;
    if (event.key !== "Enter") return;
    await suggest();
    if (!matches.hidden) matches.querySelector("a")?.click();
  };
  document.addEventListener("click", (event) => event.target !== finder && (matches.hidden = true));
}
