// The page of an accession: all that the report has about it.

import { omission, parts, rowsOf, rowsWhere, tableOf } from "./data.js";
import { badge, card, code, facts, make, none, pageLink } from "./dom.js";
import { whole } from "./format.js";
import { marksOf, resultLink, results } from "./results.js";
import { tableView } from "./table-view.js";
import { rankedValues } from "./values.js";

function valuesOfAccession(data, name) {
  const rows = rowsWhere(data, "accession", name).map((row) => {
    const { label, trait, better, stale } = results.get(row.run_id);
    const end = better ? `best (${better} is better)` : "highest";
    return { ...row, trait: label, page: trait, stale, counted_from: row.rank === null ? "all are equal" : end };
  });
  const link = (index) => Object.assign(pageLink("trait", rows[index].page), { textContent: rows[index].trait });
  const names = [
    "trait",
    "measure",
    "value",
    "adjusted_mean",
    "se",
    "reliability",
    "rank",
    "of",
    "trial_group",
    "counted_from",
  ];
  return tableOf(rows, names, { columns: [...data.columns, { name: "trait", link }] });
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
  const roles = ["female", "male"];
  const records = roles.map(
    (role) => new Map(rowsWhere(passports, "attribute", role).map((row) => [row.accession, row.value])),
  );
  const parentsOf = (child) => records.map((record) => record.get(child));
  const crossOf = (child) => (parentsOf(child).every(Boolean) ? parentsOf(child).sort().join("\n") : null);
  const ancestors = (child, suffix) =>
    parentsOf(child).map((relative, i) => ({ relative, relation: `${roles[i]} parent${suffix}` }));
  const parents = ancestors(name, "").filter((row) => row.relative);
  const rows = [...parents, ...parents.flatMap((parent) => ancestors(parent.relative, ` of ${parent.relative}`))];
  for (const relative of new Set(records.flatMap((record) => [...record.keys()]))) {
    if (parentsOf(relative).includes(name)) rows.push({ relative, relation: "offspring" });
    else if (relative !== name && crossOf(name) && crossOf(relative) === crossOf(name))
      rows.push({ relative, relation: "full sib" });
  }
  return tableOf(
    rows.filter((row) => row.relative),
    ["relative", "relation"],
  );
}

function allelesOf(alleles, leads, name) {
  const calls = new Map(rowsWhere(alleles, "accession", name).map((row) => [Number(row.snp), row.genotype]));
  const rows = rowsOf(leads)
    .filter((lead) => lead.threshold !== "suggestive" && calls.has(lead.variant_id))
    .map((lead) => ({ ...lead, genotype: calls.get(lead.variant_id) }));
  const link = (index) => pageLink("locus", rows[index].variant, rows[index].result);
  const names = [
    "result",
    "variant",
    "genotype",
    "raising_allele",
    "favourable_allele",
    "effect_allele",
    "effect",
    "neg_log10_p",
    "genes",
  ];
  return tableOf(rows, names, { columns: [{ name: "variant", link }, ...leads.columns] });
}

export async function accessionPage(name) {
  const keys = ["names", "passports", "trials", "trial-means", "relatives", "alleles", "leads", "decisions"];
  const [names, passports, trials, means, relatives, alleles, leads, decisions] = await parts(...keys);
  const [[record], [decided]] = [rowsWhere(names, "accession", name), rowsWhere(decisions, "accession", name)];
  const view = (data, title) => tableView(data, `${name} ${title}`);
  const passport = rowsWhere(passports, "accession", name).map((row) => [row.attribute, row.value]);
  const counts = [
    ["Plots", whole(record.n_plots)],
    ["Genotyped", record.n_samples ? "yes" : "no"],
    ["Decision", decided && make("span", {}, resultLink(decided, decided.decision), ...marksOf(decided.run_id))],
    ["Reason", decided?.reason],
    ["Caution", decided?.caution],
  ];
  const closest = tableOf(
    rowsWhere(relatives, "accession", name),
    ["relative", "kinship", "distance", "metric"],
    relatives,
  );
  const advice = record.n_samples
    ? ["To find relatives by markers, run ", code("warehouse run kinship"), "."]
    : ["It is not genotyped."];
  return [
    make("h2", {}, name, record.is_check && " ", record.is_check && badge("check")),
    card("Passport", facts([["Other names", record.synonyms], ...passport, ...counts]), omission("passports")),
    card(
      "Genetic values",
      view(valuesOfAccession(await rankedValues(), name), "values") ??
        none("The report has no genetic value for this accession."),
      omission("values"),
    ),
    card(
      "Trials, with raw means",
      view(trialsOf(trials, means, name), "trials") ?? none("The report has no trial with this accession."),
      omission("trials"),
      omission("trial-means"),
    ),
    card(
      "Relatives and pedigree",
      view(closest, "relatives") ?? none(...advice),
      view(familyOf(passports, name), "family") ?? none("No parent and no offspring is recorded."),
      omission("relatives"),
    ),
    card(
      "Alleles at the loci found",
      view(allelesOf(alleles, leads, name), "alleles") ??
        none("The report has no call for this accession at a lead SNP."),
      omission("alleles"),
    ),
  ];
}
