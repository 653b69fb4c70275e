"""Text about distances and other matrices of accessions."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.analytics.shared.text import Run, shown
from warehouse.analytics.shared.text.references import GOWER, NEI
from warehouse.errors import count

EXTREMES = 3
TITLES = {
    "gower": "Gower distance",
    "euclidean": "Euclidean distance",
    "manhattan": "Manhattan distance",
    "mahalanobis": "Mahalanobis distance",
    "ibs": "IBS distance",
    "nei": "Nei's distance",
    "jaccard": "Jaccard distance",
    "rogers": "Modified Rogers distance",
    "joint": "Joint distance",
    "geographic": "Geographic distance (km)",
}
DEFINITIONS = {
    "gower": "Gower's (1971) distance: the mean, over the traits that both had, of differences in numbers "
    "and ordinal levels scaled by their range, and of mismatches in classes",
    "euclidean": "the Euclidean distance",
    "manhattan": "the Manhattan distance",
    "mahalanobis": "the Mahalanobis distance on numeric traits, among the accessions that had them all",
    "ibs": "one minus identity by state: the mean difference in dosage over ploidy",
    "nei": "Nei's (1972) standard genetic distance",
    "jaccard": "the Jaccard distance on dosages of the minor allele, or on the bands of dominant markers",
    "rogers": "the modified Rogers distance: the root mean square difference in dosage over ploidy",
    "geographic": "the great-circle distance between their passport coordinates",
}


def pair_values(rows: pl.DataFrame, column: str, skip: int) -> NDArray[np.float64]:
    """Flatten a stored upper triangle, without the first `skip` values (the diagonal) of each row."""
    lists = rows[column].list.slice(skip) if skip else rows[column]
    return lists.head(-1).explode().to_numpy()


def extremes(rows: pl.DataFrame, column: str, skip: int, heading: str) -> tuple[str, str]:
    """Return the range of a stored triangle in words, and a table of the pairs at both ends."""
    rows = rows.sort("position")
    values = pair_values(rows, column, skip)
    starts = np.cumsum([0, *range(len(rows) - 1, 0, -1)])
    known = values[~np.isnan(values)]
    few = min(EXTREMES, len(known))
    ranked = np.partition(known, [few - 1, -few])
    ends = [np.flatnonzero(values <= ranked[few - 1]), np.flatnonzero(values >= ranked[-few])]
    lowest = ends[0][np.argsort(values[ends[0]], kind="stable")[:few]]
    highest = ends[1][np.argsort(values[ends[1]], kind="stable")[-few:]]
    cells = np.array(list(dict.fromkeys([*lowest, *highest])))
    first = np.searchsorted(starts, cells, side="right") - 1
    names = {"accession_1": first, "accession_2": first + 1 + cells - starts[first]}
    pairs = pl.DataFrame({key: rows["accession"][at] for key, at in names.items()} | {heading: values[cells]})
    figures = f"mean {known.mean():.4g}, from {known.min():.4g} to {known.max():.4g}"
    heading = f"{count(len(rows), 'accession')} in {count(len(known), 'pair')}: {figures}"
    return heading, shown(pairs, *pairs.columns)


def trait_methods(run: Run, metric: str) -> str:
    is_of_traits = metric in ("gower", "euclidean", "manhattan", "mahalanobis", "joint")
    if not is_of_traits or run.options.get("distance"):
        return ""
    text = ""
    if run.options["discriminant"]:
        text = " Only numeric traits that a principal component analysis found discriminant were used."
    if (max_missing := run.options["max_missing"]) < 1:
        text += f" Accessions that lacked over {100 * max_missing:g}% of the traits were left out."
    return text


def metric_references(metric: str) -> list[str]:
    return {"gower": [GOWER], "joint": [GOWER], "nei": [NEI]}.get(metric, [])
