// The page of a locus: its effect, regional plot, genes and carriers.

import { regionChart, rowsOfRegion } from "./chart-region.js";
import { groupBy, omission, part, parts, rowsWhere, tableOf, valuesOf } from "./data.js";
import { card, chips, code, facts, make, none, pageLink, quiet } from "./dom.js";
import { placeOf, real, whole } from "./format.js";
import { marksOf, notesOf, resultLink, results } from "./results.js";
import { tableView } from "./table-view.js";
import { checkNames, rankedTraits, valuesOfRun } from "./values.js";

const GENE_COLUMNS = ["gene", "symbol", "distance", "description", "consequence", "top_tissue"];
const SET_COLUMNS = [
  "credible_set",
  "variant",
  "pos",
  "pip",
  "n_snps",
  "r2",
  "alt",
  "effect",
  "effect_se",
  "favourable_allele",
];
const HAPLOTYPE_COLUMNS = ["haplotype", "alleles", "frequency", "n_carriers", "effect", "effect_se", "p_value"];

// Those with most copies of the favourable allele come first or, if none is favourable, of the raising one.
async function carriersOf(lead, alleles, region) {
  const carried = groupBy(rowsOfRegion(await part("haplotype-carriers"), region), (row) => row.accession);
  const ranked = (await rankedTraits()).find((one) => one.trait === lead.trait);
  const values = new Map((await valuesOfRun(ranked?.run_id)).map((row) => [row.accession, row]));
  const [allele, checks] = [lead.favourable_allele ?? lead.raising_allele ?? lead.effect_allele, await checkNames()];
  const rows = rowsWhere(alleles, "snp", String(lead.variant_id))
    .filter((call) => call.genotype !== "no call")
    .map(({ accession, genotype }) => {
      const { mean, se, rank, trial_group } = values.get(accession) ?? {};
      const copies = genotype.split("/").filter((one) => one === allele).length;
      return {
        accession,
        genotype,
        copies,
        haplotypes: carried
          .get(accession)
          ?.flatMap((row) => Array(row.copies).fill(row.haplotype))
          .join("/"),
        adjusted_mean: mean,
        se,
        rank,
        trial_group,
        is_check: checks.size ? checks.has(accession) : null,
      };
    })
    .sort((a, b) => b.copies - a.copies || (a.rank ?? 1e9) - (b.rank ?? 1e9));
  if (!rows.length)
    return [
      lead.threshold === "suggestive" ? none("Carriers are listed for significant loci only.") : omission("alleles"),
    ];
  const names = [
    "accession",
    "genotype",
    "copies",
    "haplotypes",
    "adjusted_mean",
    "se",
    "rank",
    "trial_group",
    "is_check",
  ];
  const like = {
    columns: [
      { name: "copies", kind: "whole", label: `Copies of ${allele}` },
      { name: "rank", kind: "whole" },
      { name: "se", isRounded: true },
    ],
  };
  const nCarriers = rows.filter((row) => row.copies).length;
  return [
    quiet(
      `${whole(nCarriers)} of ${whole(rows.length)} accessions with a call carry ${allele}.`,
      ranked && ` Means are of ${ranked.label}.`,
      ...marksOf(ranked?.run_id),
    ),
    tableView({ ...tableOf(rows, names, like), runId: ranked?.run_id }, `${lead.variant} carriers`),
  ];
}

// A card with one of the tables of `locus`, if it has rows for the region.
async function detailCard(title, name, columns, region, about) {
  const data = await part(name);
  const rows = rowsOfRegion(data, region).map((row) => ({ ...row, run_id: null }));
  if (!rows.length) return null;
  const view = tableView({ ...tableOf(rows, columns, data), runId: region.run_id }, `${region.lead} ${name}`);
  return card(make("span", {}, title, ...marksOf(region.run_id)), view, quiet(about));
}

async function regionOf(lead, region) {
  if (!region)
    return [
      none(lead.pos ? "The report has regional plots only of the stronger peaks." : "An unplaced SNP has no region."),
    ];
  const result = results.get(region.run_id);
  const more =
    result.analysis === "locus"
      ? quiet(resultLink(result, "Dominance, further plots and the methods"))
      : quiet("For LD and a credible set: ", code(`warehouse run locus --threshold ${lead.threshold}`));
  return [await regionChart(region), more];
}

export async function locusPage(variant, scanLabel) {
  const [leads, genes, means, regions, alleles, traits] = await parts(
    "leads",
    "genes",
    "means",
    "regions",
    "alleles",
    "traits",
  );
  const found = rowsWhere(leads, "variant", variant);
  const lead = found.find((one) => one.result === scanLabel) ?? found[0];
  const ofLead = (data) =>
    rowsWhere(data, "variant", variant)
      .filter((row) => row.run_id === lead.run_id)
      .map((row) => ({ ...row, run_id: null }));
  const region = rowsWhere(regions, "lead", variant).find((one) => one.scan === lead.run_id);
  const nearest = ofLead(genes);
  const scan = results.get(lead.run_id);
  const others = found
    .filter((one) => one !== lead)
    .map((one) => Object.assign(pageLink("locus", variant, one.result), { textContent: one.result }));
  const amount = [real(Math.abs(lead.effect)), scan.unit].filter(Boolean).join(" ");
  const raises =
    lead.coding === "additive"
      ? `Each copy of ${lead.raising_allele} raises ${lead.trait} by ${amount}.`
      : `${lead.raising_allele} raises ${lead.trait}, but not by the same amount with each copy.`;
  const measured = valuesOf(traits, "trait").findLast((name) => `${scan.trait}@`.startsWith(`${name}@`)); // as in yield@Kano
  const trait = Object.assign(pageLink("trait", measured ?? scan.trait), { textContent: lead.result });
  const about = [
    ["Position", placeOf(lead)],
    [
      "−log₁₀ p",
      `${real(lead.neg_log10_p)} (${{ fdr: "FDR", bonferroni: "Bonferroni" }[lead.threshold] ?? lead.threshold})`,
    ],
    [
      `−log₁₀ p given ${lead.step > 1 ? "the stronger loci" : "the kinship of all SNPs"}`,
      lead.step && real(lead.conditional_neg_log10_p),
    ],
    [`Effect ${lead.effect_per}`, `${real(lead.effect)} ± ${real(lead.se)}`],
    ["Gene action", lead.coding !== "additive" && lead.coding],
    [`Frequency of ${lead.effect_allele}`, real(lead.effect_allele_frequency)],
    ["Favourable allele", lead.favourable_allele ?? "not known"],
    ["SNPs in the clump", whole(lead.n_snps)],
    ["Their span", lead.start_pos ? `${whole(lead.start_pos)}–${whole(lead.end_pos)}` : "–"],
    ["Scan", resultLink(scan, "Manhattan plot")],
  ];
  return [
    make("h2", {}, `${variant}, a locus of `, trait, ...marksOf(lead.run_id, lead.stale)),
    lead.threshold === "suggestive" && make("p", { className: "notice warning" }, "This peak is not significant."),
    ...notesOf(lead.run_id),
    others.length > 0 && chips([make("span", { className: "quiet" }, "Also a peak of:"), ...others]),
    card(lead.raising_allele ? raises : "Effect", facts(about)),
    card("Region", ...(await regionOf(lead, region))),
    await detailCard(
      "Credible sets",
      "region-sets",
      SET_COLUMNS,
      region,
      "Each set probably holds one cause. A row has its most probable SNP, and that SNP's effect per ALT copy.",
    ),
    await detailCard(
      "Haplotypes",
      "haplotypes",
      HAPLOTYPE_COLUMNS,
      region,
      "Effects are per copy in the place of H1, the most frequent.",
    ),
    card(
      "Genes",
      tableView(tableOf(nearest, GENE_COLUMNS, genes), `genes near ${variant}`) ??
        none("None are listed. With gene models loaded, ", code("warehouse run candidates"), " lists them."),
      nearest.length < lead.n_genes &&
        quiet(`These are the nearest ${nearest.length} of ${whole(lead.n_genes)} genes.`),
    ),
    ofLead(means).length > 0 &&
      card(
        "The scanned values by genotype, not adjusted for kinship",
        tableView(tableOf(ofLead(means), ["genotype", "n_accessions", "mean_value"], means), variant),
      ),
    card("Carriers", ...(await carriersOf(lead, alleles, region))),
  ];
}
