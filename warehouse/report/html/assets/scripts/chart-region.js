// Draws the regional plot of a locus: its SNPs by LD with the lead, their probabilities of being causal, and genes.

import { COLOURS, chart, figureOf, svg, swatch, textWidth } from "./chart.js";
import { groupBy, omission, parts, rowsWhere } from "./data.js";
import { pageLink } from "./dom.js";
import { counted, real, whole } from "./format.js";
import { marksOf, results } from "./results.js";

const R2_COLOURS = [COLOURS.indigo, COLOURS.sky, COLOURS.green, COLOURS.orange, COLOURS.vermilion];
const [WIDTH, GENE_ROWS, GAP] = [1090, 4, 8];
const colourOf = (snp) => (snp.r2 === null ? COLOURS.blue : R2_COLOURS[Math.min(4, Math.floor(snp.r2 * 5))]);
const describe = (snp) => [
  snp.variant,
  `Position ${whole(snp.pos)}`,
  snp.neg_log10_p !== null && `−log₁₀ p ${real(snp.neg_log10_p)}`,
  snp.r2 !== null && `r² ${real(snp.r2)}`,
  snp.pip !== null && `Probability of being causal ${real(snp.pip)}`,
  snp.credible_set && `In credible set ${snp.credible_set}`,
];

function snpChart(region, snps, x, column, label, height) {
  const known = snps.filter((snp) => snp[column] !== null).sort((a, b) => a.r2 - b.r2);
  const dots = known.map((snp) => ({ ...snp, x: snp.pos / 1e6, y: snp[column], colour: colourOf(snp) }));
  if (!dots.length) return null;
  const plot = chart({ x, y: { label, values: [0, 1, ...dots.map((dot) => dot.y)] }, width: WIDTH, height });
  for (const end of [region.start_pos, region.end_pos]) plot.upright(end / 1e6, COLOURS.grey);
  plot.dots(
    dots.filter((dot) => dot.credible_set).map((dot) => ({ ...dot, colour: COLOURS.black })),
    10,
  );
  plot.dots(dots, 7);
  const lead = dots.find((dot) => dot.variant === region.lead);
  if (lead?.credible_set) plot.dots([{ ...lead, colour: COLOURS.black }], 15);
  if (lead) plot.dots([{ ...lead, colour: COLOURS.purple }], 12);
  plot.watch(dots, describe);
  return plot.element;
}

function rateChart(snps, x) {
  const known = snps.filter((snp) => snp.cm_per_mb !== null);
  if (known.length < 2) return null;
  const plot = chart({
    x,
    y: { label: "cM/Mb", values: [0, ...known.map((snp) => snp.cm_per_mb)] },
    width: WIDTH,
    height: 120,
  });
  plot.lines(
    known.slice(1).map((snp, i) => [known[i].pos / 1e6, known[i].cm_per_mb, snp.pos / 1e6, snp.cm_per_mb]),
    COLOURS.black,
  );
  return plot.element;
}

// Every gene is drawn. Those nearest to the lead are named, as long as there is room.
function geneChart(region, genes, x) {
  const y = { label: counted(genes.length, "gene"), values: [0.3, -GENE_ROWS - 0.6], hasNoTicks: true };
  const plot = chart({ x, y, width: WIDTH, height: 170 });
  const within = (pos) => Math.max(plot.toX.low, Math.min(plot.toX.high, pos / 1e6));
  const bar = (gene, row) => [within(gene.start_pos), row, within(gene.end_pos), row];
  plot.lines(
    genes.map((gene) => bar(gene, 0)),
    COLOURS.blue,
    { "stroke-width": 5, "stroke-linecap": "round" },
  );
  const away = (gene) => Math.max(gene.start_pos - region.pos, region.pos - gene.end_pos);
  const taken = Array.from({ length: GENE_ROWS }, () => []);
  for (const gene of genes.sort((a, b) => away(a) - away(b))) {
    const label = { "+": `${gene.gene}→`, "-": `←${gene.gene}` }[gene.strand] ?? gene.gene;
    const half = (textWidth(label) + GAP) / 2;
    const centre = plot.toX(within((gene.start_pos + gene.end_pos) / 2));
    const middle = Math.max(plot.toX(plot.toX.low) + half, Math.min(centre, plot.toX(plot.toX.high) - half));
    const row = taken.findIndex((others) => others.every(([other, reach]) => Math.abs(middle - other) > half + reach));
    if (row < 0) continue;
    taken[row].push([middle, half]);
    plot.lines([bar(gene, -row - 0.7)], COLOURS.blue, { "stroke-width": 2, "stroke-linecap": "round" });
    plot.element.append(svg("text", { x: middle, y: plot.toY(-row - 1.3), "text-anchor": "middle" }, label));
  }
  return plot.element;
}

export const rowsOfRegion = (data, region) =>
  rowsWhere(data, "lead", region?.lead).filter((row) => row.run_id === region.run_id);

export async function regionChart(region) {
  const [snps, genes] = (await parts("region-snps", "region-genes")).map((data) => rowsOfRegion(data, region));
  if (!snps.length) return omission("region-snps");
  const positions = [region.start_pos, region.end_pos, ...snps.map((snp) => snp.pos)];
  const x = { label: `Position, Mb (chromosome ${region.chrom})`, values: positions.map((pos) => pos / 1e6) };
  const hasLd = snps.some((snp) => snp.r2 !== null);
  const sets = groupBy(
    snps.filter((snp) => snp.credible_set),
    (snp) => snp.credible_set,
  );
  const drawings = [
    snpChart(region, snps, x, "neg_log10_p", "−log₁₀ p", 260),
    snpChart(region, snps, x, "pip", "Probability", 140),
    rateChart(snps, x),
    genes.length > 0 && geneChart(region, genes, x),
  ];
  return figureOf(
    "region",
    drawings,
    "Around ",
    region.scan ? pageLink("locus", region.lead, results.get(region.scan).label) : region.lead,
    ...marksOf(region.run_id),
    ". ",
    swatch(COLOURS.purple, "Lead"),
    ...(hasLd ? R2_COLOURS.map((colour, i) => swatch(colour, `r² ${i / 5}–${(i + 1) / 5}`)) : []),
    ` Dashed lines bound the ${hasLd ? "SNPs in strong LD with the lead" : "clump"}.`,
    sets.size > 0 && ` The SNPs of ${counted(sets.size, "credible set")} are ringed.`,
    snps.length < snps[0].n_snps && ` These are the strongest ${whole(snps.length)} of ${whole(snps[0].n_snps)} SNPs.`,
    genes.length === 0 && omission("region-genes"),
  );
}
