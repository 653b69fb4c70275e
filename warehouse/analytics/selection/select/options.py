"""The options of `select`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.analytics.shared.selection.index import IndexOptions
from warehouse.schema.analysis import Between, NamesOrFile, Needs, ResultOf

MAX_PARENTS, MAX_CROSSES = 1000, 300


@dataclass(frozen=True, kw_only=True)
class Options(IndexOptions):
    crosses: Annotated[int, "Number of crosses to choose.", Between(1, MAX_CROSSES)] = 20
    seeds: Annotated[int | None, "Seeds of all crosses together. Default: 50 per cross.", Between(1, 1e9)] = (
        None
    )
    parents: Annotated[int, "Number of top candidates to cross.", Between(2, MAX_PARENTS)] = MAX_PARENTS
    females: Annotated[
        tuple[str, ...], "Possible females: a list's name, or a file of names. Default: all.", NamesOrFile
    ] = ()
    males: Annotated[
        tuple[str, ...], "Possible males: a list's name, or a file of names. Default: all.", NamesOrFile
    ] = ()
    max_crosses_per_parent: Annotated[int, "Maximum number of crosses per parent.", Between(1)] = 4
    max_relatedness: Annotated[
        float,
        "Highest coefficient of relationship of a cross's parents: 0.5 is full sibs, 0.25 half sibs, "
        "0.125 cousins; 1 is no limit.",
        Between(-1, 1),
    ] = 0.2
    max_inbreeding_rate: Annotated[
        float | None,
        "Highest share of the diversity that the plan may lose: 0.01 is 1%; 1 is no limit. Default: what one "
        "random parent for every two crosses would lose, but at least 0.01.",
        Between(0, 1),
    ] = None
    selected_share: Annotated[
        float,
        "Share of each cross's progeny that will be selected, for its usefulness; 1 ranks by the mean.",
        Between(1e-4, 1),
    ] = 0.1
    relationship: Annotated[
        Literal["markers", "pedigree", "both"] | None,
        "Take relatedness and inbreeding from markers, the pedigree or both. Default: all that is loaded.",
        Needs("genotypes", "markers"),
        Needs("genotypes", "both"),
        Needs("pedigree", "pedigree"),
        Needs("pedigree", "both"),
    ] = None
    dataset: Annotated[
        str | None,
        "Genotypes to take relatedness from. Default: those of the predictions, or the only ones.",
        ResultOf("impute"),
    ] = None
    map: Annotated[
        str | None,
        "Genetic map for the variance of crosses. Needed if there are several.",
        Needs("genetic map"),
    ] = None
    cm_per_mb: Annotated[
        float, "Centimorgans per megabase, where no genetic map covers a chromosome.", Between(1e-3, 1e3)
    ] = 2.0
