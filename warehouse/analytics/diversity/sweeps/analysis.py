"""Finds windows in which a group has both lost diversity and diverged from a reference group."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.diversity.sweeps.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes import populations as shared
from warehouse.analytics.shared.genotypes.populations import PopulationOptions, Populations
from warehouse.analytics.shared.genotypes.windows import WindowOptions, Windows, check_windows, lay_windows
from warehouse.errors import DataError, UsageError, count
from warehouse.notes import warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.population import alleles
from warehouse.stats.population.alleles import Tally

MIN_CALLS = 2  # of a SNP, on each side of a comparison


@dataclass(frozen=True, kw_only=True)
class Options(WindowOptions, PopulationOptions):
    min_maf: Annotated[
        float, "Lowest MAF among the analysed accessions. Any such filter biases π and D.", Between(0, 0.5)
    ] = 0.0
    target: Annotated[tuple[str, ...], "Group to seek sweeps in; repeat for several. Default: each."] = ()
    reference: Annotated[str | None, "Group to compare with. Default: all other groups together."] = None
    quantile: Annotated[
        float, "Quantile of Fst, and of the π ratio, that a candidate window must reach.", Between(0.5, 1)
    ] = 0.95
    min_snps: Annotated[int, "Windows with fewer SNPs are not ranked.", Between(1)] = 10


def gather(options: Options, _: str, read: Reader) -> Populations:
    check_windows(options)
    if options.reference in options.target:
        raise UsageError(f"{options.reference} is both target and reference.", fix="Name two groups.")
    named = [*options.target, *([] if options.reference is None else [options.reference])]
    found = shared.read_compared(options, named, read)
    shared.refuse_dominant(found, "nucleotide diversity")
    is_limited = options.target and options.reference is not None
    return found.only(name for name in found.groups if name in named or not is_limited)


def compute(options: Options, _: str, populations: Populations) -> Result:
    panel, counts = shared.count_alleles(options, populations)
    notes = populations.notes + panel.notes
    groups, sizes = populations.groups, populations.members.sum(axis=1)
    if options.min_maf or options.snps:
        cause = "The MAF filter" if options.min_maf else "LD pruning"
        notes.append(warning("biased_snps", f"{cause} removes SNPs unevenly, which biases π and Tajima's D."))
    if not (windows := lay_windows(options, panel.snps, notes)):
        raise DataError("No SNP has a position on a chromosome.", fix="Load genotypes with positions.")
    scans = []
    for index, target in enumerate(groups):
        if target != options.reference and target in (options.target or groups):
            others = [i for i, name in enumerate(groups) if i != index and options.reference in (None, name)]
            rows = _scan(windows, counts.pooled([index], others), [sizes[index], sizes[others].sum()])
            reference = pl.lit(groups[others[0]] if len(others) == 1 else None, pl.String)
            scans.append(_ranked(options, rows).with_columns(target=pl.lit(target), reference=reference))
    rows = pl.concat(scans)
    n_ranked = max(scan["is_candidate"].count() for scan in scans)
    if not n_ranked:
        problem = f"No window has {options.min_snps} SNPs."
        raise DataError(problem, fix="Raise --window-kb, or lower --min-snps.")
    if n_ranked * (1 - options.quantile) < 1:
        text = f"{count(n_ranked, 'window')} are too few for a quantile of {options.quantile:g}."
        notes.append(warning("few_windows", text))
    return Result({"sweep_regions": _regions(rows), "sweep_windows": rows}, notes)


def _scan(windows: Windows, pair: Tally, sizes: list[int]) -> pl.DataFrame:
    """Compare target and reference on the SNPs called in both, so that missing calls do not mimic sweeps."""
    is_shared = (pair.calls >= MIN_CALLS).all(axis=0)
    pair = Tally(*(sums * is_shared for sums in pair))
    among, total = alleles.fst_components(pair)
    n_snps = windows.sums(np.isfinite(total).astype(np.float64))
    columns = {"fst": windows.weighted_fst(among, total)}
    for index, side in enumerate(("target", "reference")):
        tally = pair.of(index)
        p = tally.frequency
        chromosomes = round(sizes[index] * tally.alleles.sum() / max(tally.calls.sum(), 1))
        sums = windows.sums(2 * p * (1 - p)), windows.sums(tally.varies.astype(np.float64))
        columns[f"pi_{side}"] = windows.sums(alleles.site_diversity(tally)) / windows.size
        columns[f"tajima_d_{side}"] = alleles.tajimas_d(*sums, chromosomes)
    columns["pi_ratio"] = alleles.ratio(columns["pi_reference"], columns["pi_target"])
    rows = windows.places.with_columns(n_snps=n_snps.astype(np.int64), **columns)
    return rows.fill_nan(None).filter(pl.col("n_snps") > 0)


def _ranked(options: Options, rows: pl.DataFrame) -> pl.DataFrame:
    """Mark the candidates. A target without diversity ranks first, unless the reference has none either."""
    is_ranked, fst = pl.col("n_snps") >= options.min_snps, pl.col("fst")
    loss = (pl.col("pi_reference") / pl.col("pi_target")).fill_nan(1)
    is_top = [value >= value.filter(is_ranked).quantile(options.quantile, "higher") for value in (fst, loss)]
    is_candidate = pl.all_horizontal(*is_top, fst > 0, loss > 1)
    return rows.with_columns(is_candidate=pl.when(is_ranked).then(is_candidate))


def _regions(windows: pl.DataFrame) -> pl.DataFrame:
    """Join the candidate windows that overlap or touch."""
    is_apart = pl.col("start_pos") > pl.col("end_pos").shift().over("target", "chrom") + 1
    numbered = windows.filter("is_candidate").with_columns(region=is_apart.fill_null(True).cum_sum())
    regions = numbered.group_by("region", maintain_order=True).agg(
        pl.first("target", "reference", "chrom", "start_pos"),
        pl.last("end_pos"),
        n_windows=pl.len(),
        max_fst=pl.max("fst"),
        pi_ratio=pl.when(pl.sum("pi_target") > 0).then(pl.sum("pi_reference") / pl.sum("pi_target")),
        min_tajima_d=pl.min("tajima_d_target"),
    )
    return regions.drop("region")


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
