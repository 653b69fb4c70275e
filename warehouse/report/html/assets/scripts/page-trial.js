// The page of a trial: its heritabilities and, for one trait at a time, its field, residuals and plots.

import { fieldMaps, residualChart } from "./chart-field.js";
import { groupBy, omission, parts, rowsWhere, tableOf } from "./data.js";
import { addressOf, card, chooser, code, facts, fill, make, none, pageLink, quiet } from "./dom.js";
import { whole } from "./format.js";
import { RATING_COLUMNS, ratingsOf, SUSPECT_COLUMNS } from "./page-trait.js";
import { withResiduals } from "./residuals.js";
import { marksOf, results } from "./results.js";
import { tableView } from "./table-view.js";
import { rankedTraits } from "./values.js";

function fieldOf(trial, trait, measured, fitted, suspects) {
  const runId = fitted.find((plot) => results.get(plot.run_id).trait === trait)?.run_id;
  const plots = runId ? fitted.filter((plot) => plot.run_id === runId) : withResiduals(measured);
  const outliers = groupBy(
    suspects.filter((row) => row.trait === trait && row.in_analyses),
    (row) => row.accession,
  );
  const isFlagged = (plot) =>
    outliers.get(plot.accession)?.some((row) => Number(row.value.toPrecision(4)) === plot.value) ?? false;
  const rows = plots.map((plot) => ({ ...plot, run_id: null, isFlagged: isFlagged(plot) }));
  const [maps, residuals] = [fieldMaps(rows), residualChart(rows)];
  const table = tableOf(rows, ["accession", "rep", "block", "row", "col", "value", "trend", "corrected", "residual"]);
  const unfitted = [
    "Residuals are from a least-squares fit of accessions, replicates and blocks, so they include other trends in the field. ",
    code("warehouse run spatial"),
    " fits those.",
  ];
  return [
    !maps.length && none("The field cannot be drawn, as the plots have no rows and columns of their own."),
    make("div", { className: "figures" }, ...maps, residuals),
    residuals
      ? quiet(...(runId ? ["The residuals are those of the spatial model.", ...marksOf(runId)] : unfitted))
      : quiet("No accession is replicated, so there are no residuals."),
    tableView({ ...table, runId }, `${trial} ${trait} plots`),
  ];
}

export async function trialPage(trial, wanted) {
  const tables = await parts("trial-list", "ratings", "plots", "spatial", "suspects");
  const [[about], ratings, plots, fitted, suspects] = tables.map((data) => rowsWhere(data, "trial", trial));
  const rated = ratingsOf(ratings);
  const byTrait = groupBy(plots, (plot) => plot.trait);
  const failed = rated.filter((row) => row.why);
  const asked = [...results.values()].find((result) => result.label === wanted)?.trait ?? wanted;
  const important = (await rankedTraits()).map((ranked) => ranked.trait);
  const first = [asked, failed[0]?.trait, ...important, ...byTrait.keys()].find((trait) => byTrait.has(trait));
  const field = make("div");
  const show = (trait) => fill(field, ...fieldOf(trial, trait, byTrait.get(trait), fitted, suspects));
  const choice = chooser(
    "Trait",
    [...byTrait.keys()].map((trait) => [trait, trait]),
    first,
    (trait) => {
      history.replaceState(history.state, "", addressOf("trial", trial, trait));
      show(trait);
    },
  );
  if (first) show(first);
  const view = (rows, names, like, title) => tableView(tableOf(rows, ["trait", ...names], like), `${trial} ${title}`);
  return [
    make("h2", {}, trial),
    facts([
      ...["Year", "Season", "Location", "Design"].map((label) => [label, about[label.toLowerCase()]]),
      ["Plots", whole(about.n_plots)],
      ["Accessions", whole(about.n_accessions)],
    ]),
    ...failed.map((row) =>
      make(
        "p",
        { className: "notice warning" },
        "This trial failed for ",
        pageLink("trait", row.trait),
        `: ${row.why}.`,
        ...marksOf(row.run_id),
      ),
    ),
    card(
      "Heritability and precision",
      view(rated, RATING_COLUMNS, tables[1], "ratings") ??
        omission("ratings") ??
        none(code("warehouse run anova"), " has not rated this trial."),
    ),
    card(
      "Field and residuals",
      ...(first ? [choice, field, omission("plots")] : [omission("plots") ?? none("No plot has a numeric value.")]),
    ),
    card(
      "Suspect values",
      view(suspects, SUSPECT_COLUMNS, tables[4], "suspect values") ?? none("None is known."),
      omission("suspects"),
    ),
  ];
}
