"""Predicts breeding values from markers, a pedigree or both, and cross-validates the model."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict import validation
from warehouse.analytics.selection.predict.phenotypes import Phenotypes, read_phenotypes
from warehouse.analytics.selection.predict.relatives import Relatives
from warehouse.analytics.selection.predict.training import (
    Kinship,
    Predictor,
    Trained,
    check_trainable,
    trainable,
    within_groups,
)
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.panel import (
    Panel,
    build_panel,
    genotyped,
)
from warehouse.analytics.shared.relationships import (
    KINDS,
    ChoiceOptions,
    Sources,
    build_relationship,
    check_names_match,
    has_only_pedigree,
    panel_notes,
    read_sources,
)
from warehouse.analytics.shared.values import ValueOptions
from warehouse.errors import DataError, UsageError
from warehouse.execution.resources import TooLargeError, check_memory, spare
from warehouse.genetics.arrays import Floats
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Analysis, Between, Outcomes, Reader, Result
from warehouse.stats.linalg.marker_space import is_smaller
from warehouse.stats.mixed.null_model import MANY_TRAITS
from warehouse.stats.population.vanraden import marker_columns, marker_effects, relationships

MAX_RECORDED = 10_000
MAX_KINSHIP_CELLS = 4e8
KEPT_BYTES = 1e9
FEW_TRAINING = 50
CHANCE_ABILITY = 2.5  # divided by √n; about 1 in 30 traits of pure noise exceeds this ability


@dataclass(frozen=True, kw_only=True)
class Options(ChoiceOptions, ValueOptions, common.CommonOptions):
    weighted: Annotated[
        bool, "Weight values by their precision, and keep the residual above their error, where it is known."
    ] = True
    folds: Annotated[int, "Folds of the cross-validation over accessions; 0 for none.", Between(0, 100)] = 5
    leave_trial_out: Annotated[bool, "Also predict each trial from all the others."] = False
    seed: Annotated[int, "Random seed for assigning accessions to folds.", Between(0)] = 1


@dataclass(frozen=True)
class Inputs:
    relationship: str  # as in --relationship
    sources: Sources
    accessions: list[str]  # to predict
    phenotypes: Phenotypes
    recorded: list[str]  # the accessions with phenotypes, which may be used for training
    notes: list[Note]


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    if options.folds == 1:
        raise UsageError("One fold leaves nothing to train on.", fix="Give --folds 2 or more, or 0 for none.")
    if options.leave_trial_out and options.environment is not None:
        raise UsageError("--leave-trial-out needs all trials.", fix="Leave out --environment.")
    notes: list[Note] = []
    relationship, sources = _read_relationships(options, read)
    phenotypes = read_phenotypes(
        options, trait, read, notes, by_accession=options.folds > 0, by_trial=options.leave_trial_out
    )
    values, plots = phenotypes.rows, phenotypes.views["plot_values"]
    names = sources.accessions(KINDS[relationship])
    if relationship != "markers":  # an accession that nothing relates still has its records
        check_names_match(KINDS[relationship], values["accession"].to_list(), names)
        names = sorted({*names, *values["accession"]})
    chosen = pl.DataFrame({"accession": names}, {"accession": pl.String})
    chosen = common.chosen_accessions(chosen, options.accessions, notes)
    if options.accessions:
        values = values.filter(pl.col("accession").is_in(options.accessions))
    if relationship == "markers":
        assert sources.genotypes
        values = genotyped(values, sources.genotypes, trait, notes)
    check_trainable(trait, values)
    recorded = chosen.join(plots, "accession", "semi")["accession"].to_list()
    return Inputs(relationship, sources, chosen["accession"].to_list(), phenotypes, recorded, notes)


def _read_relationships(options: Options, read: Reader) -> tuple[str, Sources]:
    """Try the markers first, so that a prediction from markers depends on no other dataset or pedigree."""
    relationship = options.relationship or "markers"
    try:
        return relationship, read_sources([KINDS[relationship]], options, read)
    except DataError:
        if options.relationship or not has_only_pedigree(options, read):
            raise
    return "pedigree", read_sources(["A"], options, read)


def _kinship(options: Options, panel: Panel, n_recorded: int, n_traits: int) -> Kinship:
    names, m = panel.genotypes.samples["accession"], len(panel.snps)
    n_all, of_markers = len(names), is_smaller(n_recorded, m)
    if (n_recorded > MAX_RECORDED or n_recorded * n_all > MAX_KINSHIP_CELLS) and not is_smaller(n_all, m):
        raise DataError(
            f"{n_recorded:,} phenotyped accessions among {n_all:,} exceed the limit of "
            f"{MAX_RECORDED:,}, or of {MAX_KINSHIP_CELLS:,.0f} for their product.",
            fix="Choose fewer with --accessions, or fewer SNPs than accessions with --snps.",
        )
    side = min(n_recorded, m)
    needed = (5 if of_markers else 12) * n_all * side + 60 * side**2
    check_memory(needed, f"Predicting {n_all:,} accessions from {n_recorded:,} with {m:,} SNPs")
    if of_markers:
        matrix = marker_columns(panel.dosages, m, n_all)
    else:
        matrix = relationships(panel.dosages, m, n_all, n_recorded)
    cache_bytes = min(KEPT_BYTES, spare(needed)) if n_traits > 1 else 0
    places = _with_places(names.to_list())
    is_shared = n_traits >= MANY_TRAITS
    return Kinship(places, matrix, n_recorded, is_shared, int(cache_bytes // (8 * side**2)))


def compute(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    if inputs:
        by_markers = next(iter(inputs.values())).relationship == "markers"
        yield from (_from_markers if by_markers else _from_relatives)(options, inputs)


def _from_relatives(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    relatives, notes = None, list[Note]()
    for trait, given in inputs.items():
        try:
            if not relatives or relatives.accessions["accession"].to_list() != given.accessions:
                relatives, notes = None, []
                related = build_relationship(
                    KINDS[given.relationship], given.sources, given.accessions, notes
                )
                relatives = Relatives(_with_places(given.accessions), related)
            rows = trainable(trait, relatives, given.phenotypes.rows)
            trained = relatives.train(trait, rows, weighted=_is_weighted(options, given))
            given = dataclasses.replace(given, notes=given.notes + notes)
            yield trait, _result(options, given, relatives, trained, relatives.related.panel)
        except DataError as error:
            yield trait, error


def _with_places(names: list[str]) -> pl.DataFrame:
    return pl.DataFrame({"accession": names, "place": np.arange(len(names))})


def _is_weighted(options: Options, inputs: Inputs) -> bool:
    """BLUPs are shrunk by their precision already."""
    return options.weighted and inputs.phenotypes.options.phenotype != "blup"


def _from_markers(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    """Compute one kinship matrix for all traits, and all marker effects in one more pass over the SNPs."""
    first = next(iter(inputs.values()))
    genotypes = first.sources.genotypes
    assert genotypes
    recorded = sorted({name for given in inputs.values() for name in given.recorded})
    names = recorded + sorted(set(first.accessions).difference(recorded))
    try:
        panel = build_panel(genotypes.of_accessions(names), options)
        kinship = _kinship(options, panel, len(recorded), len(inputs))
    except (DataError, TooLargeError) as error:
        if any(len(given.recorded) < len(recorded) for given in inputs.values()):  # alone, a trait may fit
            for trait, given in inputs.items():
                yield from _from_markers(options, {trait: given})
        elif isinstance(error, DataError):
            yield from dict.fromkeys(inputs, error).items()
        else:
            raise
        return
    matrix = kinship.matrix
    fits: dict[str, tuple[Result, Floats]] = {}
    for _, same_accessions in groupby(
        sorted(inputs, key=lambda t: inputs[t].recorded), lambda t: inputs[t].recorded
    ):
        kinship.kept.clear()
        for trait in same_accessions:
            given = dataclasses.replace(inputs[trait], notes=inputs[trait].notes + panel_notes(panel))
            rows = trainable(trait, kinship, given.phenotypes.rows)
            trained = kinship.train(trait, rows, weighted=_is_weighted(options, given))
            fits[trait] = _result(options, given, kinship, trained, panel), trained.coefficients
    fits = {trait: fits[trait] for trait in inputs}
    of_recorded = dataclasses.replace(panel, genotypes=genotypes.of_accessions(recorded))
    effects = marker_effects(of_recorded.dosages, matrix, np.column_stack([c for _, c in fits.values()]))
    markers = panel.snps.select(
        *("variant_id", "variant", "chrom", "pos"),
        dataset=pl.lit(genotypes.dataset),
        effect_allele="alt",
        other_allele="ref",
        mean_dosage=matrix.means,
    )
    for (trait, (result, _)), effect in zip(fits.items(), effects.T, strict=True):
        result.tables["marker_effects"] = markers.with_columns(effect=effect)
        yield trait, result


def _result(
    options: Options, inputs: Inputs, predictor: Predictor, trained: Trained, panel: Panel | None
) -> Result:
    """Return the result without marker effects."""
    phenotypes, notes, n = inputs.phenotypes, list(inputs.notes), len(trained.rows)
    trait, weighted = phenotypes.trait, _is_weighted(options, inputs)
    links = "markers" if inputs.relationship == "markers" else "relationships"
    gebv, pev, prior = trained.predictions()
    mean = trained.mean
    values = predictor.accessions.with_columns(
        gebv=gebv,
        predicted=mean + gebv,
        pev=pev,
        reliability=np.divide(prior - pev, prior, out=np.zeros(len(pev)), where=prior > 0),
        source=inputs.sources.source_of(
            predictor.accessions["accession"].to_list(), KINDS[inputs.relationship]
        ),
    )
    observed = trained.rows.select("accession", "weight", observed="value")
    marker_variance = prior[trained.places].mean()
    summary = {
        "relationship": inputs.relationship,
        "ploidy": inputs.sources.ploidy if inputs.sources.pedigrees else None,
        "dataset": panel.genotypes.dataset if panel else None,
        "phenotype": phenotypes.options.phenotype,
        "dosages": ("DS" if panel.with_ds else "GT") if panel else None,
        "is_weighted": trained.is_weighted,
        "n_trial_groups": len(trained.means),
        "n_training": n,
        "n_accessions": len(values),
        "n_snps": len(panel.snps) if panel else 0,
        "mean": mean,
        "genetic_variance": trained.genetic_variance,
        "residual_variance": trained.residual_variance,
        "genetic_sd": float(np.sqrt(prior.mean())),
        "marker_h2": (marker_h2 := float(marker_variance / (marker_variance + trained.residual_variance))),
    }
    errors = None if summary["phenotype"] == "blup" else phenotypes.errors(trained.rows)
    is_overfitted = marker_h2 > 0.99 or (errors is not None and trained.residual_variance < errors.mean() / 2)
    if len(trained.means) > 1:
        text = (
            f"The trials of {trait} fall into {len(trained.means)} groups that share no accession. Each has "
            f"its own mean, so only the {links} compare them."
        )
        notes.append(info("unconnected_trials", text))
    if not marker_variance:
        text = f"The {links} explain none of {trait}, so every breeding value is zero."
        notes.append(warning("no_marker_variance", text))
    if is_overfitted and not weighted:
        text = f"The {links} fit even the errors of {trait}, so reliabilities are too high."
        notes.append(warning("overfitted", text))
    if panel and len(panel.groups) == 1 and UNPLACED not in panel.snps["group"]:
        notes.append(warning("one_chromosome", "All SNPs are on one chromosome, so they miss most genes."))
    if n < FEW_TRAINING:
        notes.append(warning("few_training", f"Predictions from only {n} training accessions are imprecise."))

    folds: list[validation.Fold] = []
    if options.folds and n < options.folds * validation.MIN_TESTED:
        text = (
            f"Not cross-validated, as {n:,} accessions are too few for {options.folds} folds of "
            f"{validation.MIN_TESTED}. Lower --folds."
        )
        notes.append(warning("not_cross_validated", text))
    elif options.folds:
        if (h2 := phenotypes.heritability(trained.rows)) is None:
            h2 = marker_h2
            text = "The errors are unknown, so accuracy uses marker_h2 as heritability."
            notes.append(info("unknown_errors", text))
        if inputs.relationship != "markers":
            h2 = max(h2, _predicted_heritability(trained, gebv, pev))
        folds += validation.accession_folds(phenotypes, predictor, trained, h2, options.folds, options.seed)
    if options.leave_trial_out:
        folds += validation.trial_folds(phenotypes, predictor, notes)
    if folds and "blups" in phenotypes.views and phenotypes.plots and not phenotypes.plots.formula:
        text = "Cross-validation trained on BLUPs of the default model, without stages or trends."
        notes.append(info("folds_use_default_model", text))
    tables = validation.validate(trait, folds, predictor, notes, weighted=weighted)
    overall = tables["prediction_accuracy"].filter(pl.col("fold").is_null(), scheme="accessions")
    if len(overall.filter(pl.col("predictive_ability") <= CHANCE_ABILITY / np.sqrt(n))):
        text = f"Cross-validation does not show that the {links} predict {trait}."
        notes.append(warning("no_predictive_ability", text))
    tables["breeding_values"] = values.drop("place").join(observed, "accession", "left").sort("accession")
    tables["prediction_summary"] = pl.DataFrame([summary])
    return Result(tables, notes)


def _predicted_heritability(trained: Trained, gebv: Floats, pev: Floats) -> float:
    """Return the expected variance of the true values in training, as a share of the observed variance.

    It includes the gain over the generations, and holds even if the known errors are too large.
    """
    rows = trained.rows.with_columns(gebv=gebv[trained.places])
    explained, observed = rows.select(within_groups("gebv").var(), within_groups("value").var()).row(0)
    return min(1.0, float((explained + pev[trained.places].mean()) / observed))


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=(
        "breeding_values",
        "marker_effects",
        "prediction_summary",
        "prediction_accuracy",
        "held_out_predictions",
    ),
    revision=3,
    revision_reason="values are weighted by their precision, and predictions are adjusted means",
)
