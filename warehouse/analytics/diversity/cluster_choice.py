"""Tries distances, linkages and numbers of clusters, and chooses among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial.distance import squareform

from warehouse.analytics.diversity.cluster_options import Options
from warehouse.analytics.diversity.matrices import Distances
from warehouse.errors import DataError, count
from warehouse.stats import hierarchy
from warehouse.stats.hierarchy import Floats

LEAST_ACCESSIONS = 3
MOST_OF_ALL = 0.95  # a cluster with this share leaves only outliers for the others
WEAK = 0.25  # Kaufman and Rousseeuw's mean silhouette for no substantial structure


@dataclass(frozen=True)
class Choice:
    distances: Distances
    merges: Floats
    k: int
    fits: pl.DataFrame


def choose(options: Options, candidates: list[Distances], notes: list[str]) -> Choice:
    """Only distances that place the most accessions compete, as a tree of fewer fits more easily."""
    n = max(len(matrix.accessions) for matrix in candidates)
    if n < (least := max(LEAST_ACCESSIONS, (options.k or 0) + 1)):
        fix = "Lower --k, or add accessions." if options.k else "Add accessions."
        raise DataError(f"It takes {least} accessions to make these clusters, and there are {n}.", fix=fix)
    usable = {own.metric: own for own in candidates if len(own.accessions) >= least and own.values.any()}
    if all(len(own.accessions) < n for own in usable.values()):
        raise DataError("All the distances are 0.", fix="Choose other traits or markers.")
    linkages = list(hierarchy.UPDATES) if options.linkage == "auto" else [options.linkage]
    trees, rows = {}, []
    for metric, matrix in usable.items():
        pairs = squareform(matrix.values, checks=False)
        for linkage in linkages:
            trees[metric, linkage] = merges = hierarchy.agglomerate(matrix.values, linkage)
            fit = {"metric": metric, "linkage": linkage, "n_accessions": len(matrix.accessions)}
            fit["cophenetic"] = hierarchy.pearson(pairs, hierarchy.cophenetic(merges))
            rows += [fit | own for own in _cuts(options, matrix.values, merges)]
    fits = pl.DataFrame(rows, schema_overrides={"cophenetic": pl.Float64})
    competing = fits.with_row_index().filter(n_accessions=n, **({"k": options.k} if options.k else {}))
    ranked = _ranked(_large_enough(options, competing, notes))
    best = ranked.row(0, named=True)
    notes += _warnings(options, ranked, usable[best["metric"]], trees[best["metric"], best["linkage"]])
    is_chosen = pl.all_horizontal(pl.col(name) == best[name] for name in ("metric", "linkage", "k"))
    merges = trees[best["metric"], best["linkage"]]
    fits = fits.drop("n_smallest").with_columns(is_chosen=is_chosen)
    return Choice(usable[best["metric"]], merges, best["k"], fits)


def _ranked(fits: pl.DataFrame) -> pl.DataFrame:
    """Rounding keeps the last bits from choosing between equal trees; the first in order then wins."""
    return (
        fits.sort(-pl.col("silhouette").round(12), maintain_order=True)
        .unique(["metric", "linkage"], keep="first", maintain_order=True)
        .sort(-pl.col("cophenetic").round(12), "index", nulls_last=True)
    )


def _large_enough(options: Options, fits: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    is_large = pl.col("n_smallest") / pl.col("n_accessions") >= options.min_share
    share, best = f"{100 * options.min_share:g}% of the accessions", _ranked(fits).head(1)
    if (large := fits.filter(is_large)).is_empty():
        notes.append(f"Warning: no tree has a cut whose clusters each hold {share}, so all compete.")
        return fits
    if best.filter(is_large).is_empty():
        own = best.row(0, named=True)
        notes.append(
            f"Passed over {own['metric']} with {own['linkage']} in {own['k']} clusters, which fits best: its "
            f"smallest cluster, of {own['n_smallest']:,}, has under {share}."
        )
    return large


def _cuts(options: Options, square: Floats, merges: Floats) -> list[dict[str, Any]]:
    rows = []
    for k in sorted({*range(2, min(options.max_k + 1, len(square))), options.k or 2}):
        sizes = np.bincount(labels := hierarchy.cut(merges, k))
        width = float(hierarchy.silhouettes(square, labels).mean())
        ends = {"n_smallest": int(sizes.min()), "n_largest": int(sizes.max())}
        rows.append({"k": k, "silhouette": width, **ends, "n_singletons": int((sizes == 1).sum())})
    return rows


def _warnings(options: Options, ranked: pl.DataFrame, matrix: Distances, merges: Floats) -> list[str]:
    best, n, notes = ranked.row(0, named=True), len(matrix.accessions), []
    is_real = (pl.col("n_singletons") < pl.col("k") - 1) & (pl.col("n_largest") < MOST_OF_ALL * n)
    if ranked.head(1).filter(is_real).is_empty():
        advice = "a higher --k" + " or --linkage ward" * (best["linkage"] != "ward")
        if len(others := ranked.filter(is_real)):
            advice = f"a higher --k, or --metric {others['metric'][0]} --linkage {others['linkage'][0]}"
            advice = advice.replace(f"--metric {matrix.metric} ", "") if options.distance else advice
        what = "singleton" if best["n_singletons"] == best["k"] - 1 else "outlier"
        notes.append(
            f"Warning: {best['metric']} with {best['linkage']} only splits off "
            f"{count(n - best['n_largest'], what)} from the other {best['n_largest']:,} accessions. "
            f"For groups, try {advice}."
        )
    if best["silhouette"] <= WEAK:
        notes.append(f"The mean silhouette is {best['silhouette']:.2f}: the clusters are not well separated.")
    if not options.k and best["k"] == options.max_k < n - 1:
        notes.append(f"The best k is the highest tried, {best['k']}; a higher --max-k may find a better one.")
    if np.isclose(merges[-best["k"], 2], merges[1 - best["k"], 2], rtol=1e-12, atol=0):
        notes.append("Warning: the cut falls between merges of equal height, so the names' order decides it.")
    if (np.diff(merges[:, 2]) < -1e-12 * merges[:, 2].max()).any():
        notes.append("Some merges lie below earlier ones, so the tree is cut by their order, not by height.")
    return notes
