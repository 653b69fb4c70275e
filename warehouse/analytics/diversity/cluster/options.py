"""The options of `cluster`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.analytics.shared.distances.metrics import TRAIT_METRICS, MatrixOptions
from warehouse.errors import UsageError
from warehouse.schema.analysis import Between, Needs, ResultOf
from warehouse.stats.population.distances import MARKER_METRICS

METRICS_OF = {"traits": TRAIT_METRICS, "markers": tuple(MARKER_METRICS), "joint": ("joint",)}
MAX_COMPARED = 5


@dataclass(frozen=True, kw_only=True)
class Options(MatrixOptions):
    data: Annotated[
        Literal["auto", "traits", "markers", "joint"],
        "What to cluster on. auto: traits with --trait or --discriminant, or if no genotypes are loaded; "
        "otherwise markers.",
    ] = "auto"
    metric: Annotated[
        Literal[
            "auto", "gower", "euclidean", "manhattan", "mahalanobis", "ibs", "nei", "jaccard", "rogers",
            "joint",
        ],
        "The distance. auto: the one with the highest cophenetic correlation.",
        Needs("coordinates", value="geographic"),
    ] = "auto"  # fmt: skip
    distance: Annotated[str | None, "Cluster on this stored result of distance.", ResultOf("distance")] = None
    linkage: Annotated[
        Literal["auto", "ward", "single", "upgma", "median", "mcquitty", "complete"],
        "ward is R's ward.D2. auto: the one with the highest cophenetic correlation.",
    ] = "auto"
    k: Annotated[int | None, "Number of clusters. Default: by mean silhouette.", Between(2)] = None
    max_k: Annotated[int, "Largest number of clusters to try.", Between(2, 100)] = 10
    min_share: Annotated[
        float | None,
        "Smallest share of the accessions in a cluster. Default: 0.05, or 0 with both --k and --linkage.",
        Between(0, 0.5),
    ] = None
    profile: Annotated[
        Literal["auto", "traits", "markers", "joint"],
        "What to describe the clusters by; joint is both. auto: what they were made from.",
    ] = "auto"
    compare: Annotated[
        tuple[str, ...],
        "Another result's name, or traits, markers or joint; repeat for several.",
        ResultOf("cluster"),
    ] = ()

    def __post_init__(self) -> None:
        if self.distance is not None and (self.data, self.metric) != ("auto", "auto"):
            raise UsageError("--distance conflicts with --data and --metric.", fix="Leave those two out.")
        of_metric = next((data for data, metrics in METRICS_OF.items() if self.metric in metrics), self.data)
        if self.data not in ("auto", of_metric):
            raise UsageError(f"{self.metric} is not a distance on {self.data}.", fix="Leave out --data.")
        if self.name in METRICS_OF and self.data != self.name:
            raise UsageError(f"The name {self.name} is reserved for --data {self.name}.", fix="Use another.")
        if len(self.compare) > MAX_COMPARED:
            raise UsageError(f"--compare takes at most {MAX_COMPARED} results.")
        object.__setattr__(self, "data", of_metric)
