// The table of accessions by traits, with its filters, index, plot and shortlist.

import { cellAt, columnsOf, csvRows, headingNotes } from "./compare-columns.js";
import { controls, weightOf } from "./compare-controls.js";
import { comparisonData } from "./compare-data.js";
import { indexOf } from "./compare-index.js";
import { applyFilters } from "./compare-rules.js";
import { scatter } from "./compare-scatter.js";
import { shortlist } from "./compare-shortlist.js";
import { readView, writeView } from "./compare-view.js";
import { omission } from "./data.js";
import { button, card, code, fill, make, none, quiet } from "./dom.js";
import { saveCsv } from "./download.js";
import { whole } from "./format.js";
import { pager } from "./pager.js";
import { byValues } from "./table-view.js";

const MAX_NAMED_CHECKS = 8;
let loading;

function explanation(data) {
  const named = data.checks
    .slice(0, MAX_NAMED_CHECKS)
    .map((i) => data.names[i])
    .join(", ");
  const more = data.checks.length > MAX_NAMED_CHECKS ? ` and ${whole(data.checks.length - MAX_NAMED_CHECKS)} more` : "";
  return quiet(
    "Each cell has the adjusted mean ± its standard error and, below, its rank",
    named ? ` and its share of the mean of the checks (${named}${more}).` : ".",
  );
}

function aboutIndex(data, index) {
  if (!index.isUsed) return ["Give a trait a weight to rank the accessions by an index."];
  const advance = code("warehouse run advance");
  const others = data.decidedBy && data.listed.some((i) => Number.isNaN(data.merits[i]));
  const rest = others && " Accessions that it did not rank have a plain weighted sum.";
  if (index.isMerit) return ["The index is the merit of ", advance, ".", rest];
  const decided = data.decidedBy && " The decisions are those of the starting weights.";
  if (index.isAsAdvance) return ["The index ranks as ", advance, " would with these weights.", decided];
  const joint = " with these traits would also let them inform each other, and may rank a little differently.";
  return ["The index adds up separate values of the traits. ", advance, joint, decided];
}

export async function comparePage(address) {
  loading ??= comparisonData();
  const [data, view] = [await loading, readView(address)];
  if (!data.traits.length) return [make("h2", {}, "Compare accessions"), none("No accessions are ranked yet.")];
  let [columns, rows, order] = [[], [], null];
  const [head, body, plot, chosen] = [make("tr"), make("tbody"), make("div"), make("div")];
  const indexNote = quiet();
  const pages = pager((shown) => fill(body, ...shown.map(rowOf)));
  const panel = controls(data, view, update);
  const scattered = scatter(data, view, update, toggle);
  const isTicked = (i) => view.ticked.has(data.names[i]);

  function toggle(some, isOn = !isTicked(some[0])) {
    for (const i of some) view.ticked[isOn ? "add" : "delete"](data.names[i]);
    for (const box of body.querySelectorAll("input")) box.checked = isTicked(box.value);
    showChoices();
    keepInAddress();
  }

  function rowOf(i) {
    const row = make("tr", {}, ...columns.map((column) => cellAt(column, i)));
    const box = make("input", { type: "checkbox", value: i, checked: isTicked(i), ariaLabel: `Tick ${data.names[i]}` });
    box.onchange = () => toggle([i]);
    row.firstChild.prepend(box);
    return row;
  }

  function headingOf(column, sortedBy, sign) {
    const sort = button(column.label, () => {
      Object.assign(view, { sort: column.key, isReversed: column === sortedBy && !view.isReversed });
      update();
      head.children[columns.findIndex(({ key }) => key === column.key)].firstChild.focus();
    });
    const ariaSort = column === sortedBy ? (sign > 0 ? "ascending" : "descending") : null;
    return make(
      "th",
      { scope: "col", className: column.isNumeric ? "n" : "", ariaSort },
      sort,
      ...headingNotes(column),
    );
  }

  function showChoices() {
    const ticked = [...view.ticked]
      .map((name) => data.places.get(name))
      .filter((i) => i !== undefined)
      .sort(order);
    fill(plot, scattered.draw(rows));
    fill(chosen, ...shortlist(data, columns, ticked, () => toggle(ticked, false)));
  }

  function keepInAddress() {
    const address = writeView(view);
    document.querySelector("nav a[href^='#compare']").setAttribute("href", address);
    if (location.hash.startsWith("#compare") && location.hash !== address)
      history.replaceState(history.state, "", address);
  }

  // Browsers limit how often an address may change, so a slider changes it only when it is let go.
  function update({ isSliding } = {}) {
    const index = indexOf(data, (trait) => weightOf(view, trait));
    const filtered = applyFilters(data, view, index);
    columns = columnsOf(data, view, index);
    const sortedBy = columns.find(({ key }) => key === view.sort) ?? columns.find((column) => column.isNumeric);
    const sign = view.isReversed ? -sortedBy.sign : sortedBy.sign;
    order = byValues(sortedBy.values, sign);
    rows = filtered.rows.toSorted(order);
    fill(indexNote, ...aboutIndex(data, index));
    panel.showProblems(filtered.problems);
    fill(head, ...columns.map((column) => headingOf(column, sortedBy, sign)));
    pages.show(rows, rows.length < data.listed.length ? `, filtered from ${whole(data.listed.length)}` : "");
    showChoices();
    if (!isSliding) keepInAddress();
  }

  const search = make("input", {
    type: "search",
    placeholder: "Name",
    ariaLabel: "Search the accessions",
    value: view.search,
  });
  search.oninput = () => {
    view.search = search.value;
    update();
  };
  const tools = make(
    "div",
    { className: "tools" },
    search,
    button("Tick all that pass", () => toggle(rows, true)),
    button("Download CSV", () => saveCsv("accessions by traits", csvRows(columns, rows))),
    make("a", { href: "#compare" }, "Reset"),
  );
  const table = make("div", { className: "scroll" }, make("table", {}, make("thead", {}, head), body));
  update();
  return [
    make("h2", {}, "Compare accessions"),
    panel.element,
    make(
      "div",
      { className: "card", id: "matrix" },
      make("div", { className: "view" }, tools, table, pages.element),
      explanation(data),
      indexNote,
      ...["values", "alleles", "passports"].map(omission),
    ),
    Object.assign(card("Shortlist, side by side", chosen), { id: "shortlist" }),
    data.traits.length > 1 && card("One trait against another", scattered.choosers, plot),
  ];
}
