"""Stores the distances between accessions by one metric, by default under that metric's name."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from warehouse.analytics.diversity.distance.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances import matrices, metrics
from warehouse.analytics.shared.distances.metrics import METRICS, TRAIT_METRICS, MatrixOptions, Sources
from warehouse.errors import DataError, count
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Needs, Reader, Result

Metric = Literal[
    "auto", "gower", "euclidean", "manhattan", "mahalanobis", "ibs", "nei", "jaccard", "rogers", "joint",
    "geographic",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Options(MatrixOptions):
    name: Annotated[str, "Name of the result. By default, that of its metric."] = "default"
    metric: Annotated[
        Metric,
        "On traits: gower, euclidean, manhattan, mahalanobis. On markers: ibs, nei, jaccard, rogers "
        "(modified). joint: gower and ibs. geographic: km. auto: gower with --trait or --discriminant, "
        "else ibs.",
        Needs("coordinates", value="geographic"),
    ] = "auto"

    def __post_init__(self) -> None:
        if self.metric == "auto":
            object.__setattr__(self, "metric", "gower" if self.asks_for_traits else "ibs")
        object.__setattr__(self, "name", matrices.result_name(self.name, self.metric, METRICS))


def gather(options: Options, _: str, read: Reader) -> Sources:
    return metrics.gather_sources(options, [options.metric], read)


def compute(options: Options, _: str, sources: Sources) -> Result:
    notes: list[Note] = []
    if options.trait and options.metric not in (*TRAIT_METRICS, "joint"):
        notes.append(info("option_ignored", f"--trait has no effect on {options.metric}."))
    found = metrics.compute_matrices(options, [options.metric], sources, notes)[options.metric]
    n = len(found.accessions)
    if (unknown := int(np.isnan(found.values).sum())) == n * (n - 1):
        raise DataError("No two accessions have anything to compare.", fix="Choose other traits or markers.")
    if unknown:
        what = "allele" if options.metric == "nei" else "trait or call to compare"
        text = f"The distance is null for {count(unknown // 2, 'pair')} with no shared {what}."
        notes.append(warning("null_distances", text))
    rows = matrices.triangle_rows(found.accessions, found.metric, found.values, "distances")
    return Result({"distance_matrices": rows}, notes)


IMPLIED = {metric: {"metric": metric} for metric in METRICS}
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=2, implied=IMPLIED)
