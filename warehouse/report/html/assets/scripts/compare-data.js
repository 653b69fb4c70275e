// Arranges the report's data as accessions by traits. Every array has one element for each accession.

import { groupBy, meanOf, parts, rowsOf, valuesOf } from "./data.js";
import { results } from "./results.js";
import { rankedTraits, rankedValues } from "./values.js";

// Values from trials that share no accession with the largest group cannot be compared, and count as missing.
function traitColumn(trait, data, places, checks) {
  const [names, values, means, errors, ranks, groups] = [
    "accession",
    "value",
    "adjusted_mean",
    "se",
    "rank",
    "trial_group",
  ].map((name) => valuesOf(data, name));
  const blank = () => new Float64Array(places.size).fill(NaN);
  const column = {
    ...trait,
    label: trait.trait,
    variant: trait.label.slice(trait.trait.length).trim(),
    values: blank(),
    errors: blank(),
    ranks: blank(),
    scores: blank(),
    apart: new Set(),
  };
  const [start, end] = data.spans.get(trait.run_id) ?? [0, 0];
  const centre = meanOf(values.slice(start, end).filter((_, offset) => (groups[start + offset] ?? 1) === 1));
  for (let row = start; row < end; row++) {
    const i = places.get(names[row]);
    if (groups[row] > 1) {
      column.apart.add(i);
      continue;
    }
    column.values[i] = means[row] ?? values[row];
    column.errors[i] = errors[row] ?? NaN;
    column.ranks[i] = ranks[row] ?? NaN;
    column.scores[i] = trait.sd ? (values[row] - centre) / trait.sd : 0;
  }
  column.order = column.ranks.map((rank, i) => (trait.better === "lower" ? rank : -rank) || column.values[i]);
  column.checkMean = meanOf(checks.map((i) => column.values[i]).filter(Number.isFinite));
  column.hasShares = trait.has_shares && !(column.checkMean <= 0);
  return column;
}

function addJointScores(traits, joint, places) {
  const [runs, names, scores] = ["run_id", "accession", "score"].map((name) => valuesOf(joint, name));
  const byRun = new Map(traits.map((trait) => [trait.run_id, trait]));
  runs.forEach((runId, row) => {
    const trait = byRun.get(runId);
    trait.jointScores ??= new Float64Array(places.size).fill(NaN);
    trait.jointScores[places.get(names[row])] = scores[row];
  });
}

// Returns a function that gives the values of one key of a long table.
function spreader(data, key, value, places) {
  const [keys, names, values] = [key, "accession", value].map((name) => valuesOf(data, name));
  const spread = new Map();
  return (wanted) => {
    if (!spread.has(wanted)) {
      const column = new Array(places.size).fill(null);
      for (let row = 0; row < keys.length; row++)
        if (keys[row] === wanted && places.has(names[row])) column[places.get(names[row])] = values[row];
      spread.set(wanted, column);
    }
    return spread.get(wanted);
  };
}

export async function comparisonData() {
  const [accessions, decided, joint, leads, alleles, passports] = await parts(
    "names",
    "decisions",
    "scores",
    "leads",
    "alleles",
    "passports",
  );
  const [data, ranked] = await Promise.all([rankedValues(), rankedTraits()]);
  const names = [...new Set([accessions, data, decided].flatMap((table) => levelsOf(table, "accession")))];
  const places = new Map(names.map((name, index) => [name, index]));
  const decisions = new Array(names.length).fill(null);
  for (const row of rowsOf(decided)) decisions[places.get(row.accession)] = row;
  const marked = valuesOf(accessions, "is_check");
  const isCheck = names.map((_, i) => marked[i] || decisions[i]?.decision === "check");
  const all = [...names.keys()];
  const compared = all.filter((i) => decisions[i]?.decision === "check");
  const checks = compared.length ? compared : all.filter((i) => isCheck[i]);
  const traits = ranked.map((trait) => traitColumn(trait, data, places, checks));
  addJointScores(traits, joint, places);
  const merits = Float64Array.from(decisions, (row) => row?.merit ?? NaN);
  const isStale = decisions.some((row) => results.get(row?.run_id)?.stale);
  const withMerit = all.filter((i) => Number.isFinite(merits[i]));
  const reference = compared.length ? compared : withMerit;

  const [callsAt, passportOf] = [
    spreader(alleles, "snp", "genotype", places),
    spreader(passports, "attribute", "value", places),
  ];
  const called = new Set(levelsOf(alleles, "snp"));
  const significant = rowsOf(leads).filter(
    (lead) => lead.threshold !== "suggestive" && called.has(String(lead.variant_id)),
  );
  const loci = [...groupBy(significant, (lead) => String(lead.variant_id))].map(([snp, [lead]]) => ({
    key: `locus ${snp}`,
    label: lead.variant,
    lead,
    read: () => callsAt(snp),
  }));
  const [decisionTexts, checkTexts] = [
    decisions.map((row) => row?.decision ?? null),
    isCheck.map((flag) => (flag ? "yes" : "no")),
  ];
  const attributes = [
    decided.length > 0 && { key: "decision", label: "Decision", read: () => decisionTexts },
    checks.length > 0 && { key: "check", label: "Is a check", read: () => checkTexts },
    ...levelsOf(passports, "attribute").map((name) => ({
      key: `passport ${name}`,
      label: name,
      isPassport: true,
      read: () => passportOf(name),
    })),
    ...loci,
  ].filter(Boolean);
  const listed = all.filter(
    (i) => decisions[i] || traits.some((trait) => Number.isFinite(trait.values[i]) || trait.apart.has(i)),
  );
  const decidedBy = valuesOf(decided, "run_id")[0];
  const decision = { decisions, decisionTexts, decidedBy, merits, reference, isStale };
  return { names, places, listed, isCheck, checks, traits, loci, attributes, ...decision };
}

const levelsOf = (data, name) => data.columns.find((column) => column.name === name)?.levels ?? [];
