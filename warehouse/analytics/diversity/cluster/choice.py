"""Tries distances, linkages and numbers of clusters, and chooses among them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial.distance import squareform

from warehouse.analytics.diversity.cluster.options import Options
from warehouse.analytics.shared.distances.matrices import Distances
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Codes, Flags, Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.trees import hierarchy

MIN_ACCESSIONS = 3
MIN_SHARE = 0.05  # of the accessions; a smaller branch holds outliers
KEY = ["metric", "linkage", "k"]
FEW_ACCESSIONS = 20  # a smaller panel may have no groups at all, so any cut of its tree is accepted
MAX_SHARE = 0.95  # a cluster with a larger share leaves only outliers for the others
WEAK_SILHOUETTE = 0.25  # Kaufman and Rousseeuw's limit for "no substantial structure"


@dataclass(frozen=True)
class Choice:
    distances: Distances
    merges: Floats
    k: int
    labels: Codes
    fits: pl.DataFrame


def choose(options: Options, candidates: list[Distances], notes: list[Note]) -> Choice:
    """Choose a clustering. Distances that cover fewer accessions do not compete, as they fit more easily."""
    n = max(len(matrix.accessions) for matrix in candidates)
    if n < (needed := max(MIN_ACCESSIONS, (options.k or 0) + 1)):
        fix = "Lower --k, or add accessions." if options.k else "Add accessions."
        raise DataError(f"These clusters need at least {needed} accessions, but there are {n}.", fix=fix)
    usable = {m.metric: m for m in candidates if len(m.accessions) >= needed and m.values.any()}
    if all(len(matrix.accessions) < n for matrix in usable.values()):
        raise DataError("All the distances are 0.", fix="Choose other traits or markers.")
    linkages = list(hierarchy.UPDATES) if options.linkage == "auto" else [options.linkage]
    trees, rows = {}, []
    for metric, matrix in usable.items():
        pairs = squareform(matrix.values, checks=False)
        for linkage in linkages:
            trees[metric, linkage] = merges = hierarchy.agglomerate(matrix.values, linkage)
            fit = {"metric": metric, "linkage": linkage, "n_accessions": len(matrix.accessions)}
            fit["cophenetic"] = hierarchy.pearson(pairs, hierarchy.cophenetic(merges))
            rows += [fit | cut for cut in _cuts(options, matrix.values, merges)]
    fits = pl.DataFrame(rows, schema_overrides={"cophenetic": pl.Float64}).with_row_index()
    competing = fits.filter(n_accessions=n, **({"k": options.k} if options.k else {}))
    min_size, ranked = _min_size(options, n), _ranked(competing)
    # Prefer trees whose clusters are large enough without setting outliers aside.
    preferred = _ranked(competing.filter(pl.col("n_smallest") >= min_size))
    for best in pl.concat([preferred, ranked]).iter_rows(named=True):
        matrix, merges = usable[best["metric"]], trees[best["metric"], best["linkage"]]
        if found := _best_cut(options, matrix, merges, min_size, notes):
            labels, cuts = found
            cuts = cuts.with_columns(metric=pl.lit(matrix.metric), linkage=pl.lit(best["linkage"]))
            fits = fits.update(cuts, on=KEY)
            best |= cuts.filter(k=labels.max() + 1).row(0, named=True)
            notes += _skipped_fit_notes(ranked.row(0, named=True), best, min_size)
            break
    else:
        problem = f"No tree has a cut whose clusters each hold {count(min_size, 'accession')}."
        if options.min_share is None and not options.k and n >= FEW_ACCESSIONS:
            raise DataError(problem, fix="Use --linkage ward, or allow smaller clusters with --min-share 0.")
        notes.append(warning("no_large_enough_cut", f"{problem} Smaller clusters were allowed."))
        best = ranked.row(0, named=True)
        matrix, merges = usable[best["metric"]], trees[best["metric"], best["linkage"]]
        labels = hierarchy.cut(merges, best["k"])
    notes += _warnings(options, best, ranked, merges, labels)
    is_chosen = pl.all_horizontal(pl.col(name) == best[name] for name in KEY)
    fits = fits.drop("index", "n_smallest").with_columns(is_chosen=is_chosen)
    return Choice(matrix, merges, best["k"], labels, fits)


def _min_size(options: Options, n: int) -> int:
    """Return the minimum cluster size. The default is lower if --k asks for many clusters."""
    if options.min_share is not None:
        return max(1, math.ceil(options.min_share * n - 1e-9))
    k = options.k or 2
    if n < 2 * k or (options.k and options.linkage != "auto"):
        return 1
    return max(2, math.ceil(min(MIN_SHARE, 0.25 / k) * n - 1e-9))


def _best_cut(
    options: Options, matrix: Distances, merges: Floats, min_size: int, notes: list[Note]
) -> tuple[Codes, pl.DataFrame] | None:
    """Return the best clusters of at least `min_size`, and the measures of each such cut of the tree."""
    max_k = options.k or min(options.max_k, len(merges))
    cuts = hierarchy.cuts_without_outliers(merges, matrix.values, min_size, max_k)
    if not cuts or (options.k and options.k not in cuts):
        return None
    # Distant outliers would inflate every silhouette, so omit those of the first cut from all cuts.
    is_judged = ~cuts[min(cuts)][1]
    rows = [_measures(matrix.values, labels, is_judged) for labels, _ in cuts.values()]
    labels, is_outlier = cuts[options.k or max(rows, key=lambda row: round(row["silhouette"], 12))["k"]]
    if len(outliers := pl.Series(matrix.accessions).filter(is_outlier)):
        text = (
            f"{count(len(outliers), 'outlier')} on branches of fewer than {min_size:,} accessions joined "
            f"the nearest cluster: {listing(outliers)}."
        )
        notes.append(info("outliers_joined", text))
    return labels, pl.DataFrame(rows)


def _ranked(fits: pl.DataFrame) -> pl.DataFrame:
    """Rank the trees by fit. Values are rounded so that, of equal trees, the first one always wins."""
    cuts = fits.sort(-pl.col("silhouette").round(12), maintain_order=True)
    trees = cuts.unique(["metric", "linkage"], keep="first", maintain_order=True)
    return trees.sort(-pl.col("cophenetic").round(12), "index", nulls_last=True)


def _skipped_fit_notes(fit: dict[str, Any], chosen: dict[str, Any], min_size: int) -> list[Note]:
    if fit["n_smallest"] >= min_size or all(fit[name] == chosen[name] for name in KEY):
        return []
    text = (
        f"The best fit, {fit['metric']} with {fit['linkage']} in {fit['k']} clusters, was not used: its "
        f"smallest cluster has {count(fit['n_smallest'], 'accession')}, and {min_size:,} are required."
    )
    return [info("best_fit_skipped", text)]


def _cuts(options: Options, square: Floats, merges: Floats) -> list[dict[str, Any]]:
    tried = sorted({*range(2, min(options.max_k + 1, len(square))), options.k or 2})
    return [_measures(square, hierarchy.cut(merges, k)) for k in tried]


def _measures(square: Floats, labels: Codes, is_judged: Flags | None = None) -> dict[str, Any]:
    sizes = np.bincount(labels)
    if is_judged is not None and not is_judged.all():
        square, labels = square[np.ix_(is_judged, is_judged)], labels[is_judged]
    return {
        "k": len(sizes),
        "silhouette": float(hierarchy.silhouettes(square, labels).mean()),
        "n_smallest": int(sizes.min()),
        "n_largest": int(sizes.max()),
        "n_singletons": int((sizes == 1).sum()),
    }


def _warnings(
    options: Options, best: dict[str, Any], ranked: pl.DataFrame, merges: Floats, labels: Codes
) -> list[Note]:
    n, notes = len(labels), []
    is_real = (pl.col("n_singletons") < pl.col("k") - 1) & (pl.col("n_largest") <= MAX_SHARE * n)
    if pl.DataFrame([best]).filter(is_real).is_empty():
        advice = "a higher --k" if best["linkage"] == "ward" else "a higher --k or --linkage ward"
        if len(others := ranked.filter(is_real)):
            metric = "" if options.distance else f"--metric {others['metric'][0]} "
            advice = f"a higher --k, or {metric}--linkage {others['linkage'][0]}"
        what = "singleton" if best["n_singletons"] == best["k"] - 1 else "outlier"
        text = (
            f"The {best['metric']} distance with {best['linkage']} only splits off "
            f"{count(n - best['n_largest'], what)} from the other {best['n_largest']:,} accessions. For "
            f"groups, try {advice}."
        )
        notes.append(warning("only_outliers_split", text))
    if best["silhouette"] <= WEAK_SILHOUETTE:
        text = f"The mean silhouette is {best['silhouette']:.2f}: the clusters are not well separated."
        notes.append(info("weak_silhouette", text))
    if not options.k and best["k"] == options.max_k < n - 1:
        text = f"The best k is the highest tried, {best['k']}. A higher --max-k may find a better one."
        notes.append(info("best_k_at_limit", text))
    is_plain_cut = np.array_equal(labels, hierarchy.cut(merges, best["k"]))
    if is_plain_cut and np.isclose(merges[-best["k"], 2], merges[1 - best["k"], 2], rtol=1e-12, atol=0):
        text = "The cut falls between merges of equal height, so the order of the names decides it."
        notes.append(warning("tied_merges", text))
    if (np.diff(merges[:, 2]) < -1e-12 * merges[:, 2].max()).any():
        text = "Some merges lie below earlier ones, so the tree is cut by their order, not by height."
        notes.append(info("inverted_merges", text))
    return notes
