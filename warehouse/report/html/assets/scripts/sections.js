// Brings the open parts of a section to life: its tables, its Manhattan plots and the charts of its results.

import { fieldMaps, residualChart } from "./chart-field.js";
import { rankingCharts } from "./chart-ranking.js";
import { regionChart } from "./chart-region.js";
import { groupBy, omission, part, rowsWhere, unpack } from "./data.js";
import { chooser, fill, make, pageLink } from "./dom.js";
import { watchScan } from "./manhattan.js";
import { results } from "./results.js";
import { tableView } from "./table-view.js";

const prepared = new WeakMap();

async function fillTable(holder) {
  const result = results.get(Number(holder.closest(".result")?.id.replace("run-", "")));
  const data = { ...(await unpack(holder.querySelector("script"))), runId: result?.run_id, trait: result?.label };
  const asFacts = data.total === 1 && data.columns.length > 3 && Boolean(result);
  const about = holder.querySelector(".about");
  holder.append(tableView(data, holder.dataset.name, { about, asFacts, constantLast: Boolean(result) }) ?? "");
}

// Shows the charts of one of several things at a time.
async function oneAtATime(label, names, chartsOf) {
  if (!names.length) return [];
  const holder = make("div", { className: "figures" });
  const show = async (name) => fill(holder, ...(await chartsOf(name)));
  await show(names[0]);
  return [
    names.length > 1 &&
      chooser(
        label,
        names.map((name) => [name, name]),
        names[0],
        show,
      ),
    holder,
  ];
}

async function fields(runId) {
  const trials = groupBy(rowsWhere(await part("spatial"), "run_id", runId), (plot) => plot.trial);
  const chartsOf = (trial) => [
    ...fieldMaps(trials.get(trial)),
    residualChart(trials.get(trial)),
    make("p", {}, "More on ", pageLink("trial", trial, results.get(runId).trait)),
  ];
  return [...(await oneAtATime("Trial", [...trials.keys()], chartsOf)), omission("spatial")];
}

async function regions(runId) {
  const found = rowsWhere(await part("regions"), "run_id", runId).sort((a, b) => b.neg_log10_p - a.neg_log10_p);
  const leads = found.map((region) => region.lead);
  return oneAtATime("Locus", leads, async (lead) => [await regionChart(found[leads.indexOf(lead)])]);
}

// By analysis. These take the place of the plots in DRAWN_IN_PAGE of figures.py.
const CHARTS = { blup: rankingCharts, blue: rankingCharts, spatial: fields, locus: regions };

async function fillCharts(holder) {
  const runId = Number(holder.dataset.run);
  fill(holder, ...((await CHARTS[results.get(runId).analysis]?.(runId)) ?? []));
}

export function fillOpen(within) {
  const fillers = { "details.table": fillTable, "figure.scan": watchScan, ".charts": fillCharts };
  const started = Object.entries(fillers).flatMap(([selector, prepare]) => {
    const open = [...within.querySelectorAll(selector)].filter((element) => !element.closest("details:not([open])"));
    for (const element of open) if (!prepared.has(element)) prepared.set(element, prepare(element));
    return open.map((element) => prepared.get(element));
  });
  return Promise.all(started);
}
