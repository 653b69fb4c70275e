// The columns of the table of accessions by traits: how each is headed, shown, sorted and downloaded.

import { badge, make, pageLink } from "./dom.js";
import { real, whole } from "./format.js";
import { caveatsOf, marksOf } from "./results.js";

const small = (text) => make("small", {}, text);
const rounded = (value, digits) => (Number.isFinite(value) ? Number(value.toFixed(digits)) : null);
const signed = (value) => (Number.isFinite(value) ? `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}` : "–");

// A column has `values` to sort by, `sign` for the first click, the `cell` of an accession, and `fields` for a CSV.
function traitColumn(trait) {
  const { label, values, errors, ranks, checkMean } = trait;
  const hasShares = trait.hasShares && Number.isFinite(checkMean);
  const share = (i) => (100 * values[i]) / checkMean;

  function cell(i) {
    if (Number.isNaN(values[i])) return [trait.apart.has(i) ? small("not comparable") : "–"];
    const standing = [Number.isFinite(ranks[i]) && `#${whole(ranks[i])}`, hasShares && `${share(i).toFixed(0)}%`];
    const error = Number.isFinite(errors[i]) && make("span", { className: "quiet" }, ` ±${errors[i]}`);
    return [real(values[i]), error, small(standing.filter(Boolean).join(" · "))];
  }

  const caveats = caveatsOf(trait.run_id);
  const fields = [
    [label, (i) => values[i]],
    [`${label}: SE`, (i) => errors[i]],
    [`${label}: rank`, (i) => ranks[i]],
    hasShares && [`${label}: % of checks`, (i) => rounded(share(i), 1)],
    caveats && [`${label}: warnings`, () => caveats],
    trait.scope && [`${label}: scope`, () => trait.scope],
  ].filter(Boolean);
  const sign = trait.better === "lower" ? 1 : -1;
  return {
    key: `trait ${label}`,
    label,
    note: [trait.unit, trait.variant].filter(Boolean).join(" "),
    marks: () => marksOf(trait.run_id),
    values: trait.order,
    sign,
    cell,
    fields,
    isNumeric: true,
  };
}

function textColumn(key, label, values, rest) {
  return { key, label, values, sign: 1, cell: (i) => [values[i] ?? "–"], fields: [[label, (i) => values[i]]], ...rest };
}

function locusColumn({ key, label, lead, read }) {
  const note = lead.raising_allele ? `${lead.raising_allele} raises ${lead.result}` : lead.result;
  const link = () => Object.assign(pageLink("locus", label, lead.result), { textContent: note });
  return textColumn(key, label, read(), { marks: () => [small(link()), ...marksOf(lead.run_id)] });
}

function decisionColumns({ decisions, decisionTexts, decidedBy, merits }, index) {
  const caveats = caveatsOf(decidedBy);
  return [
    textColumn("decision", "Decision", decisionTexts, {
      marks: () => marksOf(decidedBy),
      cell: (i) => [
        decisionTexts[i] ? badge(decisionTexts[i], decisionTexts[i]) : "–",
        decisions[i]?.caution && small(badge("caution", "warning", decisions[i].caution)),
      ],
      fields: [
        ["decision", (i) => decisionTexts[i]],
        ["caution", (i) => decisions[i]?.caution],
        caveats && ["decision: warnings", () => caveats],
        ["merit", (i) => merits[i]],
      ].filter(Boolean),
    }),
    !index.isMerit && {
      key: "merit",
      label: "Merit",
      note: "of advance",
      values: merits,
      sign: -1,
      isNumeric: true,
      cell: (i) => [signed(merits[i])],
      fields: [],
    },
  ].filter(Boolean);
}

export function columnsOf(data, view, index) {
  const name = textColumn("accession", "Accession", data.names, {
    cell: (i) => [pageLink("accession", data.names[i]), data.isCheck[i] && " ", data.isCheck[i] && badge("check")],
    fields: [
      ["accession", (i) => data.names[i]],
      ["is_check", (i) => data.isCheck[i]],
    ],
  });
  const isPartial = (i) => Number.isFinite(index.values[i]) && index.isPartial(i);
  const indexColumn = {
    key: "index",
    label: "Index",
    note: index.isMerit && "the merit",
    values: index.values,
    sign: -1,
    isNumeric: true,
    cell: (i) => [make("strong", {}, signed(index.values[i])), isPartial(i) && small("lacks a trait")],
    fields: [["index", (i) => rounded(index.values[i], 3)]],
  };
  const filtered = data.attributes.filter((attribute) => attribute.isPassport && view.attributes.has(attribute.key));
  return [
    name,
    ...(index.isUsed ? [indexColumn] : []),
    ...(data.decidedBy ? decisionColumns(data, index) : []),
    ...filtered.map(({ key, label, read }) => textColumn(key, label, read())),
    ...data.traits.map(traitColumn),
    ...data.loci.map(locusColumn),
  ];
}

export function csvRows(columns, rows) {
  const fields = columns.flatMap((column) => column.fields);
  return [fields.map(([heading]) => heading), ...rows.map((i) => fields.map(([, read]) => read(i)))];
}

export const cellAt = (column, i) => make("td", { className: column.isNumeric ? "n" : "" }, ...column.cell(i));
export const headingNotes = (column) => [column.note && small(column.note), ...(column.marks?.() ?? [])];
