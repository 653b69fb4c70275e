// Unpacks the tables that tables.py packs, and shows them with sorting, search, pages and a CSV download.
// Names only ever enter the page as text nodes.

const PAGE_SIZES = [10, 50, 500];
const LABELS = {
  neg_log10_p: "−log₁₀\u00a0p", p_value: "p", lambda_gc: "λ", chrom: "Chr.", pos: "Position", variant: "SNP",
  mean_value: "Mean", n_accessions: "Accessions", n_plots: "Plots", n_trials: "Trials", n_snps: "SNPs",
  n_variants: "Variants", n_samples: "Samples", h2_cullis: "H² (Cullis)", h2_holland: "H² (Holland)",
  h2_standard: "H² (standard)", h2_piepho: "H² (Piepho)", marker_h2: "Marker h²", r2: "r²", df: "df",
};
const CAPITALS = /\b(blup|blue|gebv|pev|se|sd|cv|lsd|sed|fdr|maf|snp|reml|loco|pic|hwe|lrt|dp|gq|ds|i?pc\d)\b/g;
const ACCESSION_COLUMN = /^(accession(_\d)?|parent_\d|relative|representative|nearest_(other|entry)|likeliest)$/;
const NULL_IS_ALL = /null for (all(?! others)|the whole|the \w+ across all)/;
const collator = new Intl.Collator("en", { numeric: true });
const unpacked = new WeakMap();

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const staleBadge = () => make("span", { className: "badge stale" }, "stale");
const accessionLink = (name) => make("a", { href: `#accession=${encodeURIComponent(name)}` }, name);
const whole = (number) => number.toLocaleString("en");
const part = (name) => unpack(document.getElementById(`part-${name}`));

function unpack(script) {
  if (!unpacked.has(script)) unpacked.set(script, inflate(script.textContent));
  return unpacked.get(script);
}

async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const column of data.columns) {
    let code = 0;
    if (column.kind === "text") column.values = column.steps.map((step) => column.levels[(code += step)] ?? null);
    if (column.kind === "real") column.values = column.values.map((value) => (value === null ? null : Number(value)));
    delete column.steps;
  }
  return data;
}

const valuesOf = (data, name) => data.columns.find((column) => column.name === name)?.values ?? [];
const rowAt = (data, index) => Object.fromEntries(data.columns.map((column) => [column.name, column.values[index]]));

function rowsWhere(data, name, value) {
  const rows = [];
  valuesOf(data, name).forEach((cell, index) => cell === value && rows.push(rowAt(data, index)));
  return rows;
}

// The reverse of rowAt, without the columns that are empty. Column kinds and meanings are copied from `like`.
function tableOf(rows, names, like = { columns: [] }) {
  const columns = [...names, "stale"].map((name) => {
    const values = rows.map((row) => row[name] ?? null);
    const kind = values.some((value) => typeof value === "number") ? "real" : "text";
    return { kind, ...like.columns.find((column) => column.name === name), name, values };
  });
  const isFilled = (column) => column.values.some((value) => value !== null && value !== false);
  return { length: rows.length, total: rows.length, columns: columns.filter(isFilled) };
}

function labelOf(column) {
  if (column.label) return column.label;
  if (Object.hasOwn(LABELS, column.name)) return LABELS[column.name];
  const words = column.name.replace("neg_log10_p", "−log₁₀ p").replaceAll("_", " ");
  return words.replace(CAPITALS, (word) => word.toUpperCase()).replace(/^(?![np]\b)./, (first) => first.toUpperCase());
}

function real(value) {
  const size = Math.abs(value);
  if (size === Infinity) return value > 0 ? "∞" : "−∞";
  if (size >= 1000) return whole(Math.round(value)).replace("-", "−");
  const text = size && size < 0.001 ? value.toExponential(1) : value.toPrecision(size < 1 ? 3 : 4);
  return (Number.isInteger(value) ? String(value) : text).replaceAll("-", "−");
}

function textOf(column, value) {
  if (value === null) return column.kind === "text" && NULL_IS_ALL.test(column.meaning) ? "all" : "–";
  if (column.name === "reliability") return value.toFixed(2);
  if (column.kind === "flag") return value ? "yes" : "no";
  if (column.kind === "whole") return /^(year|run|line)$/.test(column.name) ? String(value) : whole(value);
  return column.kind === "real" ? real(value) : value;
}

function cellOf(tag, column, index) {
  const value = column.values[index];
  const text = textOf(column, value);
  const isName = column.kind === "text" && value !== null && ACCESSION_COLUMN.test(column.name);
  const content = isName ? accessionLink(value) : text.length > 40 ? make("div", { className: "long" }, text) : text;
  return make(tag, { className: isNumeric(column) ? "n" : "" }, content);
}

const isNumeric = (column) => column.kind === "real" || column.kind === "whole";

// As in the warehouse's other files for spreadsheets, an apostrophe keeps text from being run as a formula.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

function download(name, data, order) {
  const lines = [data.columns.map((column) => csvCell(column.name))];
  for (const index of order) lines.push(data.columns.map((column) => csvCell(column.values[index])));
  const file = new Blob(["\ufeff", lines.map((cells) => cells.join(",")).join("\r\n"), "\r\n"], { type: "text/csv" });
  const extent = order.length < data.total ? `-${order.length}-of-${data.total}-rows` : "";
  const link = make("a", { href: URL.createObjectURL(file) });
  link.download = `${name.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase()}${extent}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function facts(pairs) {
  const items = pairs.map(([label, value]) => make("div", {}, make("dt", {}, label), make("dd", {}, value)));
  return make("dl", { className: "facts" }, ...items);
}

function glossary(columns, about) {
  const known = columns.filter((column) => column.meaning);
  const entries = known.flatMap((column) => [make("dt", {}, labelOf(column)), make("dd", {}, column.meaning.replaceAll("`", ""))]);
  if (about) about.hidden = false;
  return known.length ? make("div", { className: "glossary", hidden: true }, about, make("dl", {}, ...entries)) : null;
}

function compare(column, sign) {
  const { values } = column;
  return (i, j) => {
    const [a, b] = [values[i], values[j]];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (column.kind === "text" ? collator.compare(a, b) : (a > b) - (a < b));
  };
}

function tableView(data, name, { about = null, asFacts = false, constantLast = false } = {}) {
  const isConstant = ({ kind, values }) => kind === "text" && data.length > 1 && values.every((value) => value === values[0]);
  const columns = data.columns.filter((column) => column.name !== "stale");
  if (constantLast) columns.sort((a, b) => isConstant(a) - isConstant(b));
  const stale = valuesOf(data, "stale");
  const sorted = Array.from({ length: data.length }, (_, index) => index);
  let [order, start, size] = [sorted, 0, PAGE_SIZES[0]];

  const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);
  const meanings = glossary(columns, about);
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: `Search ${name}`, oninput: filter });
  const tools = make(
    "div",
    { className: "tools" },
    data.length > 5 && search,
    meanings && button("Explain columns", () => (meanings.hidden = !meanings.hidden)),
    button("Download CSV", () => download(name, data, order)),
  );
  if (asFacts) {
    const pairs = columns.map((column) => [labelOf(column), cellOf("span", column, 0)]);
    return make("div", { className: "view" }, facts(pairs), tools, meanings);
  }

  const headings = columns.map((column) => {
    const heading = make("th", { scope: "col", className: isNumeric(column) ? "n" : "", title: column.meaning ?? "" });
    heading.append(button(labelOf(column), () => sort(column, heading)));
    return heading;
  });
  const body = make("tbody");
  const place = make("span", { className: "place" });
  const turn = (step) => () => show(start + step * size);
  const [previous, next] = [button("‹", turn(-1), { ariaLabel: "Previous" }), button("›", turn(1), { ariaLabel: "Next" })];
  const sizes = make("select", { ariaLabel: "Rows on a page" }, ...PAGE_SIZES.map((n) => new Option(`${n} rows`, n)));
  sizes.onchange = () => {
    size = Number(sizes.value);
    show(0);
  };

  function sort(column, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    sorted.sort(compare(column, sign));
    filter();
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const searched = columns.filter((column) => column.kind === "text" || column.kind === "whole");
    const has = (index, word) => searched.some((column) => String(column.values[index] ?? "").toLowerCase().includes(word));
    order = sorted.filter((index) => words.every((word) => has(index, word)));
    show(0);
  }

  function show(first) {
    start = first;
    const shown = order.slice(start, start + size);
    body.replaceChildren(
      ...shown.map((index) => {
        const row = make("tr", {}, ...columns.map((column) => cellOf("td", column, index)));
        if (stale[index]) row.firstChild.append(" ", staleBadge());
        return row;
      }),
    );
    const range = `Rows ${whole(start + 1)}–${whole(start + shown.length)} of ${whole(order.length)}`;
    place.textContent = shown.length ? range : "No row matches";
    previous.disabled = start === 0;
    next.disabled = start + size >= order.length;
  }

  show(0);
  const table = make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body);
  const pager = data.length > size && make("div", { className: "pager" }, place, sizes, previous, next);
  return make("div", { className: "view" }, tools, meanings, make("div", { className: "scroll" }, table), pager);
}

async function fillTable(holder) {
  if (holder.dataset.state) return;
  holder.dataset.state = "loading";
  const data = await unpack(holder.querySelector("script"));
  const asFacts = data.total === 1 && data.columns.length > 3;
  const about = holder.querySelector(".about");
  holder.append(tableView(data, holder.dataset.name, { about, asFacts, constantLast: true }));
  holder.dataset.state = "ready";
}
