// The page of a trait: its ranking, trials, loci and suspect values, and links to all its results.

import { rankingCharts } from "./chart-ranking.js";
import { omission, parts, rowsOf, rowsWhere, tableOf } from "./data.js";
import { card, chips, code, facts, make, none } from "./dom.js";
import { marksOf, notesOf, resultLink, results } from "./results.js";
import { tableView } from "./table-view.js";
import { checkNames, rankedTraits, rankedValues, valuesOfRun } from "./values.js";

export const RATING_COLUMNS = ["h2_cullis", "p_value", "cv", "mean", "lsd", "n_plots", "why", "note"];
export const SUSPECT_COLUMNS = ["accession", "plot", "value", "expected", "reason", "in_analyses"];

// The ratings of trials, each with the trait that it is of.
export const ratingsOf = (rows) => rows.map((row) => ({ ...row, trait: results.get(row.run_id).trait }));

async function rankingCard(trait) {
  const ranked = (await rankedTraits()).find((one) => one.trait === trait);
  if (!ranked) return card("Ranking", none("No result ranks the accessions by this trait."));
  const [rows, checks] = [await valuesOfRun(ranked.run_id), await checkNames()];
  const names = [
    "accession",
    "rank",
    "adjusted_mean",
    "se",
    "value",
    "measure",
    "reliability",
    "trial_group",
    "is_check",
  ];
  const table = tableOf(
    rows.map((row) => ({ ...row, run_id: null, is_check: checks.size ? checks.has(row.accession) : null })),
    names,
    await rankedValues(),
  );
  return card(
    make("span", {}, "Ranking", ...marksOf(ranked.run_id)),
    ...notesOf(ranked.run_id),
    ...(await rankingCharts(ranked.run_id)),
    tableView({ ...table, runId: ranked.run_id }, `${trait} ranking`) ?? omission("values"),
  );
}

export async function traitPage(trait) {
  const [traits, ratings, leads, suspects] = await parts("traits", "ratings", "leads", "suspects");
  const [about] = rowsWhere(traits, "trait", trait);
  const isOfTrait = (result) => result.trait === trait || result.trait.startsWith(`${trait}@`);
  const own = [...results.values()].filter(isOfTrait);
  const links = own.map((result) => resultLink(result, `${result.analysis}${result.label.slice(trait.length)}`));
  const rated = ratingsOf(rowsOf(ratings)).filter((row) => row.trait === trait);
  const loci = rowsOf(leads).filter((lead) => isOfTrait(lead) && lead.threshold !== "suggestive");
  const lociColumns = [
    "variant",
    "result",
    "chrom",
    "pos",
    "neg_log10_p",
    "threshold",
    "raising_allele",
    "effect_allele",
    "effect",
    "genes",
  ];
  const view = (rows, names, like, title) => tableView({ ...tableOf(rows, names, like), trait }, `${trait} ${title}`);
  const lacking = (analysis, text) =>
    own.some((result) => result.analysis === analysis)
      ? none(text)
      : none(code(`warehouse run ${analysis}`), " has not been run for this trait.");
  return [
    make("h2", {}, trait),
    facts([
      ["Type", about.type],
      ["Unit", about.unit],
      ["Better", about.better ?? "not declared"],
    ]),
    chips(
      links.length ? [make("span", { className: "quiet" }, "Results, with their plots and methods:"), ...links] : [],
    ),
    await rankingCard(trait),
    card(
      "Trials",
      view(rated, ["trial", ...RATING_COLUMNS], ratings, "trials") ?? lacking("anova", "None is rated."),
      omission("ratings"),
    ),
    card("Significant loci", view(loci, lociColumns, leads, "loci") ?? lacking("gwas", "The scan found none.")),
    card(
      "Suspect values",
      view(rowsWhere(suspects, "trait", trait), ["trial", ...SUSPECT_COLUMNS], suspects, "suspect values") ??
        lacking("describe", "None was found."),
      omission("suspects"),
    ),
  ];
}
