"""The printed summary and methods paragraph of `ld`."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import filtering_of
from warehouse.errors import count
from warehouse.genetics.chromosomes import natural_key

HILL = "Hill WG, Weir BS (1988) Theoretical Population Biology 33:54-78."
CLEVELAND = "Cleveland WS, Devlin SJ (1988) Journal of the American Statistical Association 83:596-610."
CURVES = {"observed": "Observed", "hill-weir": "Hill-Weir", "loess": "LOESS"}
CROSSINGS = {
    "observed": "the observed mean r², made monotone by isotonic regression,",
    "hill-weir": "the curve of Hill and Weir",
    "loess": "the LOESS curve",
}


def overall(tables: Tables) -> dict[str, Any]:
    return tables("ld_decay").filter(pl.col("chrom").is_null()).row(0, named=True)


def in_order(rows: pl.DataFrame, *then: str) -> pl.DataFrame:
    """Sort by chromosome, and leave out the rows of the whole genome."""
    order = pl.Enum(sorted(rows["chrom"].drop_nulls().unique(), key=natural_key))
    return rows.drop_nulls("chrom").sort(pl.col("chrom").cast(order), *then)


def format_distance(base_pairs: float) -> str:
    unit, size = ("Mb", 1e6) if base_pairs >= 999_500 else ("kb", 1e3) if base_pairs >= 1e3 else ("bp", 1)
    return f"{base_pairs / size:.3g} {unit}"


def distance_columns(row: dict[str, Any]) -> dict[str, str]:
    """Return the prefix of each reported curve's columns, starting with that of the decay distance."""
    chosen = row["decay_curve"]
    fitted = [curve for curve in ("hill-weir", "loess") if curve != chosen]
    return {chosen: "decay"} | {curve: curve.replace("-", "_") for curve in fitted}


def _distance_text(row: dict[str, Any], curve: str) -> str:
    distance = row[f"{curve}_distance"]
    return f"no distance, as {row[f'{curve}_reason']}" if distance is None else format_distance(distance)


def summary(tables: Tables) -> str:
    whole, rows = overall(tables), in_order(tables("ld_decay"))
    lines = [f"{count(whole['n_pairs'], 'pair')} of {count(whole['n_snps'], 'SNP')} are in the window."]
    if whole["n_pairs"]:
        mean, share = whole["mean_r2"], whole["share_significant"]
        lines[0] += f" Their mean r² is {mean:.3g}; {share:.1%} are significant."
    prefixes = distance_columns(whole)
    chosen, *others = (f"{CURVES[c]}: {_distance_text(whole, prefix)}" for c, prefix in prefixes.items())
    lines += [f"Decay distance, where r² falls to {whole['decay_r2']:g}:", f"  {chosen}"]
    parts = ["\n".join([*lines, "Fitted curves, for comparison:", *(f"  {line}" for line in others)])]
    if len(rows) > 1:
        parts.append(shown(rows, "chrom", "n_snps", "n_pairs", "mean_r2", "decay_distance"))
    views = "ld_decay, ld_curves, ld_pairs and ld_regions"
    if len(rates := in_order(tables("recombination_rates")).drop_nulls("fitted_cm")):
        cm, span = (pl.max(column) - pl.min(column) for column in ("fitted_cm", "pos"))
        each = rates.group_by("chrom", maintain_order=True).agg(markers=pl.len(), cm=cm, mb=span / 1e6)
        each = each.with_columns(cm_per_mb=pl.col("cm") / pl.col("mb"))
        parts.append(f"Recombination:\n{shown(each, *each.columns)}")
        views = f"recombination_rates, {views}"
    return "\n\n".join([*parts, f"The views are {views}."])


def methods(run: Run, tables: Tables) -> Methods:
    options, whole = run.options, overall(tables)
    text = (
        f"{filtering_of(run, whole['dataset'])} Linkage disequilibrium was the squared correlation (r²) of "
        f"dosages, on the calls present in {count(whole['n_accessions'], 'accession')}, for all "
        f"{count(whole['n_pairs'], 'pair')} within {options['window_kb']:,g} kb, tested by χ² = n r². "
        "The expectation of Hill and Weir (1988) was fitted to r² against distance by non-linear least "
        f"squares, as was LOESS (Cleveland and Devlin 1988; span {options['span']:g}). "
        f"The decay distance is where {CROSSINGS[whole['decay_curve']]} falls to {options['decay_r2']:g}."
    )
    if len(tables("recombination_rates")):
        text += (
            f" Recombination rates were the slopes, over {options['rate_kb']:,g} kb, of genetic against "
            "physical position, through the largest set of markers that both maps have in one order."
        )
    return text, [HILL, CLEVELAND]


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (_distance_text(overall(tables), "decay") for tables in (before, after))
    return [] if old == new else [f"The decay of LD was: {old}. It is now: {new}."]
