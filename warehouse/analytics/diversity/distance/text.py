"""Words about distances."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.analytics.shared.text.filtering import filtering_of
from warehouse.errors import count
from warehouse.report.texts import Methods, Run, Tables, shown

EXTREMES = 3
GOWER = "Gower JC (1971) Biometrics 27:857-871."
NEI = "Nei M (1972) American Naturalist 106:283-292."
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
    """Flatten a stored upper triangle whose rows start with `skip` values of no pair."""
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
    return f"{count(len(rows), 'accession')} in {count(len(known), 'pair')}: {figures}", shown(
        pairs, *pairs.columns
    )


def summary(tables: Tables) -> str:
    rows = tables("distance_matrices")
    figures, pairs = extremes(rows, "distances", 0, "distance")
    return (
        f"{TITLES[rows['metric'][0]]}, {figures}. The closest and the farthest:\n{pairs}\n\n"
        f"Every pair is in the view distances, in both orders, under the name {rows['name'][0]}."
    )


def marker_methods(run: Run) -> str:
    return filtering_of(run, run.options["dataset"] or "the dataset")


def trait_methods(run: Run, metric: str) -> str:
    if metric not in ("gower", "euclidean", "manhattan", "mahalanobis", "joint") or run.options.get(
        "distance"
    ):
        return ""
    text = " Of the numeric traits, only those found discriminant by their principal components were used."
    most: float = run.options["max_missing"]
    sparse = f" Accessions that lacked over {100 * most:g}% of the traits were left out."
    return text * bool(run.options["discriminant"]) + sparse * (most < 1)


def methods(run: Run, tables: Tables) -> Methods:
    metric, weight = run.options["metric"], run.options["trait_weight"]
    joint = f"{weight:g} times {DEFINITIONS['gower']}; plus {1 - weight:g} times {DEFINITIONS['ibs']}"
    n = len(tables("distance_matrices"))
    text = f"Each pair of {count(n, 'accession')} was compared by {DEFINITIONS.get(metric, joint)}"
    if metric in ("euclidean", "manhattan"):
        scale = "standardized" if run.options["standardize"] else "unscaled"
        text += f" on {scale} numeric traits, with a pair's sum scaled up for the traits that either lacked"
    elif metric in ("ibs", "nei", "jaccard", "rogers", "joint"):
        text = f"{marker_methods(run)} {text}, over the markers called in both"
    text += f".{trait_methods(run, metric)}"
    return text, [GOWER] * (metric in ("gower", "joint")) + [NEI] * (metric == "nei")
