"""Predicts breeding values from markers, a pedigree or both, and cross-validates the model.

The relationships are built once for all traits. Each trait's model is then trained, on its accessions'
values or on its plots, and one last pass over the SNPs gives the marker effects of all traits.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict import markers, one_stage, relatives
from warehouse.analytics.selection.predict.inputs import Inputs, gather, traits_of
from warehouse.analytics.selection.predict.options import Options
from warehouse.analytics.selection.predict.results import result_of
from warehouse.analytics.selection.predict.tables import TABLES
from warehouse.errors import DataError
from warehouse.execution.resources import TooLargeError
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note
from warehouse.schema.analysis import Analysis, Outcomes, Result


def compute(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    for kind in dict.fromkeys(given.kind for given in inputs.values()):
        yield from _predict(options, {trait: given for trait, given in inputs.items() if given.kind == kind})


def _predictor(
    options: Options, inputs: list[Inputs], notes: list[Note]
) -> markers.Kinship | relatives.Relatives:
    if options.is_one_stage:
        return one_stage.PlotModels(**vars(relatives.relate(inputs, notes)))
    if inputs[0].kinds == ("G",):  # a single dense matrix has a quicker solver than the engine
        return markers.kinship_of(options, inputs, notes)
    return relatives.relate(inputs, notes)


def _predict(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    notes: list[Note] = []
    try:
        shared = _predictor(options, list(inputs.values()), notes)
    except (DataError, TooLargeError) as error:
        if len({tuple(given.recorded) for given in inputs.values()}) > 1:  # alone, a trait may fit
            for trait, given in inputs.items():
                yield from _predict(options, {trait: given})
        elif isinstance(error, DataError):
            yield from dict.fromkeys(inputs, error).items()
        else:
            raise
        return
    results: dict[str, Result] = {}
    coefficients: dict[str, Floats] = {}
    # Successive traits with the same accessions can share a decomposition.
    for trait, given in sorted(inputs.items(), key=lambda item: item[1].recorded):
        try:
            trait_notes = [*given.notes, *notes]
            predictor, phenotypes = shared.for_trait(given, trait_notes), given.phenotypes.on_fitted_scale()
            trained = predictor.train(phenotypes, trait_notes)
            results[trait] = result_of(options, given, phenotypes, predictor, trained, trait_notes)
        except DataError as error:
            yield trait, error
            continue
        if shared.panel:
            coefficients[trait] = trained.coefficients()
    if coefficients and shared.panel:
        means, effects = shared.marker_effects(np.column_stack(list(coefficients.values())))
        snps = shared.panel.snps.select(
            *("variant_id", "variant", "chrom", "pos"),
            dataset=pl.lit(shared.panel.genotypes.dataset),
            effect_allele="alt",
            other_allele="ref",
            mean_dosage=means,
        )
        for trait, effect in zip(coefficients, effects.T, strict=True):
            results[trait].tables["marker_effects"] = snps.with_columns(effect=effect)
    yield from ((trait, results[trait]) for trait in inputs if trait in results)


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=tuple(TABLES),
    revision=4,
    revision_reason="it also uses the pedigree, values are weighted by their precision, and reliabilities "
    "allow for the errors that relatives share",
    traits=traits_of,
)
