// Writes numbers, counts and the headings of columns.

const LABELS = {
  neg_log10_p: "−log₁₀\u00a0p",
  p_value: "p",
  lambda_gc: "λ",
  chrom: "Chr.",
  pos: "Position",
  variant: "SNP",
  mean_value: "Mean",
  n_accessions: "Accessions",
  n_plots: "Plots",
  n_trials: "Trials",
  n_snps: "SNPs",
  n_variants: "Variants",
  n_samples: "Samples",
  h2_cullis: "H² (Cullis)",
  h2_holland: "H² (Holland)",
  h2_standard: "H² (standard)",
  h2_piepho: "H² (Piepho)",
  marker_h2: "Marker h²",
  r2: "r²",
  df: "df",
  in_analyses: "Still in the analyses",
  n_tested: "Tested since",
  predicted_by: "Predicted by run",
  n_carriers: "Carriers",
  pip: "Probability",
  n_added: "Added",
  why: "Why it failed",
};
const CAPITALS = /\b(blup|blue|gebv|pev|se|sd|cv|lsd|sed|fdr|maf|snp|reml|loco|pic|hwe|lrt|dp|gq|ds|i?pc\d)\b/g;
const NULL_IS_ALL = /null for (all(?! others)|the whole|the \w+ across all)/;
const grouping = new Intl.NumberFormat("en");

export const collator = new Intl.Collator("en", { numeric: true });
export const whole = (number) => grouping.format(number);
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const isNumeric = (column) => column.kind === "real" || column.kind === "whole";
export const placeOf = (snp) => (snp.pos ? `${snp.chrom}:${whole(snp.pos)}` : "unplaced");
export const withError = (value, se) => (Number.isFinite(se) ? `${real(value)} ± ${se}` : real(value));

export function labelOf(column) {
  if (column.label) return column.label;
  if (Object.hasOwn(LABELS, column.name)) return LABELS[column.name];
  const words = column.name.replace("neg_log10_p", "−log₁₀ p").replaceAll("_", " ");
  return words.replace(CAPITALS, (word) => word.toUpperCase()).replace(/^(?![np]\b)./, (first) => first.toUpperCase());
}

export function real(value) {
  const size = Math.abs(value);
  if (size === Infinity) return value > 0 ? "∞" : "−∞";
  if (size >= 1000) return whole(Math.round(value)).replace("-", "−");
  const text = size && size < 0.001 ? value.toExponential(1) : value.toPrecision(size < 1 ? 3 : 4);
  return (Number.isInteger(value) ? String(value) : text).replaceAll("-", "−");
}

export function textOf(column, value) {
  if (value === null) return column.kind === "text" && NULL_IS_ALL.test(column.meaning) ? "all" : "–";
  if (column.isRounded) return String(value);
  if (column.name === "reliability") return value.toFixed(2);
  if (column.kind === "flag") return value ? "yes" : "no";
  if (column.kind === "whole")
    return /^(year|run|line|predicted_by)$/.test(column.name) ? String(value) : whole(value).replace("-", "−");
  return column.kind === "real" ? real(value) : value;
}
