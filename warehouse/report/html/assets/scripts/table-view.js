// Shows a table with sorting, search, pages and a CSV download.

import { valuesOf } from "./data.js";
import { button, facts, fill, make, pageLink } from "./dom.js";
import { saveCsv } from "./download.js";
import { collator, isNumeric, labelOf, textOf } from "./format.js";
import { pager } from "./pager.js";
import { marksOf, results } from "./results.js";
import { readSearch } from "./search.js";

const ACCESSION_COLUMN = /^(accession(_\d)?|parent_\d|relative|representative|nearest_(other|entry)|likeliest)$/;
const SEARCH_HELP = "Words and numbers as shown, or conditions such as >1 and reliability>=0.8";

// The link of a cell. A SNP has a page only in a table of leads, whose rows have a threshold or a change.
function linkOf(data, column, index) {
  const value = column.values[index];
  const at = (name) => valuesOf(data, name)[index];
  if (column.kind !== "text" || value === null) return null;
  if (column.link) return column.link(index);
  if (ACCESSION_COLUMN.test(column.name)) return pageLink("accession", value);
  if (column.name === "trait") return pageLink("trait", value);
  if (column.name === "trial") return pageLink("trial", value, at("trait") ?? at("result") ?? data.trait);
  const isLead = column.name === "variant" && (at("threshold") || at("change") === "new");
  return isLead ? pageLink("locus", value, at("result") ?? data.trait) : null;
}

function cellOf(tag, data, column, index) {
  const text = textOf(column, column.values[index]);
  const content =
    linkOf(data, column, index) ??
    (text.length > 40 ? make("div", { className: "long" }, text) : make("span", {}, text));
  return make(tag, { className: isNumeric(column) ? "n" : "" }, content);
}

function download(name, data, order) {
  const columns = data.columns.filter((column) => column.name !== "run_id");
  const runs = valuesOf(data, "run_id");
  const sources = Array.from({ length: data.length }, (_, i) => results.get(runs[i] ?? data.runId));
  const notes = [
    { name: "warnings", values: sources.map((result) => result?.warnings.join(" ")) },
    { name: "result_scope", values: sources.map((result) => result?.scope) },
  ];
  columns.push(...notes.filter(({ values }) => values.some(Boolean)));
  const rows = order.map((index) => columns.map((column) => column.values[index]));
  const extent = order.length < data.total ? `-${order.length}-of-${data.total}-rows` : "";
  saveCsv(name + extent, [columns.map((column) => column.name), ...rows]);
}

function glossary(columns, about) {
  const known = columns.filter((column) => column.meaning);
  const entries = known.flatMap((column) => [
    make("dt", {}, labelOf(column)),
    make("dd", {}, column.meaning.replaceAll("`", "")),
  ]);
  if (about) about.hidden = false;
  return known.length ? make("div", { className: "glossary", hidden: true }, about, make("dl", {}, ...entries)) : null;
}

// Orders the indices of `values`, with missing ones last.
export function byValues(values, sign) {
  const isMissing = (value) => value === null || value === undefined || Number.isNaN(value);
  return (i, j) => {
    const [a, b] = [values[i], values[j]];
    if (isMissing(a) || isMissing(b)) return isMissing(a) - isMissing(b);
    return sign * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  };
}

export function tableView(data, name, { about = null, asFacts = false, constantLast = false } = {}) {
  if (!data.length) return null;
  const isConstant = ({ kind, values }) =>
    kind === "text" && data.length > 1 && values.every((value) => value === values[0]);
  const columns = data.columns.filter((column) => column.name !== "stale" && column.name !== "run_id");
  if (constantLast) columns.sort((a, b) => isConstant(a) - isConstant(b));
  const [stale, runs] = [valuesOf(data, "stale"), valuesOf(data, "run_id")];
  const sorted = Array.from({ length: data.length }, (_, index) => index);
  let [order, sortedBy] = [sorted, null];

  const meanings = glossary(columns, about);
  const search = make("input", {
    type: "search",
    placeholder: "Search, or >1",
    title: SEARCH_HELP,
    ariaLabel: `Search ${name}`,
  });
  const tools = make(
    "div",
    { className: "tools" },
    data.length > 5 && search,
    meanings && button("Explain columns", () => meanings.toggleAttribute("hidden")),
    button("Download CSV", () => download(name, data, order)),
  );
  if (asFacts) {
    const pairs = columns.map((column) => [labelOf(column), cellOf("span", data, column, 0)]);
    return make("div", { className: "view" }, facts(pairs), tools, meanings);
  }

  const headings = columns.map((column) => {
    const heading = make("th", { scope: "col", className: isNumeric(column) ? "n" : "", title: column.meaning ?? "" });
    heading.append(button(labelOf(column), () => sort(column, heading)));
    return heading;
  });
  const body = make("tbody");
  const pages = pager((shown) => fill(body, ...shown.map(rowOf)));

  function rowOf(index) {
    const row = make("tr", {}, ...columns.map((column) => cellOf("td", data, column, index)));
    row.firstChild.append(...marksOf(runs[index], stale[index]));
    return row;
  }

  function sort(column, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    sorted.sort(byValues(column.values, sign));
    sortedBy = column;
    filter();
  }

  function filter() {
    const { has, conditions } = readSearch(search.value, columns, sortedBy);
    order = sorted.filter(has);
    pages.show(order, conditions.length ? `, where ${conditions.join(" and ")}` : "");
  }

  search.oninput = filter;
  filter();
  const table = make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body);
  return make(
    "div",
    { className: "view" },
    tools,
    meanings,
    make("div", { className: "scroll" }, table),
    pages.element,
  );
}
