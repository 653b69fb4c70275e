"""Ranks accessions by an index, and plans the most useful crosses under limits on inbreeding."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.selection.select import results
from warehouse.analytics.selection.select.coancestry import coancestry_of
from warehouse.analytics.selection.select.material import material_of
from warehouse.analytics.selection.select.options import MAX_PARENTS, Options
from warehouse.analytics.selection.select.planning import check_enough_crosses, choose_plan
from warehouse.analytics.selection.select.relatedness import relatedness_of
from warehouse.analytics.selection.select.segregation import MarkerEffects, read_effects, segregation_of
from warehouse.analytics.selection.select.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.pedigrees import read_pedigrees
from warehouse.analytics.shared.relationships import RelationshipOptions, Sources, read_sources
from warehouse.analytics.shared.selection.index import Trait, rank_parents, read_traits
from warehouse.errors import DataError, UsageError, did_you_mean, listing
from warehouse.notes import Note, info
from warehouse.schema.analysis import Read, Reader, Result
from warehouse.stats.crosses.plans import Candidates
from warehouse.stats.crosses.variance import selection_intensity


@dataclass(frozen=True)
class Inputs:
    traits: list[Trait]
    sources: Sources
    markers: MarkerEffects | None
    notes: list[Note]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if options.seeds and options.seeds < options.crosses:
        problem = f"--seeds {options.seeds} is the total, and is too few for {options.crosses} crosses."
        raise UsageError(problem, fix="Raise --seeds, or lower --crosses.")
    notes: list[Note] = []
    traits = read_traits(options, read, notes)
    return Inputs(
        traits, _read_sources(options, traits, read), read_effects(options, traits, read, notes), notes
    )


def _read_sources(options: Options, traits: list[Trait], read: Reader) -> Sources:
    datasets = {trait.dataset for trait in traits}
    dataset = options.dataset or (datasets.pop() if len(datasets) == 1 else None)
    if options.relationship:
        kinds = {"markers": "G", "pedigree": "A", "both": "GA"}[options.relationship]
    else:
        kinds = "G" if dataset or len(read(Read("datasets"))) else ""
        kinds += "A" if read_pedigrees(read).parents else ""
    ploidy = None
    if traits[0].source == "predict":
        ploidy = read(Read("prediction_summary", trait=traits[0].name, name=options.predict_name))["ploidy"][
            0
        ]
    return read_sources(kinds, RelationshipOptions(dataset=dataset, ploidy=ploidy), read)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes, sources = list(inputs.notes), inputs.sources
    ranked, traits = rank_parents(options, inputs.traits, notes)
    pool = _pool(options, ranked, notes)
    names, merit = pool["accession"].to_list(), pool["merit"].to_numpy()
    related = relatedness_of(names, sources.genotypes, sources.pedigrees, notes)
    material = material_of(names, sources.genotypes)

    values, of_index = np.add.outer(merit, merit) / 2, None
    if markers := inputs.markers and inputs.markers.on_map(options.cm_per_mb, notes):
        predicted = material_of(names, markers.genotypes)
        effects = markers.of(traits) @ np.array([[trait.coefficient] for trait in traits])
        if of_index := segregation_of(names, markers, effects, predicted):
            values += selection_intensity(options.selected_share) * np.sqrt(of_index.variances[0])
    candidates = Candidates(
        values,
        mates=~(related.coefficients > options.max_relatedness),
        is_female=pool["is_female"].to_numpy(),
        is_male=pool["is_male"].to_numpy(),
        n_crosses=options.crosses,
        max_per_parent=options.max_crosses_per_parent,
        seeds=options.seeds,
    )
    check_enough_crosses(options, candidates, notes)
    coancestry = coancestry_of(names, sources, related.n_snps, material, notes)
    planned = choose_plan(options, candidates, coancestry.matrix if coancestry else None, notes)

    sds = None
    if markers and of_index:
        crossed, places = np.unique(planned.plan.pairs, return_inverse=True)
        of_traits = segregation_of([names[i] for i in crossed], markers, markers.of(traits), predicted)
        sds = np.sqrt(of_traits.variances[:, *places.reshape(-1, 2).T]) if of_traits else None
    outcome = results.Outcome(ranked, pool, traits, values, related, of_index, sds, coancestry, planned)
    tables = results.tables_of(options, outcome, markers.snps if markers else None)
    return Result(tables, notes + results.notes_on(options, tables["crosses"], material))


def _pool(options: Options, ranked: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Return the present generation, best first, with `is_female` and `is_male` for the possible parents.

    It has the best candidates, and the best of each list of parents.
    """
    ranked = ranked.with_row_index("place")
    is_listed = {}
    for flag, names in (("females", options.females), ("males", options.males)):
        is_listed[flag] = is_in = ranked["accession"].is_in(names) if names else ranked["place"] >= 0
        absent = sorted(set(names).difference(ranked["accession"]))
        if not is_in.any():
            fix = (
                did_you_mean(absent[0], ranked["accession"])
                or "See --accessions, --require and --min-reliability."
            )
            raise DataError(f"None of the names in --{flag} is a candidate: {listing(absent)}.", fix=fix)
        if absent:
            text = f"{len(absent):,} of the names in --{flag} are not candidates: {listing(absent)}."
            notes.append(info("parents_not_candidates", text))
    is_female, is_male = (is_in & (is_in.cum_sum() <= options.parents) for is_in in is_listed.values())
    ranked = ranked.with_columns(is_female=is_female, is_male=is_male)
    return ranked.filter(pl.col("is_female") | pl.col("is_male") | (pl.col("place") < MAX_PARENTS))


REASON = "crosses are chosen by their usefulness, under a limit on the rate of inbreeding"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON)
